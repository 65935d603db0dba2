package store_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"rollcall/domain/access"
	"rollcall/domain/audit"
	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/ipam"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
	"rollcall/store"
	"rollcall/store/pgtest"
)

var (
	web    = document.KindNodeSet.Key("", "web")
	moment = time.UnixMilli(1_800_000_000_000).UTC()
)

// TestStore is the one suite for both databases.
func TestStore(t *testing.T) {
	t.Parallel()
	postgres := pgtest.Start(t)
	databases := map[string]func(testing.TB) string{"SQLite": func(testing.TB) string { return "" }, "PostgreSQL": postgres.NewDatabase}
	for name, test := range map[string]func(*testing.T, *store.Store){
		"transactions": testTransactions, "documents": testDocuments, "machines": testMachines, "leases": testLeases,
		"rollouts": testRollouts, "accounts": testAccounts, "audit": testAudit, "sweep": testSweep, "queue": testQueue,
		"scrub": testScrub, "past secrets": testPastSecrets, "diffs": testDiffs, "members": testMembers, "history": testHistory,
		"log pages": testLogPages, "many rows": testManyRows, "search": testSearch,
		"backup": func(t *testing.T, db *store.Store) {
			for _, newDatabase := range databases {
				testBackup(t, db, store.Location{Folder: t.TempDir(), URL: newDatabase(t)})
			}
		},
	} {
		for kind, newDatabase := range databases {
			t.Run(name+" on "+kind, func(t *testing.T) {
				t.Parallel()
				test(t, open(t, store.Location{Folder: t.TempDir(), URL: newDatabase(t)}))
			})
		}
	}
}

func open(t *testing.T, at store.Location) *store.Store {
	t.Helper()
	db := must(store.Open(t.Context(), at, slog.New(slog.DiscardHandler)))
	t.Cleanup(func() { check(db.Close()) })
	return db
}

// check and must end the run on an error that no test expects; the trace says where.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](result T, err error) T {
	check(err)
	return result
}

// equal compares every field, since what a value prints leaves some out.
func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.EquateComparable(netip.Addr{}, access.Grant{})); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func write(t *testing.T, db *store.Store, do func(ctx context.Context, tx fleet.Tx)) {
	check(db.Update(t.Context(), func(tx fleet.Tx) error {
		do(t.Context(), tx)
		return nil
	}))
}

// everyPage reads a list one item at a time.
func everyPage[T, K any](list func(paging.Request) (paging.Page[T], error), key func(T) K) (keys []K) {
	for request := (paging.Request{Limit: 1}); ; {
		page := must(list(request))
		for _, item := range page.Items {
			keys = append(keys, key(item))
		}
		if page.Next == nil {
			return keys
		}
		request.Cursor = *page.Next
	}
}

func testTransactions(t *testing.T, db *store.Store) {
	ctx, errUndo := t.Context(), errors.New("undo")
	equal(t, errors.Is(db.Update(ctx, func(tx fleet.Tx) error { return errors.Join(tx.NextGeneration(ctx), errUndo) }), errUndo), true)
	check(db.View(ctx, func(tx fleet.Tx) error {
		equal(t, must(tx.Generation(ctx)), 0)
		var writers sync.WaitGroup
		for range 20 {
			writers.Go(func() { check(db.Update(ctx, func(tx fleet.Tx) error { return tx.NextGeneration(ctx) })) })
		}
		writers.Wait()
		equal(t, must(tx.Generation(ctx)), 0)
		return nil
	}))
	write(t, db, func(ctx context.Context, tx fleet.Tx) { equal(t, must(tx.Generation(ctx)), 20) })
	if db.View(ctx, func(tx fleet.Tx) error { return tx.NextGeneration(ctx) }) == nil {
		t.Error("a view could write")
	}
}

