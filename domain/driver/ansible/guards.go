package ansible

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/rollout"
)

// The events that stay within the driver.
const (
	// eventRefused gives as Text why the guards have stopped Ansible.
	eventRefused rollout.EventType = "refused"
	// eventTag gives as Text a tag that a survey has found.
	eventTag rollout.EventType = "tag"
)

// orders tells rollcall_guards.py what to look for.
type orders struct {
	// Survey ends Ansible before its first play.
	Survey bool `json:"survey"`
	// Tags must exist, in this stage or among TagsElsewhere.
	Tags          []string `json:"tags"`
	TagsElsewhere []string `json:"tagsElsewhere"`
	// AnyTagWillDo lets a run pass that has at least one of Tags.
	AnyTagWillDo bool           `json:"anyTagWillDo"`
	Held         []rollout.Held `json:"held"`
	// These are as in the run. LogDiffs is for a dry run that people asked for.
	Check      bool `json:"check"`
	Effects    bool `json:"effects"`
	Restrained bool `json:"restrained"`
	LogDiffs   bool `json:"logDiffs"`
}

// addOrders returns the variable that leads to them.
func (s *stage) addOrders() string {
	given := s.orders
	given.Check, given.Effects, given.Restrained, given.LogDiffs = s.run.Check, s.run.Effects, s.run.Restrained, s.run.Check && !s.run.Rehearsal
	given.Held = slices.DeleteFunc(slices.Clone(s.run.Held), func(held rollout.Held) bool { return slices.Contains(s.run.Limit, held.Name) })
	encoded, _ := json.Marshal(given) // texts always encode
	return "ROLLCALL_ORDERS=" + s.add(s.path("guards", "orders.json"), string(encoded))
}

// demandOwnTags makes the stage check the tags of its playbooks, unless the run's replace them.
func (s *stage) demandOwnTags() {
	if len(s.run.Tags) == 0 {
		s.orders.Tags, s.orders.AnyTagWillDo = s.first.Options.Tags, !s.run.Exact
	}
}

// survey looks through the later stages, so that the guards refuse them before the first
// has touched a machine. That one then checks the run's tags, which any stage may have.
func (w *workspace) survey(ctx context.Context, first *stage, report func(rollout.Event)) error {
	later := w.stages()[1:] // in folders of their own
	if len(later) > 0 && !w.run.Survey {
		return nil
	}
	for _, stage := range later {
		if err := stage.prepare(ctx, report); err != nil {
			return err
		}
		stage.orders.Survey = true
		loaded := false
		_, err := stage.play(ctx, w.run.Limit, func(event rollout.Event) {
			if event.Type == eventTag {
				loaded = true
				first.orders.TagsElsewhere = append(first.orders.TagsElsewhere, event.Text)
			}
		})
		w.dismiss(stage.name)
		if err != nil || !loaded {
			return err // a stage that does not load says why in its turn
		}
	}
	first.orders.Tags = w.run.Tags
	return nil
}

// taskSeconds is the limit on a task as Ansible takes it, or 0.
func (w *workspace) taskSeconds() int { return int(min(w.run.TaskTimeout.Seconds(), math.MaxInt32)) }

// explainTimeout says where the limit that ended a task comes from.
func (w *workspace) explainTimeout(event rollout.Event) rollout.Event {
	if w.run.TaskTimeout == 0 || event.Status != rollout.StatusFailed && event.Status != rollout.StatusIgnored {
		return event
	}
	for _, wording := range []string{"expected time frame (%d)", "Timed out after %d second"} { // before 2.19, and since
		if strings.Contains(event.Text, fmt.Sprintf(wording, w.taskSeconds())) {
			event.Text += fmt.Sprintf("\nrollout.taskTimeout allows a task %s. Raise it, or give this task a timeout of its own.",
				document.Duration{Duration: w.run.TaskTimeout})
		}
	}
	return event
}
