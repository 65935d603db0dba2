package ansible_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rollcall/domain/document"
	"rollcall/domain/inventory"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

func TestAnImportedInventoryHasItsOwnFolderAndGroups(t *testing.T) {
	t.Parallel()
	b := newBench(t, "a", "loose")
	b.Inventory = append(b.Inventory, inventory.Section{Name: "front", Hosts: []inventory.Entry{{Name: "a"}}})
	b.Origin = &revision.Origin{Origin: document.Origin{File: "checkout/inventories/production/hosts.ini"}}
	b.InventoryFiles = map[string]string{"credentials/api": "imported\n", "credentials/db": "stale\n"}
	files := map[string]string{
		"VERSION":                                   "7",
		"inventories/production/hosts.ini":          "",
		"inventories/production/credentials/db":     "committed\n",
		"inventories/production/group_vars/all.yml": "colour: from Git",
		"site.yml": tasks(
			`raw: echo {{ group_names | join('+') }} {{ groups | sort | join('+') }} {{ groups.all | join('+') }} {{ colour | default('imported') }} > groups`,
			`raw: echo {{ inventory_dir | basename }} {{ inventory_file | basename }} {{ lookup('file', inventory_dir + '/../../VERSION') }} > place`,
			`raw: echo {{ lookup('password', inventory_dir + '/credentials/db') }} {{ lookup('file', inventory_dir + '/credentials/api') }} > given`,
			`raw: echo {{ lookup('password', inventory_dir + '/credentials/new chars=digits') }} > made`,
			`raw: echo {{ lookup('password', 'secrets/db chars=digits') }} {{ lookup('ansible.builtin.password', '/tmp/api chars=digits') }}`+
				` {{ lookup('file', 'secrets/db') }} > elsewhere`,
		),
	}
	b.fromRepository("site.yml", files)
	b.run().want("a", rollout.StateDone, "")
	b.wantFile("a", "groups", "front all+front+ungrouped a+loose imported")
	b.wantFile("loose", "groups", "ungrouped all+front+ungrouped a+loose imported")
	b.wantFile("a", "place", "production hosts.ini 7")
	b.wantFile("a", "given", "committed imported")
	made := strings.TrimSpace(b.Read("a", "made"))
	if kept := must(os.ReadDir(filepath.Join(b.home, "default", "web", "credentials"))); len(kept) != 1 || len(made) != 20 {
		t.Errorf("the run made %q and left %v, want one password", made, kept)
	}

	elsewhere := strings.TrimSpace(b.Read("a", "elsewhere"))
	if len(strings.Fields(elsewhere)) != 3 {
		t.Errorf("the run made %q outside inventory_dir, want two passwords and the first again", elsewhere)
	}

	files["inventories/production/credentials/db"] = "rotated\n"
	files["site.yml"] = strings.Replace(files["site.yml"], "hosts: all", "hosts: web", 1)
	b.run().want("a", rollout.StateDone, "")
	b.wantFile("a", "made", made)
	b.wantFile("a", "elsewhere", elsewhere)
	b.wantFile("a", "given", "rotated imported")
	b.wantFile("a", "groups", "front+web all+front+ungrouped+web a+loose imported")
}

func TestTheInventorysFolderIsNoLinkOutOfTheRepository(t *testing.T) {
	t.Parallel()
	b, outside := newBench(t, "a"), t.TempDir()
	b.Origin = &revision.Origin{Origin: document.Origin{File: "production/hosts"}}
	b.InventoryFiles = map[string]string{"password": "imported"}
	b.fromRepository("site.yml", nil)
	b.Supplies["site"] = rollout.Supplies{Checkout: func(_ context.Context, folder string) error {
		return errors.Join(writeFiles(folder, map[string]string{"site.yml": tasks("raw: exit 0")}), os.Symlink(outside, filepath.Join(folder, "production")))
	}}
	if err := b.try(t.Context()).err; err == nil || !strings.Contains(err.Error(), "cannot be the inventory's folder") {
		t.Errorf("the run gave %v, want a refusal", err)
	}
	if written := must(os.ReadDir(outside)); len(written) > 0 {
		t.Errorf("the run wrote %v outside its folder", written)
	}
}
