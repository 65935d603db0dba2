package trigger_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/inventory"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
	"rollcall/domain/secret"
	"rollcall/domain/source"
	"rollcall/domain/trigger"
	"rollcall/store"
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
	ErrorKind             string
	Causes                []rollout.Cause
	Images                map[string]string
	LastTriggered         []string
	LatestVersion, Status int
}

var statuses = map[fault.Code]int{
	fault.Unresolved: 400, fault.Forbidden: 403, fault.NotFound: 404, fault.Conflict: 409, fault.Invalid: 422, fault.Internal: 500,
}

// The store's failures, which a decision must hand on as they are.
var (
	errLookup  = errors.New("the lookup failed")
	errCorrupt = errors.New("undecodable")
)

// refusals tell apart, by the product's own words, the kinds of error that share a status.
var refusals = map[string]string{
	"config-missing":     "There is no NodeSet",
	"invalid-name":       "cannot be the name of a node set",
	"paused":             "is paused",
	"unresolved":         "has no image from",
	"container-conflict": "a variable follows one tag",
	"unknown-container":  "is not an image variable",
	"previous-missing":   "nothing to compare with",
	"denied":             "operator",
	"conflict":           "kept changing",
}

func kindOf(err error) string {
	switch {
	case errors.Is(err, errLookup):
		return "stream-lookup"
	case errors.Is(err, errCorrupt):
		return "previous-corrupt"
	}
	for kind, words := range refusals {
		if strings.Contains(err.Error(), words) {
			return kind
		}
	}
	return err.Error()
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
			if diff := gocmp.Diff(want, v.run(t), cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

// run stands in for the store: it keeps what start is given, and nothing else.
func (v vector) run(t *testing.T) result {
	set, conflicts := v.nodeSet(), v.Faults.Conflicts
	name := cmp.Or(v.Request.Name, set.Name)
	load := func() (trigger.NodeSet, error) { return set, nil }
	start := func(decision trigger.Decision) error {
		if conflicts--; conflicts >= 0 {
			return fault.New(fault.Stale, "changed meanwhile")
		}
		set.Version, set.Images = decision.Version, decision.Images
		return nil
	}
	request := trigger.Request{Latest: v.Request.Latest, Force: v.Request.Force, Exclude: v.Request.ExcludeTriggers}
	var decision trigger.Decision
	var err error
	if name != set.Name || v.Faults.AdmissionDenied {
		set.Version, err = v.askService(t, name)
	} else {
		decision, err = trigger.Instantiate(name, request, load, start)
	}

	got := result{Outcome: "nothing", Images: trigger.Values(set.Written, set.Images), LatestVersion: set.Version}
	for _, written := range v.Config.ImageTriggers {
		got.LastTriggered = append(got.LastTriggered, written.LastTriggeredImage)
	}
	switch {
	case err != nil:
		got.Outcome, got.Status, got.ErrorKind = "error", statuses[fault.CodeOf(err)], kindOf(err)
	case decision.Starts():
		got.Outcome, got.Message, got.Causes = "rollout", decision.Message, decision.Causes
		for i, written := range v.Config.ImageTriggers {
			got.LastTriggered[i] = set.Images[written.Containers[0]].Last
		}
	}
	return got
}

// askService is for the vectors about names and rights, where a stand-in would only repeat the expected
// error. The denied request is forced, so that only the refusal keeps it from starting a rollout.
func (v vector) askService(t *testing.T, name string) (version int, refusal error) {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	db, err := store.Open(t.Context(), store.Location{Folder: t.TempDir()}, slog.New(slog.DiscardHandler))
	check(err)
	defer db.Close()
	master := secret.NewMasterKey()
	keys, err := master.Unwrap(master.NewRoot())
	check(err)
	service, shop := fleet.New(fleet.Config{Store: db, Keys: keys}), document.KindNodeSet.Key("", "shop")
	admin := access.WithActor(t.Context(), access.Actor{Name: "admin", Role: access.Admin})
	_, err = service.Apply(admin, fleet.Put(shop, source.File{Content: []byte(documenttest.YAML(shop.Kind, shop.Name, "nodes: {a: {}}"))}))
	check(err)
	caller := admin
	if v.Faults.AdmissionDenied {
		caller = access.WithActor(t.Context(), access.Actor{Name: "viewer", Role: access.Viewer})
	}
	_, refusal = service.Instantiate(caller, document.KindNodeSet.Key("", name), fleet.Request{Force: v.Faults.AdmissionDenied})
	started, err := service.RolloutSummaries(admin, shop, paging.Request{})
	check(err)
	return v.Config.LatestVersion + started.Total, refusal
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
		return nil, errCorrupt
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
			return "", errLookup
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
