package repositories_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/driver/git"
	"rollcall/domain/driver/git/gittest"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	. "rollcall/domain/fleet/fleettest"
	"rollcall/domain/paging"
)

const (
	infra          = "infra"
	productionVars = "inventories/production/group_vars/web.yml"
	stagingVars    = "inventories/staging/group_vars/web.yml"
	bothSets       = `sets: [{environment: production, paths: [inventories/production, rollcall.yaml]},
		{environment: staging, paths: [inventories/staging, rollcall.yaml]}]`
)

var (
	production = document.KindNodeSet.Key("production", "inventory")
	staging    = document.KindNodeSet.Key("staging", "inventory")
)

// lab is a fleet and a real repository, whose first commit has two environments.
type lab struct {
	*Fleet
	origin *gittest.Repository
	users  *access.Service
}

func newLab(t *testing.T, options ...func(*fleet.Config)) *lab {
	t.Parallel()
	origin := gittest.New(t)
	mirrors := &git.Mirrors{Folder: t.TempDir(), AllowedPaths: []string{origin.Folder}}
	withGit := func(config *fleet.Config) { config.Repositories, config.Trees = mirrors, mirrors }
	l := &lab{Fleet: Start(t, append([]func(*fleet.Config){withGit}, options...)...), origin: origin}
	l.users = access.NewService(access.Config{Store: l.Store})
	origin.Commit("Start", map[string]string{
		"deploy.yml": "- {hosts: web, roles: [web]}\n", "roles/web/tasks/main.yml": "- ping:\n",
		"inventories/production/hosts": "[web]\nweb-1\nweb-2\n", productionVars: "port: 80\n",
		"inventories/staging/hosts": "[web]\nstage-1\n", stagingVars: "port: 80\n",
		"rollcall.yaml": l.documents(""),
	})
	return l
}

// documents returns a rollcall.yaml whose node set has further fields. Its playbook leaves out the ref that the Repository names.
func (l *lab) documents(more string) string {
	return documenttest.YAML(document.KindPlaybook, "deploy", fmt.Sprintf("git: {url: %q}, path: deploy.yml", l.origin.Folder)) +
		documenttest.YAML(document.KindNodeSet, "inventory", "playbooks: [deploy], "+more)
}

func (l *lab) repository(fields string) string {
	return documenttest.YAML(document.KindRepository, infra, fmt.Sprintf("git: {url: %q, ref: main}, %s", l.origin.Folder, fields))
}

// follow saves the Repository as the admin, and syncs it.
func (l *lab) follow(fields string) *fleet.Plan {
	l.T.Helper()
	l.Save(l.repository(fields))
	return l.sync()
}

func (l *lab) sync() *fleet.Plan {
	l.T.Helper()
	plan, err := l.SyncRepository(l.Ctx, infra)
	l.Must(err)
	return plan
}

func (l *lab) push(file, content string) string {
	return l.origin.Commit("Change "+file, map[string]string{file: content})
}

// refuses expects a sync to fail, to say so in the status too, and to save nothing.
func (l *lab) refuses(parts ...string) {
	l.T.Helper()
	commit, versions := l.status().Commit, l.versions()
	_, err := l.SyncRepository(l.Ctx, infra)
	l.Refused(err, fault.Invalid, parts...)
	l.Says(l.status().Error, parts...)
	Equal(l.Fleet, "the saved commit", l.status().Commit, commit)
	Equal(l.Fleet, "the number of versions", l.versions(), versions)
}

func (l *lab) status() fleet.RepositoryStatus {
	l.T.Helper()
	status, err := l.RepositoryStatus(l.Ctx, infra)
	l.Must(err)
	return status
}

func (l *lab) versions() (count int) {
	for _, environment := range []string{"production", "staging"} {
		page, err := l.FindVersions(l.Ctx, fleet.VersionQuery{Environment: environment}, paging.Request{})
		l.Must(err)
		count += page.Total
	}
	return count
}

func (l *lab) has(key document.Key) bool {
	_, err := l.Document(l.Ctx, key, 0)
	return err == nil
}

// commitOf returns the commit that a rollout of a node set would run.
func (l *lab) commitOf(set document.Key) string {
	l.T.Helper()
	saved, err := l.Revision(l.Ctx, set, 0)
	l.Must(err)
	return saved.Playbooks[0].Git.Commit
}

// user adds one, without the cost of a password, and returns their context.
func (l *lab) user(name, grants string) context.Context {
	parsed, err := access.ParseGrants(grants)
	l.Must(err)
	l.Must(l.Store.UpdateAccounts(l.Ctx, func(tx access.Tx) error {
		return tx.PutUser(l.Ctx, access.User{Name: name, Grants: parsed, CreatedAt: time.Now()})
	}))
	return access.WithActor(l.T.Context(), access.Actor{Name: name, Grants: parsed})
}

// touched lists the machines of a plan.
func touched(plan *fleet.Plan) (fates []string) {
	for _, set := range plan.NodeSets {
		fates = append(fates, Fates(set.Machines)...)
	}
	return fates
}
