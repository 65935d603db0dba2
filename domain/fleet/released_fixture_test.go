package fleet_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"database/sql"
	"encoding/json"
	"flag"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/fleet"
	"rollcall/domain/fleet/fleettest"
	"rollcall/domain/rollout"
)

// The database that the first release made, and the machines as it left them. They never change. They were
// written in a checkout of commit 8b59e0b, with this file and the package fleettest copied in, by:
//
//	go test ./domain/fleet -run ReleasedHistoriesOpen -write-histories
const (
	releasedDatabase = "testdata/released.db.gz"
	releasedWorld    = "testdata/released.json"
)

var writeHistories = flag.Bool("write-histories", false, "write the fixture of the first release; only for a checkout of that")

// releasedFleet opens a copy of the fixture.
func releasedFleet(t *testing.T) *fleettest.Fleet {
	t.Helper()
	if *writeHistories {
		writeReleasedHistories(t)
	}
	world := fleettest.NewWorld()
	text, err := os.ReadFile(releasedWorld)
	if err == nil {
		err = json.Unmarshal(text, world)
	}
	if err != nil {
		t.Fatal(err)
	}
	f := fleettest.Open(t, unpacked(t, releasedDatabase), world)
	f.Pass(time.Hour)
	return f
}

func unpacked(t *testing.T, fixture string) []byte {
	t.Helper()
	packed, err := os.ReadFile(fixture)
	if err != nil {
		t.Fatal(err)
	}
	unpacker, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	database, err := io.ReadAll(unpacker)
	if err != nil {
		t.Fatal(err)
	}
	return database
}

func TestTheReleasedHistoriesOpen(t *testing.T) {
	f := releasedFleet(t)
	for set, want := range releasedRollouts {
		if newest := f.Newest(set); newest.Version != want || newest.Phase.Active() {
			t.Errorf("the newest rollout of %s is %d, and %s; want %d, and ended", set, newest.Version, newest.Phase, want)
		}
	}
}

// releasedRollouts counts the rollouts and jobs of each node set.
var releasedRollouts = map[string]int{"secret": 2, "back": 4, "forth": 5, "triggered": 3, "trial": 3, "drift": 4, "cancelled": 3, "pool": 4}

func writeReleasedHistories(t *testing.T) {
	f := fleettest.Start(t)
	ship := func(set, release string, more ...string) {
		f.Save(fleettest.Hosts(set, release, set+"-1 "+set+"-2", more...))
		if newest := f.Newest(set); newest != nil && newest.Phase.Active() { // its trigger has started it
			f.Finish(newest, nil)
		} else {
			f.RollOut(set)
		}
	}
	rollBack := func(set string) { f.Finish(f.Rollback(f.Ctx, fleettest.Key(set), fleet.RollbackRequest{})) }

	ship("secret", "one")
	f.Save(fleettest.Password("second"))
	ship("secret", "two")

	for _, release := range []string{"zero", "one", "two"} {
		ship("back", release)
		ship("forth", release)
		ship("triggered", release, "triggers: {configChange: true}")
	}
	rollBack("back")
	rollBack("forth")
	rollBack("forth") // which went forward to two

	ship("trial", "one")
	f.Save(fleettest.Hosts("trial", "trial", "trial-1 trial-2"))
	f.RollOut("trial", "trial-1")
	ship("trial", "three")

	ship("drift", "one")
	ship("drift", "two")
	f.Alter("drift-1")
	f.Finish(f.RunJob(f.Ctx, fleettest.Key("drift"), rollout.Job{Check: true}, nil))
	f.Finish(f.CorrectDrift(f.Ctx, fleettest.Key("drift")))

	const careful = "rollout: {canary: 1, " + fleettest.Checked + "}"
	ship("cancelled", "zero", careful)
	ship("cancelled", "one", careful)
	f.During(func(run context.Context, call fleettest.Call) {
		if call.Playbook == fleettest.Health {
			f.Interrupt(run, "cancelled", 3)
		}
	})
	ship("cancelled", "two", careful)
	f.During(nil)

	f.Save(fleettest.Pool("pool", "one", "old", 2, document.DisksKeep))
	f.RollOut("pool")
	f.Save(fleettest.Pool("pool", "two", "new", 2, document.DisksKeep))
	replaced := f.RollOut("pool").Machines[0].Successor
	f.Finish(f.Scale(f.Ctx, fleettest.Key("pool"), 3))
	f.Finish(f.ReplaceMachine(f.Ctx, "", replaced))

	db, err := sql.Open("sqlite", filepath.Join(f.Folder, "rollcall.db"))
	f.Must(err)
	defer db.Close()
	compacted := filepath.Join(t.TempDir(), "compacted.db")
	_, err = db.Exec("VACUUM INTO ?", compacted)
	f.Must(err)
	database, err := os.ReadFile(compacted)
	f.Must(err)
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err = packer.Write(database)
	f.Must(err)
	f.Must(packer.Close())
	f.Must(os.WriteFile(releasedDatabase, packed.Bytes(), 0o644))
	world, err := json.MarshalIndent(f.World, "", "  ")
	f.Must(err)
	f.Must(os.WriteFile(releasedWorld, append(world, '\n'), 0o644))
}