func testDocuments(t *testing.T, db *store.Store) {
	write(t, db, func(ctx context.Context, tx fleet.Tx) {
		key := func(name string) document.Key { return document.KindSecret.Key("", name) }
		for _, name := range []string{"ab", "a-c", "B", "gone", "ab"} {
			check(tx.AddVersion(ctx, &fleet.Version{Key: key(name), Text: "text", Sealed: []byte{0, 255}, At: moment}))
		}
		check(tx.AddVersion(ctx, &fleet.Version{Key: key("gone"), Deleted: true, At: moment.Add(time.Hour)}))
		equal(t, everyPage(func(page paging.Request) (paging.Page[fleet.Version], error) {
			return tx.CurrentVersions(ctx, document.KindSecret, "", page)
		}, func(v fleet.Version) string { return fmt.Sprintf("%s%d %d", v.Key.Name, v.Number, v.Sealed) }),
			[]string{"B1 [0 255]", "a-c1 [0 255]", "ab2 [0 255]"})
		history := func(name string) []int {
			return everyPage(func(page paging.Request) (paging.Page[fleet.Version], error) {
				return tx.Versions(ctx, key(name), page)
			},
				func(v fleet.Version) int { return v.Number })
		}
		check(tx.DeleteVersions(ctx, moment.Add(time.Minute)))
		equal(t, [][]int{history("ab"), history("B"), history("gone")}, [][]int{{2}, {1}, {2, 1}})
		for _, name := range []string{"gone", "nul\x00", "\xff"} {
			_, err := tx.Version(ctx, key(name), 0)
			equal(t, fault.CodeOf(err), fault.NotFound)
		}
		check(tx.SetReferences(ctx, web, document.References{key("B"): true, key("ab"): true}))
		check(tx.SetReferences(ctx, web, document.References{key("ab"): false}))
		equal(t, must(tx.References(ctx, web)), document.References{key("ab"): false})
		equal(t, must(tx.Referrers(ctx, key("ab"))), []fleet.Referrer{{Key: web, Needed: false}})
		check(tx.SetReferences(ctx, web, document.References{key("ab"): true}))
		equal(t, must(tx.Referrers(ctx, key("ab"))), []fleet.Referrer{{Key: web, Needed: true}})
		equal(t, must(tx.Environments(ctx)), []string{"default"})
	})
}

func putMachines(ctx context.Context, tx fleet.Tx) {
	var machines []*fleet.Machine
	for _, name := range []string{"web_1", "web-2", "Web-3"} {
		machines = append(machines, &fleet.Machine{
			Environment: web.Environment, NodeSet: web.Name, Name: name, Desired: fleet.Snapshot{Fingerprint: "wanted"},
			Profile: fleet.Profile{Labels: map[string]string{"rack": name}, Groups: []string{"eu"}},
		})
	}
	check(errors.Join(
		tx.PutNodeSet(ctx, fleet.Head{Key: web}), tx.PutMachines(ctx, machines),
		tx.PutOutcomes(ctx, web.Environment, []fleet.Outcome{{Name: "web_1", State: fleet.Ready, Applied: &machines[0].Desired}, {Name: "web-2", State: fleet.Failed}}),
		tx.SetReachable(ctx, web.Environment, []string{"web-2"}, false), tx.SetDrifted(ctx, web.Environment, []string{"web_1"}, true),
		tx.SetHold(ctx, web.Environment, "Web-3", &fleet.Hold{By: "admin"}), tx.PutMachines(ctx, machines)))
}

