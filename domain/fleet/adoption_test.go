package fleet_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/fleet/fleettest"
	"rollcall/domain/revision"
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

func TestYAMLBesideAnInventoryThatListsNoHostsReachesRuns(t *testing.T) {
	f, runs := startWatched(t)
	files := repository()
	beside := map[string]string{"vars/limits.yml": "open_files: 4096\n", "users.yml": "- ana\n- bo\n", "secrets.yml": sameVault}
	maps.Copy(files, beside)
	adopt(f, files)
	f.RollOut("inventory")
	fleettest.Equal(f, "files", (*runs)[0].InventoryFiles, beside)

	delete(files, "group_vars/all/vault.yml")
	for name, text := range files {
		if strings.Contains(text, "!vault") {
			delete(files, name)
		}
	}
	files[ownDocuments] = strings.Replace(files[ownDocuments], ", vaultSecret: vault", "", 1)
	f.Says(strings.Join(adopt(f, files).Warnings, "\n"), "a vault file beside the inventory (1 file, such as secrets.yml)")
}

func TestAnImportReplacesNoSecretOfSomeoneElses(t *testing.T) {
	f := fleettest.Start(t)
	f.Save(documenttest.YAML(document.KindSecret, "inventory-files", "values: {mine: precious}"))
	files := repository()
	files["credentials/db"] = "hunter2"
	_, err := f.Apply(f.Ctx, importOf(files))
	f.Refused(err, fault.Invalid, "holds something else")
}

// oneRepository has one commit, with the files as they are now.
type oneRepository struct {
	files map[string]string
}

func (r oneRepository) Resolve(context.Context, revision.Repository) (string, error) {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, r.files))), nil
}

func (r oneRepository) Read(_ context.Context, _ revision.Repository, commit, playbook string) (revision.Snapshot, error) {
	files := maps.Clone(r.files)
	return revision.Snapshot{Commit: commit, Files: files, OtherTexts: files, Playbook: files[playbook]}, nil
}

func (r oneRepository) Checkout(_ context.Context, _ revision.Repository, _, folder string) error {
	tree := fstest.MapFS{}
	for name, content := range r.files {
		tree[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return os.CopyFS(folder, tree)
}

// tellingRunner checks the repository out, and then prints what its vaults hold.
type tellingRunner struct {
	rollout.Runner
	t *testing.T
}

func (r tellingRunner) Run(ctx context.Context, run rollout.Run, report func(rollout.Event)) error {
	if err := run.Supplies["adopted"].Checkout(ctx, r.t.TempDir()); err != nil {
		return err
	}
	report(rollout.Event{Type: rollout.EventResult, Machine: "web-1", Task: "tell", Status: rollout.StatusFailed, Text: "it is second-key or inline"})
	return nil
}

func TestWhatARepositoryHoldsBesideItsPlaybook(t *testing.T) {
	committed := map[string]string{
		"site.yml":                     "- {hosts: all, vars_files: [secrets.yml], roles: [web]}",
		"secrets.yml":                  changedVault,
		"roles/web/vars/main.yml":      repository()["group_vars/all/vars.yml"],
		"inventories/production/hosts": "web-1",
	}
	f := fleettest.Start(t, func(config *fleet.Config) {
		config.Repositories, config.Runner = oneRepository{files: committed}, tellingRunner{config.Runner, t}
	})
	const inGit = `git: {url: "https://localhost/ops.git"}, path: site.yml`
	set := documenttest.YAML(document.KindNodeSet, "inventory", "playbooks: [adopted]")
	files := map[string]string{"hosts": "[web]\nweb-1\n", ownDocuments: set + documenttest.YAML(document.KindPlaybook, "adopted", inGit)}
	f.Says(strings.Join(adopt(f, files).Warnings, "\n"), "1 vault file, such as secrets.yml")
	f.Says(f.RollOut("inventory").Reason, "has no vaultSecret")

	f.Save(documenttest.YAML(document.KindSecret, "vault", "values: {default: "+vaultPassword+"}"),
		documenttest.YAML(document.KindPlaybook, "adopted", inGit+", vaultSecret: vault"))
	f.Says(f.RollOut("inventory").Machines[0].Message, "it is ******** or ********")

	for file, want := range map[string]string{
		"inventories/production/hosts":              "",
		"inventories/production/group_vars/all.yml": "",
		"inventories/staging/credentials/db":        "",
		"inventories/production/credentials/db":     "web-1 inventory_dir/credentials/db:  > ********",
	} {
		committed[file] += "changed"
		plan := f.Save(documenttest.YAML(document.KindPlaybook, "adopted", inGit+", vaultSecret: vault"))
		fleettest.Equal(f, "changes by "+file, strings.Join(changesIn(plan), "\n"), want)
	}

	committed["inventories/production/credentials/db"] = "100644 ce013625030ba8dba906f756967f9e9ca394464a" // as Git lists hello
	files[ownDocuments] = set + documenttest.YAML(document.KindPlaybook, "adopted", inGit+", vaultSecret: vault")
	for content, want := range map[string]bool{"hello\n": false, "goodbye\n": true} {
		files["credentials/db"] = content
		warnings := strings.Join(adopt(f, files).Warnings, "\n")
		fleettest.Equal(f, "a warning of "+content, strings.Contains(warnings, "Git has other content for 1 file"), want)
	}
}
