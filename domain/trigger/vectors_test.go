package trigger_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/rollout"
	"rollcall/domain/trigger"
)

// The vectors speak of OpenShift. A config is a node set here, its containers and
// init containers are image variables, and a stream in another namespace is a
// stream of another name.
type vector struct {
	Name     string
	Config   config
	Previous *config
	Streams  map[string]stream
	Request  struct {
		Name            string
		Latest, Force   bool
		ExcludeTriggers []string
	}
	Faults struct {
		PreviousCorrupt, AdmissionDenied bool
		Conflicts                        int
	}
	Expect    result
	Corrected *result
}

type config struct {
	Paused, ConfigChangeTrigger     bool
	LatestVersion, TemplateRevision int
	ImageTriggers                   []imageTrigger
	Images, InitImages              map[string]string
}

type imageTrigger struct {
	From, LastTriggeredImage string
	Automatic                bool
	Containers               []string
}

type stream struct {
	Ref, Policy, LocalRepository, ImageID string
	LookupFails                           bool
}

func (s *stream) UnmarshalJSON(data []byte) error {
	type fields stream
	if data[0] == '{' {
		return json.Unmarshal(data, (*fields)(s))
	}
	return json.Unmarshal(data, &s.Ref)
}

type result struct {
	Outcome, Message      string
	Causes                []rollout.Cause
	Images                map[string]string
	LastTriggered         []string
	LatestVersion, Status int
}

var statuses = map[fault.Code]int{
	fault.Unresolved: 400, fault.Forbidden: 403, fault.NotFound: 404, fault.Conflict: 409, fault.Invalid: 422, fault.Internal: 500,
}

func TestVectors(t *testing.T) {
	t.Parallel()
	content, err := os.ReadFile("testdata/triggers.json")
	if err != nil {
		t.Fatal(err)
	}
	var vectors []vector
	if err := json.Unmarshal(content, &vectors); err != nil || len(vectors) != 73 {
		t.Fatalf("read %d vectors, want 73: %v", len(vectors), err)
	}
	for _, v := range vectors {
		t.Run(v.Name, func(t *testing.T) {
			t.Parallel()
			want := *cmp.Or(v.Corrected, &v.Expect)
			for i := range want.Causes {
				want.Causes[i].From = withoutNamespace(want.Causes[i].From)
			}
			if diff := gocmp.Diff(want, v.run(), cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

// run stands in for the store: it keeps what start is given, and nothing else.
func (v vector) run() result {
	set, conflicts := v.nodeSet(), v.Faults.Conflicts
	name := cmp.Or(v.Request.Name, set.Name)
	load := func() (trigger.NodeSet, error) {
		if name != set.Name {
			return trigger.NodeSet{}, fault.New(fault.NotFound, "no such node set")
		}
		return set, nil
	}
	start := func(decision trigger.Decision) error {
		if v.Faults.AdmissionDenied {
			return fault.New(fault.Forbidden, "denied")
		}
		if conflicts--; conflicts >= 0 {
			return fault.New(fault.Stale, "changed meanwhile")
		}
		set.Version, set.Images = decision.Version, decision.Images
		return nil
	}
	request := trigger.Request{Latest: v.Request.Latest, Force: v.Request.Force, Exclude: v.Request.ExcludeTriggers}
	decision, err := trigger.Instantiate(name, request, load, start)

	got := result{Outcome: "nothing", Images: trigger.Values(set.Written, set.Images), LatestVersion: set.Version}
	for _, written := range v.Config.ImageTriggers {
		got.LastTriggered = append(got.LastTriggered, written.LastTriggeredImage)
	}
	switch {
	case err != nil:
		got.Outcome, got.Status = "error", statuses[fault.CodeOf(err)]
	case decision.Starts():
		got.Outcome, got.Message, got.Causes = "rollout", decision.Message, decision.Causes
		for i, written := range v.Config.ImageTriggers {
			got.LastTriggered[i] = set.Images[written.Containers[0]].Last
		}
	}
	return got
}

func (v vector) nodeSet() trigger.NodeSet {
	set := trigger.NodeSet{
		Name:     "shop",
		Paused:   v.Config.Paused,
		Triggers: document.Triggers{ConfigChange: v.Config.ConfigChangeTrigger},
		Written:  v.Config.written(),
		Images:   v.Config.images(v.Previous),
		Digest:   v.Config.digest(),
		Version:  v.Config.LatestVersion,
		Previous: v.previous,
		Resolve:  v.resolve,
	}
	for _, written := range v.Config.ImageTriggers {
		set.Triggers.Images = append(set.Triggers.Images,
			document.ImageTrigger{From: withoutNamespace(written.From), To: written.Containers, Automatic: written.Automatic})
	}
	return set
}

func (v vector) previous() (*trigger.Snapshot, error) {
	var snapshot *trigger.Snapshot
	if v.Faults.PreviousCorrupt {
		return nil, errors.New("undecodable")
	}
	if v.Previous != nil {
		snapshot = &trigger.Snapshot{Digest: v.Previous.digest(), Images: v.Previous.images(nil)}
	}
	return snapshot, nil
}

func (v vector) resolve(from string) (string, error) {
	for name, tag := range v.Streams {
		switch {
		case withoutNamespace(name) != from:
		case tag.LookupFails:
			return "", errors.New("the lookup failed")
		case tag.Policy == "Local":
			return trigger.Mirrored(tag.Ref, tag.ImageID, tag.LocalRepository), nil
		default:
			return tag.Ref, nil
		}
	}
	return "", nil
}

func (c config) written() map[string]string {
	written := maps.Clone(c.Images)
	maps.Copy(written, c.InitImages)
	return written
}

func (c config) digest() string {
	written, _ := json.Marshal(c.written())
	return strconv.Itoa(c.TemplateRevision) + string(written)
}

// images gives each last applied image the tag that it came from. OpenShift does
// not record that, but the previous rollout shows it for a repointed trigger.
func (c config) images(previous *config) inventory.Images {
	images := inventory.Images{}
	for _, current := range c.ImageTriggers {
		image := inventory.Image{From: withoutNamespace(current.From), Last: current.LastTriggeredImage}
		if previous != nil {
			if i := slices.IndexFunc(previous.ImageTriggers, func(earlier imageTrigger) bool {
				return slices.Equal(earlier.Containers, current.Containers) && earlier.LastTriggeredImage == image.Last
			}); i >= 0 {
				image.From = withoutNamespace(previous.ImageTriggers[i].From)
			}
		}
		for _, container := range current.Containers {
			images[container] = image
		}
	}
	return images
}

func withoutNamespace(from string) string {
	return strings.ReplaceAll(strings.TrimPrefix(from, "home/"), "/", ".")
}
