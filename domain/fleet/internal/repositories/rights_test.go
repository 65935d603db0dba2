package repositories_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	. "rollcall/domain/fleet/fleettest"
)

const onlyStaging = "sets: [{environment: staging, paths: [inventories/staging, rollcall.yaml]}]"

func TestACommitStaysInTheEnvironmentsThatAreNamed(t *testing.T) {
	l := newLab(t)
	l.follow(onlyStaging)
	l.Save(documenttest.YAML(document.KindVarSet, "shared", "vars: {a: 1}"),
		documenttest.YAML(document.KindNodeSet, "other", "playbooks: [deploy], template: {varsFrom: [{varSet: shared}]}, nodes: {o1: {}}"))
	for addition, refusal := range map[string]string{
		"---\n{apiVersion: rollcall/v1, kind: NodeSet, metadata: {name: x, environment: production}}": "may save only in staging",
		documenttest.YAML(document.KindVarSet, "shared", "vars: {a: 2}"):                              "reaches environment default",
		l.repository(bothSets): "cannot add or change a Repository",
	} {
		l.push("rollcall.yaml", l.documents("")+addition)
		l.refuses("rollcall.yaml:", refusal)
	}

	before := l.commitOf(Key("other"))
	commit := l.origin.Commit("Role", map[string]string{"rollcall.yaml": l.documents("") + l.repository(onlyStaging), "roles/web/tasks/main.yml": "- setup:\n"})
	Equal(l.Fleet, "the plan", touched(l.sync()), []string{"reconfigure stage-1"})
	Equal(l.Fleet, "the commit of a node set elsewhere", l.commitOf(Key("other")), before)
	l.RunUntil(func() bool { return l.commitOf(Key("other")) == commit })
}

func TestACommitHasNoMoreRightsThanItsOwner(t *testing.T) {
	l := newLab(t)
	sam := l.user("sam", "operator:staging")
	_, err := l.Apply(sam, Edit(l.repository(bothSets)))
	l.Refused(err, fault.Forbidden, "production")
	l.follow(bothSets)
	for _, edit := range []fleet.Edit{Edit(l.repository(onlyStaging)), fleet.Delete(document.KindRepository.Key("", infra))} {
		_, err = l.Apply(sam, edit)
		l.Refused(err, fault.Forbidden, "production")
	}
	_, err = l.SyncRepository(sam, infra)
	l.Refused(err, fault.Forbidden, "production")
	l.Refused(l.HandOverRepository(l.Ctx, infra, "sam"), fault.Invalid, "must be an operator")

	// Whoever is no admin takes the repository over by changing it, with only the rights of their token.
	token := access.ActorOf(l.user("olga", "operator secret:db"))
	token.Scope, err = access.ParseGrants("operator")
	l.Must(err)
	plan, err := l.Apply(access.WithActor(l.Ctx, token), Edit(l.repository(bothSets+", prune: true")))
	l.Must(err)
	l.Says(fmt.Sprint(plan.Warnings), "makes you the repository's owner in place of admin")
	l.push("rollcall.yaml", l.documents("template: {varsFrom: [{secret: db}]}"))
	l.refuses("rights of olga", "Secret db")
	status, err := l.RepositoryStatus(sam, infra)
	l.Must(err)
	Equal(l.Fleet, "what someone of one environment is told", strings.Contains(status.Error, "Secret db"), false)

	l.Save(l.repository(bothSets))
	l.refuses("rights of olga")
	l.Must(l.HandOverRepository(l.Ctx, infra, "olga"))
	l.sync()
}

func TestARepositoryStopsWithItsOwner(t *testing.T) {
	l := newLab(t)
	_, err := l.Apply(l.user("olga", "operator"), Edit(l.repository(bothSets)))
	l.Must(err)
	l.sync()
	owned, err := l.RepositoryStatuses(l.Ctx, "olga")
	l.Must(err)
	Equal(l.Fleet, "the repositories of its owner", len(owned), 1)
	commit := l.push(stagingVars, "port: 81\n")

	l.Must(l.users.DeleteUser(l.Ctx, "olga"))
	l.Says(l.status().Error, "stopped syncing", "no user olga")
	time.Sleep(2 * time.Millisecond) // the resolution of stored times
	namesake := l.user("olga", "operator")
	_, err = l.SyncRepository(l.Ctx, infra)
	l.Refused(err, fault.Conflict, "no user olga")

	l.Refused(l.HandOverRepository(namesake, infra, "olga"), fault.Forbidden)
	l.Refused(l.HandOverRepository(l.Ctx, infra, "nobody"), fault.Invalid, "no user nobody")
	l.Must(l.HandOverRepository(l.Ctx, infra, "olga"))
	l.RunUntil(func() bool { return l.status().Commit == commit })
}

