package edits_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"rollcall/domain/blob"
	"rollcall/domain/dialect"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/fleet/fleettest"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/state"
	"rollcall/domain/rollout"
	"rollcall/domain/source"
	"rollcall/store"
	"rollcall/store/pgtest"
)

// lab is a fleet in which something can happen between an edit's compiling and its commit.
type lab struct {
	*fleettest.Fleet
	db *interrupted
}

type interrupted struct {
	*store.Store
	staging func()
}

func (s *interrupted) Stage(ctx context.Context, blobs blob.Batch) error {
	if staging := s.staging; staging != nil {
		s.staging = nil
		staging()
		s.staging = staging
	}
	return s.Store.Stage(ctx, blobs)
}

// startLab takes an empty URL for SQLite.
func startLab(t *testing.T, url string, options ...func(*fleet.Config)) lab {
	db := new(interrupted)
	f := fleettest.Start(t, append(options, func(config *fleet.Config) {
		if db.Store = config.Store.(*store.Store); url != "" {
			postgres, err := store.Open(t.Context(), store.Location{Folder: t.TempDir(), URL: url}, slog.New(slog.DiscardHandler))
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = postgres.Close() })
			db.Store = postgres
		}
		config.Store = db
	})...)
	return lab{f, db}
}

// saveDuring calls meanwhile each time that the documents have been compiled, and returns how often that was.
func (l lab) saveDuring(documents string, meanwhile func(compiles int)) (compiles int, err error) {
	l.db.staging = func() { meanwhile(compiles) }
	defer func() { l.db.staging = nil }()
	_, err = l.Apply(l.Ctx, plans.Put(document.Key{}, func(report *fault.Report) []*document.Document {
		compiles++
		return dialect.Read([]source.File{{Name: "test.yaml", Content: []byte(documents)}}, dialect.Options{}, report)
	}))
	return compiles, err
}

// wantSettled fails if compiling a node set again would change it, as it does one that has missed a change.
func (l lab) wantSettled(sets ...string) {
	l.T.Helper()
	for _, set := range sets {
		plan, err := l.Plan(l.Ctx, plans.Recompile(fleettest.Key(set)))
		if l.Must(err); len(plan.NodeSets) > 0 {
			l.T.Errorf("%s has missed a change: %+v", set, plan.NodeSets)
		}
	}
}

// In these documents, @ stands for the name of a case, so that cases can share a database.

func set(name, template, nodes string, more ...string) string {
	return documenttest.YAML(document.KindNodeSet, "@"+name, strings.Join(append(more, "template: {"+template+"}, nodes: {"+nodes+"}"), ", "))
}

func varSet(value int) string {
	return documenttest.YAML(document.KindVarSet, "@vars", fmt.Sprintf("vars: {shared: %d}", value))
}

func network(cidr string) string {
	return documenttest.YAML(document.KindNetwork, "@net", "subnets: [{name: main, cidr: "+cidr+".0/24, ranges: [{start: "+cidr+".10, end: "+cidr+".99}]}]")
}

const (
	usesVars    = "varsFrom: [{varSet: @vars}]"
	usesNetwork = "networks: [{name: @net}]"
)

func TestEditsAtTheSameTime(t *testing.T) {
	t.Parallel()
	postgres := pgtest.Start(t)
	for name, url := range map[string]string{"SQLite": "", "PostgreSQL": postgres.NewDatabase(t)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := startLab(t, url)
			testOnlyWhatIsSharedOvertakes(t, l)
			testAPoolOvertakesOnlyThoseThatSeeIt(t, l)
			testALockHoldsBackTheSameSet(t, l)
		})
	}
	t.Run("a claim outlasts a long write", func(t *testing.T) {
		t.Parallel()
		testAClaimOutlastsALongWrite(t, postgres.NewDatabase(t))
	})
}

