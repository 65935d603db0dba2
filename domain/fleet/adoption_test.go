package fleet_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/fleet/fleettest"
	"rollcall/domain/rollout"
	"rollcall/domain/value"
)

// watchedRunner notes each run.
type watchedRunner struct {
	rollout.Runner
	runs *[]rollout.Run
}

func (w watchedRunner) Run(ctx context.Context, run rollout.Run, report func(rollout.Event)) error {
	*w.runs = append(*w.runs, run)
	return w.Runner.Run(ctx, run, report)
}

func startWatched(t *testing.T) (*fleettest.Fleet, *[]rollout.Run) {
	t.Helper()
	runs := new([]rollout.Run)
	return fleettest.Start(t, func(config *fleet.Config) { config.Runner = watchedRunner{config.Runner, runs} }), runs
}

func adopt(f *fleettest.Fleet, files map[string]string) *fleet.Plan {
	f.T.Helper()
	plan, err := f.Apply(f.Ctx, importOf(files))
	f.Must(err)
	return plan
}

func changesIn(plan *fleet.Plan) (changes []string) {
	for _, set := range plan.NodeSets {
		for _, machine := range set.Machines {
			for _, change := range machine.Changes {
				changes = append(changes, fmt.Sprintf("%s %s: %s > %s", machine.Name, change.Field, change.Before, change.After))
			}
		}
	}
	return changes
}

func TestAVaultFileReachesARunPlainAndAnInlineValueEncrypted(t *testing.T) {
	f, runs := startWatched(t)
	adopt(f, repository())
	f.RollOut("inventory")
	vars := (*runs)[0].Inventory[0].Vars
	keys, _ := vars.Get("keys")
	fleettest.Equal(f, "keys", keys.String(), `{"api":"first-key","ports":[1,"two"],"url":"{{ inventory_hostname }}"}`)
	inline, _ := vars.Get("inline")
	fleettest.Equal(f, "the kind of inline", inline.Kind(), value.KindVault)

	files := repository()
	files["group_vars/all/vault.yml"] = sameVault
	fleettest.Equal(f, "documents changed by encrypting again", len(adopt(f, files).Documents), 0)
	files["group_vars/all/vault.yml"] = changedVault
	changes := strings.Join(changesIn(adopt(f, files)), "\n")
	f.Says(changes, `web-1 vars.keys: {"api":"********"`)
	fleettest.Equal(f, "ciphertext in the plan", strings.Contains(changes, "ANSIBLE_VAULT"), false)
}

func TestVaultFilesThatNoPasswordOpensStopARolloutBeforeAnyRun(t *testing.T) {
	for name, edit := range map[string]*strings.Replacer{
		"none":  strings.NewReplacer(", vaultSecret: vault", ""),
		"wrong": strings.NewReplacer(vaultPassword, "another"),
	} {
		t.Run(name, func(t *testing.T) {
			f, runs := startWatched(t)
			files := repository()
			files[ownDocuments] = edit.Replace(files[ownDocuments])
			f.Says(strings.Join(adopt(f, files).Warnings, "\n"), "no rollout can run", "vaultSecret")
			f.Says(f.RollOut("inventory").Reason, "No vault password opens")
			fleettest.Equal(f, "runs", len(*runs), 0)
		})
	}
}

func TestFilesBesideAnInventoryAreSecretsThatRunsGet(t *testing.T) {
	f, runs := startWatched(t)
	files := repository()
	files["credentials/db"], files["files/keytab"] = "hunter2.x\n", "\x00\xff"
	adopt(f, files)
	f.RollOut("inventory")
	run := (*runs)[0]
	fleettest.Equal(f, "machines", run.Limit, []string{"web-1", "db-1"})
	fleettest.Equal(f, "the file", run.Origin.File, "inventories/production/hosts")
	fleettest.Equal(f, "files", run.InventoryFiles, map[string]string{"credentials/db": "hunter2.x\n", "files/keytab": "\x00\xff"})
	fleettest.Equal(f, "documents changed by the same files", len(adopt(f, files).Documents), 0)

	files["credentials/db"] = "hunter3.x\n"
	delete(files, ownDocuments)
	plan, err := f.Plan(f.As("viewer", access.Viewer), importOf(files))
	f.Must(err)
	fleettest.Equal(f, "what a viewer learns by guessing", len(plan.Documents), 0)
	f.Says(strings.Join(plan.Warnings, "\n"), "left as they were")
	f.Says(strings.Join(changesIn(adopt(f, files)), "\n"), "db-1 inventory_dir/credentials/db: ******** > ********")

	maps.DeleteFunc(files, func(name, _ string) bool { return name == "credentials/db" || name == "files/keytab" })
	deleted := fleet.DocumentChange{Key: document.KindSecret.Key("", "inventory-files"), Action: "delete", Version: 3}
	fleettest.Equal(f, "the Secret goes with the last file", slices.Contains(adopt(f, files).Documents, deleted), true)
}

func TestAnImportReplacesNoSecretOfSomeoneElses(t *testing.T) {
	f := fleettest.Start(t)
	f.Save(documenttest.YAML(document.KindSecret, "inventory-files", "values: {mine: precious}"))
	files := repository()
	files["credentials/db"] = "hunter2"
	_, err := f.Apply(f.Ctx, importOf(files))
	f.Refused(err, fault.Invalid, "holds something else")
}
