package repositories_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	. "rollcall/domain/fleet/fleettest"
	"rollcall/domain/source"
)

func TestACommitIsSavedWithItsAuthor(t *testing.T) {
	l := newLab(t)
	Equal(l.Fleet, "the first plan", touched(l.follow(bothSets)), []string{"create web-1", "create web-2", "create stage-1"})
	Equal(l.Fleet, "the documents of a second sync", len(l.sync().Documents), 0)

	commit := l.push(stagingVars, "port: 81\n")
	Equal(l.Fleet, "the plan", touched(l.sync()), []string{"reconfigure stage-1"})
	group, err := l.Document(l.Ctx, document.KindGroup.Key("staging", "web"), 0)
	l.Must(err)
	Equal(l.Fleet, "the version's commit", *group.Commit, fleet.Commit{Repository: infra, ID: commit, Author: "Test <test@example.test>", Subject: "Change " + stagingVars})
	Equal(l.Fleet, "the playbook's commit", l.commitOf(production), commit)
	Equal(l.Fleet, "the status", []string{l.status().Commit, l.status().Error}, []string{commit, ""})

	commit = l.push("inventories/staging/hosts", "[web]\nstage-1\nstage-2\n")
	shipped := l.Finish(l.Instantiate(l.Ctx, staging, fleet.Request{Force: true}))
	Equal(l.Fleet, "what a rollout right after a push runs", []any{shipped.Commits.Include(commit), len(shipped.Machines)}, []any{true, 2})
}

func TestABadCommitChangesNothing(t *testing.T) {
	l := newLab(t)
	l.follow(bothSets)
	good := l.status().Commit

	l.origin.Commit("Break", map[string]string{
		productionVars: "port: 81\n", "roles/web/tasks/main.yml": "- setup:\n",
		stagingVars: "port: 81\nname: a: b\n", "rollcall.yaml": l.documents("colour: red"),
	})
	l.refuses(stagingVars+":2", "rollcall.yaml:", "colour")
	_, err := l.FetchPlaybook(l.Ctx, "deploy")
	l.Refused(err, fault.Conflict, "moves with Repository infra")
	_, err = l.Instantiate(l.Ctx, production, fleet.Request{Force: true, Pushed: true})
	l.Refused(err, fault.Conflict, "cannot save its newest commit")
	l.Finish(l.Instantiate(l.Ctx, production, fleet.Request{Force: true}))
	Equal(l.Fleet, "the playbook's commit after a rollout", l.commitOf(production), good)

	l.origin.Git("reset", "--hard", good)
	l.origin.Git("mv", "deploy.yml", "other.yml")
	l.push(productionVars, "port: 81\n")
	l.refuses("deploy.yml: Playbook deploy cannot take this commit")

	l.origin.Git("reset", "--hard", good)
	l.origin.Git("rm", "-r", "inventories/staging")
	l.push(productionVars, "port: 81\n")
	l.refuses("inventories/staging: the commit has no such file")

	l.origin.Git("reset", "--hard", good)
	l.Must(os.Rename(l.origin.Folder+"/.git", l.origin.Folder+"/away"))
	l.refuses("cannot be read")
	_, err = l.Instantiate(l.Ctx, staging, fleet.Request{Force: true})
	l.Refused(err, fault.Conflict, "--no-fetch")
	l.Must(os.Rename(l.origin.Folder+"/away", l.origin.Folder+"/.git"))
	l.Pass(time.Minute)
	l.RunUntil(func() bool { return l.status().Error == "" })
}

func TestABrokenPlaybookIsRefusedAndABrokenRoleIsNamed(t *testing.T) {
	l := newLab(t)
	l.follow(bothSets)
	l.origin.Commit("Break", map[string]string{productionVars: "port: 81\n", "deploy.yml": "- hosts: web\n  name: a: b\n"})
	l.refuses("deploy.yml:2: this is not valid YAML")

	l.origin.Commit("Mend", map[string]string{
		"deploy.yml":               "- hosts: web\n  vars: {a: !unsafe '{{', a: 2}\n  roles: [web]\n",
		"roles/web/tasks/main.yml": "- ping:\n- name: a: b\n",
	})
	l.Says(fmt.Sprint(l.sync().Warnings), "roles/web/tasks/main.yml:2: a run that reads this file will fail")
}

func TestAnEmptiedInventoryIsNamed(t *testing.T) {
	l := newLab(t)
	l.follow("sets: [{environment: staging, paths: [inventories/staging]}]")
	l.push("inventories/staging/hosts", "")
	l.refuses("inventories/staging: there are no documents")
}

