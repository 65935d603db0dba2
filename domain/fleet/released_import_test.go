package fleet_test

import (
	"strings"
	"testing"

	"rollcall/domain/fleet/fleettest"
)

// importedDatabase is the first release's, after adopt(f, repository()) and a rollout. It never changes.
const importedDatabase = "testdata/imported.db.gz"

func TestAnImportOfTheFirstReleaseStaysUpToDateUntilItOptsIn(t *testing.T) {
	f := fleettest.Open(t, unpacked(t, importedDatabase), fleettest.NewWorld())
	wantPending := func(want int) {
		t.Helper()
		pending, err := f.Pending(f.Ctx, fleettest.Key("inventory"))
		f.Must(err)
		fleettest.Equal(f, "machines that are out of date", len(pending.Machines), want)
		fleettest.Equal(f, "machines that are up to date", pending.Untouched, 2-want)
	}
	wantPending(0)

	files := repository()
	files["credentials/db"] = "not a host\n"
	plan := adopt(f, files)
	fleettest.Equal(f, "documents changed by importing again", len(plan.Documents), 0)
	wantPending(0)
	f.Says(strings.Join(plan.Warnings, "\n"), "group_names of 2 hosts", "inventory_dir is not", "stays !vault", "spec.exact: true")

	files[ownDocuments] = strings.Replace(files[ownDocuments], "playbooks:", "exact: true, playbooks:", 1)
	warnings := strings.Join(adopt(f, files).Warnings, "\n")
	fleettest.Equal(f, "differences once it is exact", strings.Count(warnings, "unlike in Ansible"), 0)
	wantPending(2)
}