func testOnlyWhatIsSharedOvertakes(t *testing.T, l lab) {
	for i, c := range []struct {
		name, before, edit, meanwhile string
		compiles                      int
		refusal                       string
	}{
		{
			name: "another set, with the same VarSet and network", compiles: 1,
			before: varSet(1) + network("127.1.0") + set("a", usesVars+", "+usesNetwork, "@1: {}") + set("b", usesVars+", "+usesNetwork, "@2: {}"),
			edit:   set("a", usesVars+", "+usesNetwork, "@1: {vars: {x: 1}}"), meanwhile: set("b", usesVars+", "+usesNetwork, "@2: {}, @3: {}"),
		},
		{name: "new sets", edit: set("a", "", "@1: {}"), meanwhile: set("b", "", "@2: {}"), compiles: 1},
		{name: "the same set", edit: set("a", "", "@1: {}") + set("b", "", ""), meanwhile: set("a", "", "@2: {}"), compiles: 2},
		{name: "the same name", edit: set("a", "", "@1: {}"), meanwhile: set("b", "", "@1: {}"), compiles: 2, refusal: "a machine belongs to one"},
		{
			name: "the same address", before: network("127.2.0"), compiles: 2,
			edit: set("a", usesNetwork, "@1: {}"), meanwhile: set("b", usesNetwork, "@2: {}"),
		},
		{name: "a new user of a changed VarSet", before: varSet(1) + set("a", usesVars, "@1: {}"), edit: varSet(2), meanwhile: set("b", usesVars, "@2: {}"), compiles: 2},
		{name: "a changed VarSet of a new user", before: varSet(1) + set("b", "", ""), edit: set("a", usesVars, "@1: {}"), meanwhile: varSet(2), compiles: 2},
		{
			name: "a seen set", before: set("b", "", "@2: {}"), compiles: 2,
			edit: set("a", "", "@1: {}", "sees: [@b]"), meanwhile: set("b", "", "@2: {vars: {x: 1}}"),
		},
		{
			name: "a set that starts to see", before: set("a", "", "@1: {}"), compiles: 2,
			edit: set("a", "", "@1: {vars: {x: 1}}"), meanwhile: set("b", "", "@2: {}", "sees: [@a]"),
		},
		{
			name: "a new member of a new group", before: set("a", "", "") + set("b", "", ""), compiles: 2,
			edit: documenttest.YAML(document.KindGroup, "@group", "hosts: [@1], vars: {x: 1}"), meanwhile: set("a", "", "@1: {}"),
		},
		{
			name: "a node that moves", before: set("a", "", "@1: {}") + set("b", "", ""), compiles: 2, refusal: "a machine belongs to one",
			edit: set("a", "", "@1: {vars: {x: 1}}"), meanwhile: set("a", "", "") + set("b", "", "@1: {}"),
		},
		{
			name: "a cycle of promotions", before: set("a", "", "") + set("b", "", ""), compiles: 2, refusal: "cycle",
			edit: set("a", "", "", "promotion: {from: @b}"), meanwhile: set("b", "", "", "promotion: {from: @a}"),
		},
	} {
		own := strings.NewReplacer("@", fmt.Sprintf("case%dx", i)).Replace
		if c.before != "" {
			l.Save(own(c.before))
		}
		compiles, err := l.saveDuring(own(c.edit), func(compiles int) {
			if compiles == 1 {
				l.Save(own(c.meanwhile))
			}
		})
		if compiles != c.compiles || (err == nil) != (c.refusal == "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Errorf("%s: got %d compiles and error %v, want %d and %q", c.name, compiles, err, c.compiles, c.refusal)
		}
		l.wantSettled(own("@a"), own("@b"))
	}
}

func testAPoolOvertakesOnlyThoseThatSeeIt(t *testing.T, l lab) {
	l.Save(fleettest.Pool("pool", "1", "old", 1, ""))
	step := func(int) {
		l.Finish(l.Act(l.Ctx, fleettest.Key("pool"), fleet.Intent{Kind: rollout.KindReplace, Machine: l.memberOf("pool")}))
	}
	l.RollOut("pool")
	if compiles, err := l.saveDuring(fleettest.Hosts("apart", "1", "apart-1"), step); compiles != 1 || err != nil {
		t.Errorf("beside a pool that never rests: got %d compiles and error %v, want 1", compiles, err)
	}
	if compiles, err := l.saveDuring(fleettest.Hosts("seer", "1", "seer-1", "sees: [pool]"), step); compiles != 3 || err != nil {
		t.Errorf("seeing a pool that never rests: got %d compiles and error %v, want 3", compiles, err)
	}
	l.wantSettled("apart", "seer")
}

func (l lab) memberOf(pool string) (name string) {
	l.Must(l.db.View(l.Ctx, func(tx state.Tx) error {
		members, err := tx.MembersOf(l.Ctx, fleettest.Key(pool))
		name = members[0].Name
		return err
	}))
	return name
}

func testALockHoldsBackTheSameSet(t *testing.T, l lab) {
	compiles, err := l.saveDuring(fleettest.Hosts("locked", "mine", "locked-1"), func(compiles int) {
		if compiles == 1 {
			l.Save(fleettest.Hosts("locked", "first", "locked-1"))
			return
		}
		impatient, cancel := context.WithTimeout(l.Ctx, 300*time.Millisecond)
		defer cancel()
		if _, err := l.Apply(impatient, fleettest.Edit(fleettest.Hosts("locked", "second", "locked-1"))); err == nil {
			t.Error("an edit of a locked set did not wait")
		}
		l.Save(fleettest.Hosts("free", "1", "free-1"))
	})
	if compiles != 2 || err != nil {
		t.Errorf("got %d compiles and error %v, want 2", compiles, err)
	}
	l.Must(l.db.View(l.Ctx, func(tx state.Tx) error {
		locked, err := tx.Locked(l.Ctx, "")
		if len(locked) > 0 {
			t.Errorf("still locked: %v", locked)
		}
		return err
	}))
}

