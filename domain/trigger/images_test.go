package trigger_test

import (
	"testing"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/trigger"
)

// history plays a node set's life, saving what a store would.
type history struct {
	*testing.T
	set      trigger.NodeSet
	tag      string
	edits    string
	rollouts []trigger.Snapshot
}

func newHistory(t *testing.T, written string) *history {
	t.Helper()
	h := &history{T: t}
	h.set = trigger.NodeSet{
		Triggers: document.Triggers{ConfigChange: true, Images: []document.ImageTrigger{{From: "app:stable", To: []string{"image"}, Automatic: true}}},
		Written:  map[string]string{"image": written},
		Previous: func() (*trigger.Snapshot, error) { return &h.rollouts[len(h.rollouts)-1], nil },
		Resolve:  func(string) (string, error) { return h.tag, nil },
	}
	return h
}

func (h *history) snapshot() trigger.Snapshot {
	return trigger.Snapshot{Digest: h.edits + h.image(), Images: h.set.Images}
}

func (h *history) image() string { return trigger.Values(h.set.Written, h.set.Images)["image"] }

func (h *history) edit(written string) {
	h.set.Written["image"] = written
	h.set.Images = trigger.Settle(h.set.Images, h.set.Written)
}

// expect judges the triggers. The wanted outcome is a message and an image, or "".
func (h *history) expect(want string) {
	h.Helper()
	h.set.Version, h.set.Digest = len(h.rollouts), h.snapshot().Digest
	decision, err := trigger.Decide(h.set, trigger.Request{Latest: true})
	got := ""
	if decision.Starts() {
		h.set.Images = decision.Images
		h.rollouts = append(h.rollouts, h.snapshot())
		got = decision.Message + " " + h.image()
	}
	if got != want || err != nil {
		h.Fatalf("got %q and %v, want %q", got, err, want)
	}
}

func TestEditedImageWinsUntilTheTagMoves(t *testing.T) {
	t.Parallel()
	h := newHistory(t, "first")
	h.tag = "v1"
	h.expect("image change v1")
	h.edit("hotfix")
	h.expect("config change hotfix")
	h.edit("first")
	h.expect("config change first")
	h.tag = "v2"
	h.expect("image change v2")
	h.edit("")
	h.expect("")
}

func TestRolledBackImageStaysAway(t *testing.T) {
	t.Parallel()
	h := newHistory(t, "")
	h.tag = "good"
	h.expect("image change good")
	h.tag = "bad"
	h.expect("image change bad")

	h.set.Images, h.set.Suspended = trigger.RollBack(h.set.Images, h.set.Written, map[string]string{"image": "good"}), true
	h.rollouts = append(h.rollouts, h.snapshot())
	h.edits = "unrelated"
	h.expect("")
	h.set.Suspended = false
	h.expect("config change good")
	h.tag = "fixed"
	h.expect("image change fixed")
}

func TestLookupsBackOff(t *testing.T) {
	t.Parallel()
	for failures, want := range map[int]time.Duration{0: time.Minute, 1: time.Minute, 2: 2 * time.Minute, 4: 8 * time.Minute, 1000: 30 * time.Minute} {
		if got := trigger.NextLookup(time.Minute, failures); got != want {
			t.Errorf("after %d failures the wait is %s, want %s", failures, got, want)
		}
	}
}

func TestMirrored(t *testing.T) {
	t.Parallel()
	for ref, want := range map[string]string{
		"registry.test:5000/app:1.4":       "mirror.test/app:1.4",
		"registry.test/app:1.4@sha256:abc": "mirror.test/app@sha256:abc",
		"registry.test:5000/app":           "registry.test:5000/app",
	} {
		if got := trigger.Mirrored(ref, trigger.ImageID(ref), "mirror.test/app"); got != want {
			t.Errorf("%s is mirrored at %s, want %s", ref, got, want)
		}
	}
}