func testMachines(t *testing.T, db *store.Store) {
	write(t, db, putMachines)
	write(t, db, func(ctx context.Context, tx fleet.Tx) {
		for _, test := range []struct {
			fleet.Search
			want []string
		}{
			{fleet.Search{}, []string{"Web-3", "web-2", "web_1"}},
			{fleet.Search{Order: fleet.ByState, Descending: true}, []string{"web_1", "Web-3", "web-2"}},
			{fleet.Search{Words: []string{"b_"}}, []string{"web_1"}},
			{fleet.Search{Words: []string{"web-"}, Groups: []string{"EU"}, Sets: []string{"web"}}, []string{"Web-3", "web-2"}},
			{fleet.Search{Labels: []string{"rack=web-2"}, States: []fleet.MachineState{fleet.Failed}}, []string{"web-2"}},
			{fleet.Search{Conditions: []fleet.Condition{fleet.IsOutdated, fleet.IsUnreachable}}, []string{"web-2"}},
			{fleet.Search{Conditions: []fleet.Condition{fleet.IsCurrent, fleet.IsDrifted}}, []string{"web_1"}},
			{fleet.Search{Conditions: []fleet.Condition{fleet.IsHeld}}, []string{"Web-3"}},
		} {
			if test.Environment = web.Environment; test.Order == "" {
				test.Order = fleet.ByName
			}
			equal(t, everyPage(func(page paging.Request) (paging.Page[*fleet.Machine], error) {
				return tx.SearchMachines(ctx, test.Search, page)
			},
				func(m *fleet.Machine) string { return m.Name }), test.want)
		}
		census := must(tx.Statuses(ctx, web.Environment, web.Name))[0].Machines
		byState := map[fleet.MachineState]int{fleet.Failed: 1, fleet.Fresh: 1, fleet.Ready: 1}
		equal(t, census, fleet.Census{Total: 3, ByState: byState, UpToDate: 1, OutOfDate: 2, Drifted: 1, Held: 1, Unreachable: 1, Waiting: 1})
	})
}

func testLeases(t *testing.T, db *store.Store) {
	write(t, db, func(ctx context.Context, tx fleet.Tx) {
		holder := ipam.Holder{Environment: "e", Machine: "m"}
		for i, address := range []string{"10.0.0.10", "10.0.0.9", "10.0.1.0", "a00::1"} {
			check(tx.PutLeases(ctx, []ipam.Lease{{Address: netip.MustParseAddr(address), Holder: holder, Superseded: i == 0}}))
		}
		equal(t, must(tx.LeasesIn(ctx, netip.MustParsePrefix("10.0.0.0/24"))), []ipam.Lease{
			{Address: netip.MustParseAddr("10.0.0.9"), Holder: holder}, {Address: netip.MustParseAddr("10.0.0.10"), Holder: holder, Superseded: true},
		})
		equal(t, must(tx.DeleteSuperseded(ctx, []ipam.Holder{holder})), 1)
		equal(t, len(must(tx.LeasesOf(ctx, []ipam.Holder{holder}))), 3)
		check(tx.DeleteMachine(ctx, "e", "m"))
		equal(t, must(tx.LeasesOf(ctx, []ipam.Holder{holder})), nil)
	})
}

func newRecord(phase rollout.Phase) *fleet.Record {
	return &fleet.Record{Rollout: rollout.Rollout{Environment: web.Environment, NodeSet: web.Name, Phase: phase, CreatedAt: moment}, Claim: fleet.Claim{Epoch: 3, Until: moment}}
}