// The write outlasts the claim both while the playbook runs and while its result waits, and also PostgreSQL's patience with silence.
func testAClaimOutlastsALongWrite(t *testing.T, url string) {
	const claimTime, writeTime = 5 * time.Second, 13 * time.Second
	l := startLab(t, url, func(config *fleet.Config) { config.ClaimTime = claimTime })
	l.Save(fleettest.Hosts("web", "1", "web-1"))
	written := make(chan error, 1)
	l.During(func(context.Context, fleettest.Call) {
		l.During(nil)
		go func() {
			written <- l.db.Update(l.Ctx, func(state.Tx) error {
				time.Sleep(writeTime)
				return nil
			})
		}()
		time.Sleep(claimTime + time.Second)
		l.Must(l.db.View(l.Ctx, func(tx state.Tx) error {
			record, err := tx.Rollout(l.Ctx, fleettest.Key("web"), 1)
			if err == nil && !record.Claim.Held() {
				t.Error("other servers see the claim as lapsed")
			}
			return err
		}))
	})
	if phase, runs := l.RollOut("web").Phase, len(l.Calls()); phase != rollout.Succeeded || runs != 1 {
		t.Errorf("got %s after %d runs, want success after one", phase, runs)
	}
	l.Must(<-written)
}

func TestASharedChangeInPartsIsTheSameAsInOne(t *testing.T) {
	t.Parallel()
	own := strings.NewReplacer("@", "").Replace
	both := usesVars + ", " + usesNetwork
	before := own(varSet(1)+network("127.1.0")+set("a", both, "a1: {}, a2: {}", "sees: [d]")+set("b", both, "b1: {}", "triggers: {configChange: true}")+
		set("c", both, "c1: {}")+set("d", usesVars, "d1: {}")+set("e", both, "e1: {parent: z1}")+set("z", "", "z1: {}")) + fleettest.Pool("pool", "1", "old", 1, "")
	for _, edit := range []string{own(varSet(2) + set("a", both, "a1: {}, a3: {}", "sees: [d]")), own(network("127.2.0")), fleettest.Password("second")} {
		var results [2]struct {
			Plan     *fleet.Plan
			Machines []*state.Machine
		}
		for i, atOnce := range []int{1000, 1} {
			l := startLab(t, "", func(config *fleet.Config) { config.MachinesAtOnce = atOnce })
			l.Save(before, fleettest.Hosts("web", "1", "web-1"))
			l.RollOut("pool")
			preview, err := l.Plan(l.Ctx, fleettest.Edit(edit).WithOutlook())
			l.Must(err)
			stages := 0
			l.db.staging = func() { stages++ }
			results[i].Plan, err = l.ApplyReviewed(l.Ctx, fleettest.Edit(edit), preview.ID)
			if l.Must(err); (stages > 1) != (atOnce == 1) {
				t.Errorf("with %d machines at once, the edit was staged in %d parts", atOnce, stages)
			}
			l.wantSettled("a", "b", "c", "d", "e", "web", "pool")
			results[i].Machines = l.machines("a1", "a2", "a3", "b1", "c1", "d1", "e1")
		}
		// Each fleet has keys of its own.
		if diff := cmp.Diff(results[0], results[1], cmpopts.IgnoreFields(fleet.Plan{}, "ID", "Revisions"), cmpopts.EquateComparable(netip.Addr{})); diff != "" {
			t.Errorf("%s(-in one +in parts):\n%s", edit, diff)
		}
	}
}

func (l lab) machines(names ...string) (machines []*state.Machine) {
	l.Must(l.db.View(l.Ctx, func(tx state.Tx) (err error) {
		machines, err = tx.MachinesNamed(l.Ctx, document.DefaultEnvironment, names)
		return err
	}))
	return machines
}

func TestAChangeThatItsLastPartRefusesSavesNothing(t *testing.T) {
	t.Parallel()
	own := strings.NewReplacer("@", "").Replace
	l := startLab(t, "", func(config *fleet.Config) { config.MachinesAtOnce = 1 })
	l.Save(own(network("127.1.0") + set("a", usesNetwork, "a1: {}") + set("b", "", "b1: {networks: [{name: net, address: 127.1.0.50}]}")))
	before, stages := l.machines("a1", "b1"), 0
	l.db.staging = func() { stages++ }
	if _, err := l.Apply(l.Ctx, fleettest.Edit(own(network("127.2.0")))); !fault.Is(err, fault.Invalid) || stages != 1 {
		t.Fatalf("got error %v after %d parts, want a refusal after one", err, stages)
	}
	if diff := cmp.Diff(before, l.machines("a1", "b1"), cmpopts.EquateComparable(netip.Addr{})); diff != "" {
		t.Errorf("(-before +after):\n%s", diff)
	}
	l.wantSettled("a", "b")
}
