package document

import (
	"maps"
	"slices"
	"strings"
	"time"

	"rollcall/domain/calendar"
	"rollcall/domain/fault"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

// PoolImage is the target through which an image trigger sets a pool's VM template.
const PoolImage = "pool.image"

// Automation is what a node set does without being asked.
type Automation struct {
	// Paused blocks new rollouts. Edits gather, and are judged together when it is lifted.
	Paused    bool       `json:"paused,omitempty"`
	Schedules []Schedule `json:"schedules,omitempty"`
	Triggers  Triggers   `json:"triggers,omitzero"`
	Promotion *Promotion `json:"promotion,omitempty"`
}

// Triggers say which changes start a rollout.
type Triggers struct {
	ConfigChange bool           `json:"configChange,omitempty"`
	Images       []ImageTrigger `json:"images,omitempty"`
}

// ImageTrigger writes the image that a tag points at to image variables.
type ImageTrigger struct {
	// From is STREAM:TAG.
	From string `json:"from"`
	// To names entries of template.images, or is PoolImage.
	To []string `json:"to"`
	// Automatic starts a rollout when the tag moves. Without it, the image waits for one started by hand.
	Automatic bool `json:"automatic,omitempty"`
}

// Source returns the two parts of From.
func (t ImageTrigger) Source() (stream, tag string) {
	stream, tag, _ = strings.Cut(t.From, ":")
	return stream, tag
}

// Schedule is a job that repeats: a playbook, a search for drift, or a reachability probe.
type Schedule struct {
	Cron     calendar.Cron `json:"cron"`
	TimeZone calendar.Zone `json:"timeZone,omitempty"`
	// Playbook may be left out with Check, which then runs those of the node set.
	Playbook  string    `json:"playbook,omitempty"`
	Check     bool      `json:"check,omitempty"`
	Tags      []string  `json:"tags,omitempty"`
	ExtraVars value.Map `json:"extraVars,omitempty"`
	// Probe runs no playbook, and only finds out which machines answer.
	Probe bool `json:"probe,omitempty"`
	// Template stands in place of Playbook.
	Template   string    `json:"template,omitempty"`
	Parameters value.Map `json:"parameters,omitempty"`
	// Limit takes Ansible's patterns.
	Limit []string `json:"limit,omitempty"`
}

// Next returns the first run after a moment.
func (s Schedule) Next(after time.Time) time.Time { return s.Cron.Next(after, s.TimeZone) }

func (s *NodeSet) validateAutomation(at source.Place, report *fault.Report) {
	for i := range s.Schedules {
		s.Schedules[i].validate(at.Field("schedules").Index(i), report)
	}
	s.validateTemplates(at, report)
	s.Promotion.validate(at.Field("promotion"), report)
	s.Triggers.Check(slices.Sorted(maps.Keys(s.ImageTargets())), at.Field("triggers"), report)
}

// ImageTargets returns what image triggers can write to, each with the value that the document gives it.
func (s *NodeSet) ImageTargets() map[string]string {
	targets := map[string]string{}
	for _, image := range s.Template.Images {
		targets[image.Name] = ""
		if image.Value.Kind() == value.KindString {
			targets[image.Name] = image.Value.Text()
		}
	}
	if s.Pool != nil {
		targets[PoolImage] = s.Pool.Image.String()
	}
	return targets
}

// Check reports the image triggers that are malformed, that name something other
// than the given targets, or that share one.
func (t *Triggers) Check(targets []string, at source.Place, report *fault.Report) {
	writers := map[string]string{}
	for i, trigger := range t.Images {
		at := at.Field("images").Index(i)
		if stream, tag := trigger.Source(); checkSimpleName(stream) != nil || CheckTagName(tag) != nil {
			report.Errorf(at.Field("from"), `%.80q is not a tag of an ImageStream; write STREAM:TAG, such as "app:stable"`, trigger.From)
		}
		if len(trigger.To) == 0 {
			report.Errorf(at.Field("to"), "the trigger names no image variable; list entries of template.images, or %s", PoolImage)
		}
		for j, target := range trigger.To {
			at := at.Field("to").Index(j)
			switch writer, written := writers[target]; {
			case target == PoolImage && !slices.Contains(targets, target):
				report.Errorf(at, "this node set has no pool; name an entry of template.images instead")
			case len(targets) == 0:
				report.Errorf(at, `%.80q is not an image variable; add it to template.images, with "" as its value`, target)
			case !slices.Contains(targets, target):
				report.Errorf(at, "%.80q is not an image variable of template.images; %s", target, fault.Suggest(target, targets))
			case written:
				report.Errorf(at, "%s is set from %s already; a variable follows one tag", target, writer)
			}
			writers[target] = trigger.From
		}
	}
}

func (s *Schedule) validate(at source.Place, report *fault.Report) {
	if s.Cron == "" {
		report.Errorf(at.Field("cron"), `a schedule is required, such as "0 3 * * Sun"`)
	}
	switch {
	case s.Probe && (s.Playbook != "" || s.Check || len(s.Tags) > 0 || len(s.ExtraVars) > 0):
		report.Errorf(at.Field("probe"), "a probe runs no playbook; give it a schedule of its own, with only cron and timeZone")
	case s.Playbook != "":
		checkName(s.Playbook, checkSimpleName, at.Field("playbook"), report)
	case !s.Probe && !s.Check && s.Template == "":
		report.Errorf(at.Field("playbook"), "name a playbook or a template, or set check to look for drift, or probe to see which machines answer")
	}
	for i, tag := range s.Tags {
		if strings.TrimSpace(tag) == "" || strings.Contains(tag, ",") {
			report.Errorf(at.Field("tags").Index(i), "a tag is one word; list each by itself")
		}
	}
	checkVars(s.ExtraVars, at.Field("extraVars"), report)
}