func TestOnePushStartsOneRollout(t *testing.T) {
	l := newLab(t)
	l.push("rollcall.yaml", l.documents("triggers: {configChange: true}"))
	l.Save(documenttest.YAML(document.KindSecret, "hook", "values: {secret: hush}"))
	l.follow(bothSets + ", webhookSecret: hook")
	l.Must(l.Advance(l.Ctx, production))
	commit := l.origin.Commit("Both", map[string]string{productionVars: "port: 81\n", "roles/web/tasks/main.yml": "- setup:\n"})

	body := []byte(`{"ref": "refs/heads/main"}`)
	mac := hmac.New(sha256.New, []byte("hush"))
	mac.Write(body)
	signed := fleet.PushDelivery{Body: body, Signature: fmt.Sprintf("sha256=%x", mac.Sum(nil))}
	stranger := t.Context()
	for _, forged := range []fleet.PushDelivery{{}, {Token: "guess"}, {Body: []byte("{}"), Signature: signed.Signature}} {
		l.Refused(l.NotePush(stranger, infra, forged), fault.Unauthenticated)
	}
	l.Refused(l.NotePush(stranger, "other", signed), fault.Unauthenticated)
	l.Must(l.NotePush(stranger, infra, fleet.PushDelivery{Token: "hush"}))
	l.Must(l.NotePush(stranger, infra, signed))
	l.RunUntil(func() bool { return l.status().Commit == commit }) // with a clock that stands still

	status, err := l.Status(l.Ctx, production)
	l.Must(err)
	Equal(l.Fleet, "the number of rollouts", status.Latest.Version, 2)
	l.Must(l.Advance(l.Ctx, production))
	status, err = l.Status(l.Ctx, production)
	l.Must(err)
	Equal(l.Fleet, "the machines out of date", status.Machines.OutOfDate, 0)
}

func TestItsDocumentsAreReadOnlyUntilReleased(t *testing.T) {
	l := newLab(t)
	l.follow(bothSets)
	group := document.KindGroup.Key("staging", "web")
	byHand := fleet.Put(group, source.File{Content: []byte(documenttest.YAML(document.KindGroup, "web", "vars: {port: 1}"))})
	for _, edit := range []fleet.Edit{byHand, fleet.Delete(group), fleet.DeleteNode(staging, "stage-1"), Edit(Playbook("deploy"))} {
		_, err := l.Apply(l.Ctx, edit)
		l.Refused(err, fault.Conflict, "of Repository infra")
	}
	plan, err := l.Plan(l.Ctx, byHand)
	l.Must(err)
	l.Says(fmt.Sprint(plan.Warnings), "cannot be saved", stagingVars)

	l.Refused(l.ReleaseDocument(l.user("olga", "operator"), infra, group, true), fault.Forbidden)
	l.Must(l.ReleaseDocument(l.Ctx, infra, group, true))
	_, err = l.Apply(l.Ctx, byHand)
	l.Must(err)
	l.push(stagingVars, "port: 2\n")
	plan = l.sync()
	Equal(l.Fleet, "what a commit does to a released group", touched(plan), nil)
	Equal(l.Fleet, "whether it claims to replace the group", strings.Contains(fmt.Sprint(plan.Warnings), "replaces"), false)
	l.Must(l.ReleaseDocument(l.Ctx, infra, group, false))
	Equal(l.Fleet, "what returning it does", touched(l.sync()), []string{"reconfigure stage-1"})

	_, err = l.Apply(l.Ctx, fleet.Delete(document.KindRepository.Key("", infra)))
	l.Must(err)
	_, err = l.Apply(l.Ctx, byHand)
	l.Must(err)
}

func TestTheSettingsOfABareInventoryAreEditedByHand(t *testing.T) {
	l := newLab(t)
	l.follow("sets: [{environment: staging, paths: [inventories/staging]}]")
	_, err := l.Apply(l.Ctx, fleet.Rewrite(staging, func(editor *source.Editor) (string, error) { return editor.With("[site]", "spec", "playbooks") }))
	l.Must(err)
	_, err = l.Apply(l.Ctx, fleet.PutNode(staging, "stage-9", source.File{Content: []byte("{}")}))
	l.Refused(err, fault.Conflict, "The hosts of", "inventories/staging/hosts")

	l.push("inventories/staging/hosts", "[web]\nstage-1\nstage-2\n")
	saved := l.sync().Revisions[staging]
	Equal(l.Fleet, "the playbook after a commit", saved.Playbooks[0].Name, "site")
	Equal(l.Fleet, "the hosts", len(saved.Inventory.Hosts), 2)
}