func TestADisabledOwnersRepositoryWaitsToBeHandedOver(t *testing.T) {
	l := newLab(t)
	_, err := l.Apply(l.user("olga", "operator"), Edit(l.repository(bothSets)))
	l.Must(err)
	l.sync()
	l.user("sam", "operator:staging")
	l.user("heir", "operator")
	l.Must(l.users.DisableUser(l.Ctx, "olga"))
	_, err = l.SyncRepository(l.Ctx, infra)
	l.Refused(err, fault.Conflict, "olga is disabled")

	l.Refused(l.HandOver(l.Ctx, "olga", "sam"), fault.Invalid, "no operator")
	l.Must(l.HandOver(l.Ctx, "olga", "heir"))
	l.sync()
	Equal(l.Fleet, "its owner", l.status().Owner, "heir")
}

func TestACommitGetsRoundNoApproval(t *testing.T) {
	l := newLab(t)
	guarded := l.documents("rollout: {approval: required}, triggers: {configChange: true}")
	l.push("rollcall.yaml", guarded)
	l.follow(onlyStaging + ", prune: true")

	l.push("rollcall.yaml", l.documents("triggers: {configChange: true}"))
	l.refuses("need approval")
	_, err := l.PlanRef(l.Ctx, infra, fleet.Ref{})
	l.Refused(err, fault.Invalid, "need approval")
	l.push("rollcall.yaml", strings.Replace(l.documents(""), "name: inventory", "name: moved", 1))
	l.Save(l.repository("prune: true, sets: [{environment: staging, name: moved, paths: [inventories/staging, rollcall.yaml]}]"))
	l.refuses("need approval")
	l.Save(l.repository(onlyStaging))

	// The author of a role hides behind a later commit of someone else's.
	anna, bert := l.user("anna", "approver"), l.user("bert", "approver")
	l.Must(os.WriteFile(filepath.Join(l.origin.Folder, "roles/web/tasks/main.yml"), []byte("- setup:\n"), 0o600))
	l.origin.Git("commit", "--all", "--author", "A. N. <Anna@example.test>", "--message", "Change the role")
	l.push("rollcall.yaml", guarded)
	l.sync()
	status, err := l.Status(l.Ctx, staging)
	l.Must(err)
	_, err = l.Approve(anna, staging, status.Latest.Version, "")
	l.Refused(err, fault.Forbidden, "You wrote part")
	_, err = l.Approve(l.Ctx, staging, status.Latest.Version, "")
	l.Refused(err, fault.Forbidden)
	_, err = l.Approve(bert, staging, status.Latest.Version, "")
	l.Must(err)
}

func TestTwoRepositoriesDoNotFightOverADocument(t *testing.T) {
	l := newLab(t)
	l.follow(onlyStaging)
	l.push("other.yaml", Playbook("deploy"))
	l.Save(strings.Replace(l.repository("sets: [{environment: staging, paths: [other.yaml]}]"), infra, "second", 1))
	_, err := l.SyncRepository(l.Ctx, "second")
	l.Refused(err, fault.Invalid, "other.yaml:", "belongs to Repository infra")
}

func TestACommitsAuthorCannotApproveItsPromotion(t *testing.T) {
	l := newLab(t)
	anna, bert := l.user("anna", "approver"), l.user("bert", "approver")
	l.push("production.yaml", l.documents("promotion: {from: staging/inventory}, rollout: {approval: required}"))
	l.follow(strings.Replace(bothSets, "production, rollcall.yaml", "production, production.yaml", 1))
	l.Pass(time.Minute)
	l.Must(os.WriteFile(filepath.Join(l.origin.Folder, "roles/web/tasks/main.yml"), []byte("- setup:\n"), 0o600))
	l.origin.Git("commit", "--all", "--author", "anna <a@example.test>", "--message", "Change the role")
	l.sync()
	l.Finish(l.Instantiate(l.Ctx, staging, fleet.Request{Force: true}))
	_, err := l.Promote(l.Ctx, production)
	l.Must(err)

	waiting, err := l.Instantiate(l.Ctx, production, fleet.Request{Force: true})
	l.Must(err)
	_, err = l.Approve(anna, production, waiting.Version, "")
	l.Refused(err, fault.Forbidden, "You wrote part")
	_, err = l.Approve(bert, production, waiting.Version, "")
	l.Must(err)
}