func testRollouts(t *testing.T, db *store.Store) {
	write(t, db, func(ctx context.Context, tx fleet.Tx) {
		running := newRecord(rollout.Running)
		r := &running.Rollout
		check(errors.Join(tx.PutRollout(ctx, newRecord(rollout.Succeeded)), tx.PutRollout(ctx, newRecord(rollout.Failed)), tx.PutRollout(ctx, running)))
		equal(t, must(tx.ActiveRollout(ctx, web)).Claim, running.Claim)
		equal(t, must(tx.LastRollout(ctx, web, paging.Newest, rollout.Succeeded)).Version, 1)

		check(tx.PutRolloutMachines(ctx, r, []rollout.Machine{{Name: "b", State: rollout.StatePending}, {Name: "a", State: rollout.StatePending}}))
		check(tx.PutRolloutMachines(ctx, r, []rollout.Machine{{Name: "b", State: rollout.StateRunning}}))
		check(errors.Join(tx.LoadMachines(ctx, r), tx.CountMachines(ctx, r)))
		equal(t, r.Machines, []rollout.Machine{{Name: "b", State: rollout.StateRunning}, {Name: "a", State: rollout.StatePending}})
		equal(t, r.Counts, map[rollout.State]int{rollout.StatePending: 1, rollout.StateRunning: 1})
		visits := []fleet.Visit{{NodeSet: web.Name, Version: 3, Machine: r.Machines[0]}}
		equal(t, must(tx.RunningMachines(ctx, web.Environment)), visits)
		equal(t, must(tx.Visits(ctx, web.Environment, "b", 5)), visits)

		check(tx.AddLines(ctx, r, []rollout.Line{{Machine: "a", Text: "1"}, {Machine: "b", Text: "2"}}))
		check(tx.AddLines(ctx, r, []rollout.Line{{Machine: "a", Text: "\x00\xff"}}))
		lines := must(tx.Lines(ctx, r, fleet.LogQuery{Machine: "a", After: 1, Limit: 5}))
		equal(t, lines, []rollout.Line{{Sequence: 3, Machine: "a", Text: "\uFFFD\uFFFD"}})
	})
	write(t, db, func(ctx context.Context, tx fleet.Tx) {
		urgent := newRecord(rollout.Waiting)
		urgent.Rollback = &rollout.Rollback{ToVersion: 1}
		check(errors.Join(tx.PutRollout(ctx, newRecord(rollout.Waiting)), tx.PutRollout(ctx, urgent)))
		var turns []int
		for _, record := range must(tx.Turns(ctx, web)) {
			turns = append(turns, record.Version)
		}
		equal(t, turns, []int{5, 3, 4})
	})
}

func testAccounts(t *testing.T, db *store.Store) {
	ctx, grants := t.Context(), must(access.ParseGrants("operator:prod/web secret:*"))
	check(db.UpdateAccounts(ctx, func(tx access.Tx) error {
		user := access.User{Name: "u", Grants: grants, Subject: "s", CreatedAt: moment}
		token := access.Token{ID: "id", User: "u", Scope: grants, CreatedAt: moment, ExpiresAt: moment, LastUsedAt: moment}
		check(errors.Join(tx.PutUser(ctx, user), tx.AddToken(ctx, token, "token"), tx.SetTokenUse(ctx, "id", moment),
			tx.AddSession(ctx, "live", "u", time.Now().Add(time.Hour)), tx.AddSession(ctx, "old", "u", time.Now().Add(-time.Hour))))
		equal(t, must(tx.SessionUser(ctx, "live")), user)
		equal(t, must(tx.TokenByHash(ctx, "token")), token)
		equal(t, []int{must(tx.Tokens(ctx, "", paging.Request{})).Total, must(tx.Tokens(ctx, "other", paging.Request{})).Total}, []int{1, 0})
		_, expired := tx.SessionUser(ctx, "old")
		check(errors.Join(tx.DeleteUser(ctx, "u"), tx.PutUser(ctx, user)))
		_, session := tx.SessionUser(ctx, "live")
		_, revoked := tx.TokenByHash(ctx, "token")
		for _, err := range []error{expired, session, revoked} {
			equal(t, fault.CodeOf(err), fault.NotFound)
		}
		return nil
	}))
}

func testAudit(t *testing.T, db *store.Store) {
	ctx := t.Context()
	check(db.UpdateAccounts(ctx, func(tx access.Tx) error {
		for _, entry := range []audit.Entry{{Actor: "a", Subject: "NodeSet web"}, {Actor: "b", Subject: "NodeSet db", Detail: "100% É"}, {Actor: "b"}} {
			check(tx.Record(ctx, entry))
		}
		soon := time.Now().Add(time.Hour)
		for filter, want := range map[audit.Filter][]int{
			{}: {3, 2, 1}, {Words: "nodeset"}: {2, 1}, {Words: "WEB set"}: {1}, {Words: "% É"}: {2}, {Actor: "b", Until: soon}: {3, 2}, {Since: soon}: nil,
		} {
			equal(t, everyPage(func(page paging.Request) (paging.Page[audit.Entry], error) { return tx.Entries(ctx, filter, page) },
				func(e audit.Entry) int { return e.ID }), want)
		}
		return nil
	}))
}