func TestPruningIsAskedForAndGuarded(t *testing.T) {
	l := newLab(t)
	const sets = "sets: [{paths: [fleet.yaml]}]"
	stays := documenttest.YAML(document.KindVarSet, "stays", "")
	pool := Pool("vms", "one", "old", 1, "")
	l.push("fleet.yaml", stays+pool+Playbook("own")+documenttest.YAML(document.KindNodeSet, "hosts", "playbooks: [own], nodes: {h1: {}}"))
	l.follow(sets)
	l.RollOut("vms")

	l.push("fleet.yaml", stays)
	l.Says(fmt.Sprint(l.sync().Warnings), "NodeSet vms has left the repository")
	Equal(l.Fleet, "whether the node set stays", l.has(Key("hosts")), true)

	l.Save(l.repository(sets + ", prune: true"))
	l.refuses("scale")
	l.push("fleet.yaml", stays+pool)
	Equal(l.Fleet, "the plan", touched(l.sync()), []string{"remove h1"})
	Equal(l.Fleet, "what is left", []bool{l.has(Key("hosts")), l.has(document.KindPlaybook.Key("", "own")), l.has(Key("vms"))}, []bool{false, false, true})
	l.Save(Playbook("own"))
}

func TestARefIsPlannedAndNeverSaved(t *testing.T) {
	l := newLab(t)
	l.follow(bothSets)
	saved, versions := l.status().Commit, l.versions()
	l.origin.Git("checkout", "--detach")
	elsewhere := documenttest.YAML(document.KindPlaybook, "leak", "git: {url: /elsewhere, secret: db}, path: x.yml")
	l.origin.Git("update-ref", "refs/pull/7/head", l.push("roles/web/tasks/main.yml", "- setup:\n"))
	l.origin.Git("update-ref", "refs/pull/8/head", l.push("rollcall.yaml", l.documents("")+elsewhere))
	l.origin.Git("update-ref", "refs/pull/9/head", l.push(stagingVars, "a: b: c\n"))
	l.origin.Git("checkout", "main")

	planned, err := l.PlanRef(l.user("vera", "viewer"), infra, fleet.Ref{Ref: "refs/pull/7/head"})
	l.Must(err)
	Equal(l.Fleet, "the plan of a role", touched(planned.Plan), []string{"reconfigure web-1", "reconfigure web-2", "reconfigure stage-1"})
	stan := l.user("stan", "viewer:staging")
	_, err = l.PlanRef(stan, infra, fleet.Ref{Ref: "pull/7/head"})
	l.Refused(err, fault.Forbidden, "production")
	planned, err = l.PlanRef(stan, infra, fleet.Ref{Ref: "pull/7/head", Environment: "staging"})
	l.Must(err)
	Equal(l.Fleet, "the plan of one environment", touched(planned.Plan), []string{"reconfigure stage-1"})

	planned, err = l.PlanRef(l.Ctx, infra, fleet.Ref{Ref: "pull/8/head"})
	l.Must(err)
	l.Says(fmt.Sprint(planned.Warnings), "this repository is read when you save")
	_, err = l.PlanRef(l.Ctx, infra, fleet.Ref{Ref: "pull/9/head"})
	l.Refused(err, fault.Invalid, stagingVars+":1")
	_, err = l.PlanRef(l.Ctx, infra, fleet.Ref{Ref: "--upload-pack=x"})
	l.Refused(err, fault.Invalid, "cannot name a branch")

	_, err = l.RehearseRef(stan, infra, fleet.Ref{Ref: "pull/7/head", Environment: "staging"}, fleet.RehearsalRequest{})
	l.Refused(err, fault.Forbidden, "operator")
	started, err := l.RehearseRef(l.user("sam", "operator:staging"), infra, fleet.Ref{Ref: "pull/7/head", Environment: "staging"}, fleet.RehearsalRequest{})
	l.Must(err)
	Equal(l.Fleet, "the rehearsals", started, []fleet.StartedRehearsal{{NodeSet: "inventory", Environment: "staging", ID: "1"}})

	proposed, err := l.ReadRef(l.Ctx, infra, fleet.Ref{Ref: "pull/7/head"}, "operator")
	l.Must(err)
	_, err = l.Apply(l.Ctx, proposed.Edit)
	l.Refused(err, fault.Conflict, "merge")
	Equal(l.Fleet, "what is saved", []any{l.status().Commit, l.status().Error, l.commitOf(staging), l.versions()}, []any{saved, "", saved, versions})
}
