package mcm_test

import (
	"errors"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.yaml.in/yaml/v3"

	"rollcall/domain/dialect/mcm"
	"rollcall/domain/fault"
	"rollcall/domain/source"
)

type scenario struct {
	Name      string
	CloudType *string `yaml:"cloudType"`
	Groups    map[string]struct{ Type, Checksum string }
	Live      map[string]marks `yaml:"deployments"`
	Record    map[string]marks
	Steps     []step
	Rolls     []string
}

type marks struct{ Group, Checksum string }

type step struct {
	Do, Error     string
	InjectFailure bool `yaml:"injectFailure"`
	Creates       []string
	Record        map[string]marks
	Annotations   map[string]string
}

// world is a cluster, and the record that is kept of it.
type world struct {
	scenario
	record  mcm.Record
	classes map[string]string
}

func (w *world) cloudGroups() map[string]bool {
	groups := map[string]bool{}
	for name, group := range w.Groups {
		groups[name] = group.Type == "CloudEphemeral"
	}
	return groups
}

// fresh has no checksum for a class of an unknown cloud.
func (w *world) fresh(entry mcm.Entry) string {
	if w.CloudType != nil && *w.CloudType == "" {
		return ""
	}
	return w.Groups[entry.NodeGroup].Checksum
}

func (w *world) collect() error {
	var live []mcm.Live
	for name, marks := range w.Live {
		live = append(live, mcm.Live{Name: name, Group: marks.Group, Checksum: marks.Checksum, At: source.TopOf(nowhere{})})
	}
	var report fault.Report
	w.record.Collect(live, w.cloudGroups(), &report)
	return report.Err()
}

type nowhere struct{}

func (nowhere) Position(source.Path) fault.Position { return fault.Position{} }

func (w *world) apply(step step) error {
	if step.InjectFailure {
		return errors.New("the cluster refused")
	}
	for _, name := range step.Creates {
		w.Live[name] = marks{Group: name[:len(name)-len("-a")]}
	}
	for name, live := range w.Live {
		w.classes[live.Group] = w.Groups[live.Group].Checksum
		w.Live[name] = marks{live.Group, w.record.Keep(name, w.classes[live.Group])}
	}
	return nil
}

func (w *world) assign() error {
	if err := w.record.Assign(w.cloudGroups(), w.fresh); err != nil {
		return err
	}
	for name, live := range w.Live {
		w.Live[name] = marks{live.Group, w.record.Keep(name, live.Checksum)}
	}
	return nil
}

func (w *world) take(t *testing.T, step step) {
	var err error
	switch step.Do {
	case "collect":
		err = w.collect()
	case "apply":
		err = w.apply(step)
	case "assign":
		err = w.assign()
	case "restart":
		clear(w.record)
	default:
		t.Fatalf("unknown step %s", step.Do)
	}
	if (err != nil) != (step.Error != "") {
		t.Fatalf("%s: got the error %v, want %q", step.Do, err, step.Error)
	}
	if step.Record != nil {
		w.Record = step.Record
	}
	if diff := cmp.Diff(recordOf(w.Record), w.record); diff != "" {
		t.Errorf("the record after %s (-want +got):\n%s", step.Do, diff)
	}
	for name, want := range step.Annotations {
		if got := w.Live[name].Checksum; got != want {
			t.Errorf("after %s, %s has the checksum %q, want %q", step.Do, name, got, want)
		}
	}
}

func recordOf(written map[string]marks) mcm.Record {
	record := mcm.Record{}
	for name, marks := range written {
		record[name] = mcm.Entry{Name: name, NodeGroup: marks.Group, Checksum: marks.Checksum}
	}
	return record
}

func TestChecksumScenarios(t *testing.T) {
	t.Parallel()
	content, err := os.ReadFile("testdata/checksum-scenarios.yaml")
	var file struct{ Scenarios []scenario }
	if err = errors.Join(err, yaml.Unmarshal(content, &file)); err != nil || len(file.Scenarios) == 0 {
		t.Fatalf("found no scenarios: %v", err)
	}
	for _, scenario := range file.Scenarios {
		t.Run(scenario.Name, func(t *testing.T) {
			t.Parallel()
			before := maps.Clone(scenario.Live)
			w := &world{scenario: scenario, record: recordOf(scenario.Record), classes: map[string]string{}}
			var rolled []string
			for _, step := range scenario.Steps {
				w.take(t, step)
				for _, name := range slices.Sorted(maps.Keys(before)) {
					if live := w.Live[name]; live != before[name] && !slices.Contains(rolled, name) {
						if rolled = append(rolled, name); step.Do != "assign" || w.classes[live.Group] != live.Checksum {
							t.Errorf("%s rolled %s before its class was in place", step.Do, name)
						}
					}
				}
			}
			if diff := cmp.Diff(scenario.Rolls, rolled, cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("rolled (-want +got):\n%s", diff)
			}
		})
	}
}
