package fleettest

import (
	"reflect"
	"strings"
	"testing"
	"testing/synctest"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/rollout"
)

// Web is the name of the node set that the shorthands act on.
const Web = "web"

// Run runs a test, beside others, with a fleet of its own in which pauses take no time.
func Run(t *testing.T, test func(f *Fleet)) {
	t.Helper()
	t.Parallel()
	if _, err := migrated(); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) { test(Start(t)) })
}

// Equal fails the test unless the two are.
func Equal[T any](f *Fleet, what string, got, want T) {
	f.T.Helper()
	if !reflect.DeepEqual(got, want) {
		f.T.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

// Says fails the test unless a text has every part.
func (f *Fleet) Says(text string, parts ...string) {
	f.T.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			f.T.Errorf("%q does not say %q", text, part)
		}
	}
}

// Refused stops the test unless there is a fault of a code, and expects its message to have every part.
func (f *Fleet) Refused(err error, code fault.Code, parts ...string) {
	f.T.Helper()
	if !fault.Is(err, code) {
		f.T.Fatalf("got the error %v, want a refusal with code %d", err, code)
	}
	f.Says(err.Error(), parts...)
}

// Have expects the releases on h1, h2 and so on.
func (f *Fleet) Have(releases ...string) {
	f.T.Helper()
	Equal(f, "the hosts' releases", f.Releases([]string{"h1", "h2", "h3", "h4"}[:len(releases)]...), releases)
}

// Ship saves Web with the hosts h1 and h2 at each release in turn, and rolls it out.
func (f *Fleet) Ship(releases ...string) {
	f.T.Helper()
	for _, release := range releases {
		f.Save(Hosts(Web, release, "h1 h2"))
		Equal(f, "the rollout of "+release, f.RollOut(Web).Phase, rollout.Succeeded)
	}
}

// Build saves Web as a Pool of the release one and the old image, and rolls it out.
func (f *Fleet) Build(replicas int, disks document.DiskPolicy, more ...string) {
	f.T.Helper()
	f.Save(Pool(Web, "one", "old", replicas, disks, more...))
	Equal(f, "the build", f.RollOut(Web).Phase, rollout.Succeeded)
}

// Abandon cancels a rollout, and returns it.
func (f *Fleet) Abandon(r *rollout.Rollout) *rollout.Rollout {
	f.T.Helper()
	cancelled, err := f.Cancel(f.Ctx, r.Key(), r.Version)
	f.Must(err)
	return cancelled
}

// Decided returns what an action on Web would do.
func (f *Fleet) Decided(intent fleet.Intent) *fleet.Decision {
	f.T.Helper()
	decision, err := f.Decide(f.Ctx, Key(Web), intent)
	f.Must(err)
	return decision
}

// Begin starts an action on Web as it is decided, and does not advance it.
func (f *Fleet) Begin(intent fleet.Intent) *rollout.Rollout {
	f.T.Helper()
	intent.Decision = f.Decided(intent).ID
	started, err := f.Act(f.Ctx, Key(Web), intent)
	f.Must(err)
	return started
}

// Do is Begin and Finish.
func (f *Fleet) Do(intent fleet.Intent) *rollout.Rollout {
	f.T.Helper()
	return f.Finish(f.Begin(intent), nil)
}

// The intents that need nothing more.
var (
	RollOut  = fleet.Intent{Kind: rollout.KindRollout}
	RollBack = fleet.Intent{Kind: rollout.KindRollback}
	Correct  = fleet.Intent{Kind: rollout.KindCorrection}
	DryRun   = fleet.Intent{Kind: rollout.KindJob, Job: &rollout.Job{Check: true}}
	RunSite  = fleet.Intent{Kind: rollout.KindJob, Job: &rollout.Job{Playbook: Site}}
)

// ScaleTo returns the intent to scale.
func ScaleTo(replicas int) fleet.Intent {
	return fleet.Intent{Kind: rollout.KindScale, Replicas: &replicas}
}

// Fates returns plans as "action name", with "skip" as the action of one that is skipped.
func Fates(plans []fleet.MachinePlan) (fates []string) {
	for _, plan := range plans {
		action := string(plan.Action)
		if plan.Skipped != "" {
			action = "skip"
		}
		fates = append(fates, action+" "+plan.Name)
	}
	return fates
}