func testSweep(t *testing.T, db *store.Store) {
	blobs := blob.Batch{}
	var parts []blob.Hash
	for i := range 1000 { // enough for their list to be cut into chunks
		parts = append(parts, blobs.Put(fmt.Append(nil, "host ", i)))
	}
	list, inUse := blobs.PutList(parts), len(blobs)
	blobs.Put([]byte(strings.Repeat("nothing points to this\n", 1000)))
	check(db.Stage(t.Context(), blobs))
	write(t, db, func(ctx context.Context, tx fleet.Tx) {
		record := newRecord(rollout.Succeeded)
		record.Frozen.Revision = list
		check(tx.PutRollout(ctx, record))
	})
	check(db.Sweep(t.Context()))
	write(t, db, func(ctx context.Context, tx fleet.Tx) {
		var hashes []blob.Hash
		for hash := range blobs {
			hashes = append(hashes, hash)
		}
		equal(t, len(must(tx.Blobs(ctx, hashes))), inUse)
		equal(t, len(must(blob.ReadAll(ctx, tx, must(blob.ReadList(ctx, tx, list))))), len(parts))
		equal(t, must(tx.Generation(ctx)), 1)
	})
}

func testQueue(t *testing.T, db *store.Store) {
	ctx, stop := context.WithTimeout(t.Context(), 3*time.Minute)
	defer stop()
	_ = db.Update(ctx, func(tx fleet.Tx) error {
		check(tx.Wake(ctx, document.KindNodeSet.Key("", "undone")))
		return errors.New("undo")
	})
	check(db.Update(ctx, func(tx fleet.Tx) error { return tx.Wake(ctx, web) }))
	woken := make(chan string, 2)
	check(db.Work(ctx, func(_ context.Context, set document.Key) error {
		woken <- set.Name
		stop()
		return nil
	}))
	close(woken)
	equal(t, []string{<-woken, <-woken}, []string{"web", ""})
}

func testBackup(t *testing.T, db *store.Store, to store.Location) {
	ctx, file, blobs := t.Context(), filepath.Join(t.TempDir(), "backup"), blob.Batch{}
	hash := blobs.Put([]byte{0, 255})
	state := func(db *store.Store) (state []any) {
		write(t, db, func(ctx context.Context, tx fleet.Tx) {
			state = []any{must(tx.MachinesOf(ctx, web)), must(blob.Read(ctx, tx, hash)), must(tx.Version(ctx, web, 0)), must(tx.Generation(ctx))}
		})
		return state
	}
	write(t, db, func(ctx context.Context, tx fleet.Tx) {
		putMachines(ctx, tx)
		check(errors.Join(tx.PutBlobs(ctx, blobs), tx.AddVersion(ctx, &fleet.Version{Key: web, Text: hash, At: moment}), tx.NextGeneration(ctx)))
	})
	check(db.Backup(ctx, file, []byte("attached")))

	backup := must(store.OpenBackup(ctx, file))
	defer backup.Close()
	equal(t, string(must(backup.Attachment(ctx))), "attached")
	equal(t, must(backup.RestoreTo(ctx, to)), "")
	if aside, err := backup.RestoreTo(ctx, to); aside == "" && !strings.Contains(fmt.Sprint(err), "in use already") {
		t.Errorf("a second restore neither set the database aside nor was refused: %v", err)
	}
	equal(t, state(open(t, to)), state(db))
	equal(t, len(must(filepath.Glob(file+"*"))), 1)
}
