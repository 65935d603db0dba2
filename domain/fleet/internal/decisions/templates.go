package decisions

import (
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/inputs"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

// Needs returns the role that acting takes. A runner passes nothing but a template's parameters and a limit, and may wait its turn.
func (i Intent) Needs() access.Role {
	job := i.Job
	if i.Kind != rollout.KindJob || job == nil || job.Template == "" || i.Commit != "" || i.NoFetch {
		return access.Operator
	}
	if job.Playbook != "" || len(job.Tags) > 0 || len(job.ExtraVars) > 0 || job.Check || job.Probe {
		return access.Operator
	}
	return access.Runner
}

// filledIn is a job template with the values for one run.
type filledIn struct {
	*document.JobTemplate
	// passwords are encrypted.
	passwords []byte
	// byRunner says that whoever asks may only run templates.
	byRunner bool
}

func (o Order) byRunner() bool { return o.template != nil && o.template.byRunner }

// fillIn returns an order for the playbook of its job's template, with every parameter checked.
func (c *Core) fillIn(ctx context.Context, tx state.Tx, set document.Key, o Order) (Order, error) {
	template, err := c.TemplateOf(ctx, tx, set, o.Job.Template)
	if err != nil {
		return o, err
	}
	var report fault.Report
	shown, passwords := template.Fill(o.Job.Parameters, source.TopOf(fieldsOnly{}).Field("parameters"), &report)
	o.Job = &rollout.Job{Template: o.Job.Template, Playbook: template.Playbook, Parameters: shown, Check: o.Job.Check}
	o.template = &filledIn{JobTemplate: template, byRunner: permit.MayChange(ctx, set) != nil}
	if len(passwords) > 0 {
		o.template.passwords = c.config.Keys.Seal(state.PasswordsLabel(set), value.Mapping(passwords).AppendJSON(nil))
	}
	return o, report.Err()
}

// fieldsOnly is the origin of values that come in no text.
type fieldsOnly struct{}

func (fieldsOnly) Position(path source.Path) fault.Position {
	return fault.Position{Field: path.String()}
}

// TemplateOf returns a job template, if a node set lists it.
func (c *Core) TemplateOf(ctx context.Context, tx state.Tx, set document.Key, name string) (*document.JobTemplate, error) {
	references, err := tx.References(ctx, set)
	if err != nil {
		return nil, err
	}
	var listed []string
	for key := range references {
		if key.Kind == document.KindJobTemplate {
			listed = append(listed, key.Name)
		}
	}
	if !slices.Contains(listed, name) {
		slices.Sort(listed)
		return nil, fault.New(fault.Invalid, "%.80q is not among the jobTemplates of %s; %s", name, set, fault.Suggest(name, listed))
	}
	stored, err := c.library.Current(ctx, tx, document.KindJobTemplate.Key("", name))
	if err != nil {
		return nil, err
	}
	return stored.Document.Spec.(*document.JobTemplate), nil
}

// checkTemplate refuses a run on more machines than its template allows, and one that would run on none.
func (d *decider) checkTemplate() error {
	template := d.order.template
	if template == nil {
		return nil
	}
	total := len(d.machines) - len(d.retiring())
	switch running, most := d.record.Count(rollout.StatePending), template.MostMachines(total); {
	case running > most:
		return fault.New(fault.Invalid, "Template %s takes at most %s at a time, and this would run on %d; choose fewer with a limit.",
			d.order.Job.Template, english.Plural(most, "machine", ""), running)
	case running == 0 && len(d.record.Machines) > 0 && template.byRunner:
		skipped := d.record.Machines[0]
		return fault.New(fault.Conflict, "This would run on no machine. %s: %s", skipped.Name, skipped.Message)
	}
	return nil
}

func hasPlaybook(compiled *revision.Revision, name string) bool {
	return slices.ContainsFunc(revisions.PlaybooksOf(compiled, nil), func(playbook revision.Playbook) bool { return playbook.Name == name })
}

// refuseIfEdited is for a playbook that the live revision lacks. A runner gets it only as it was first written, and in no other's
// place. So a new template works at once, and no edit reaches a runner before a rollout.
func refuseIfEdited(ctx context.Context, tx state.Tx, st *standing, live *revision.Revision, name string) error {
	key := document.KindPlaybook.Key("", name)
	named, err := tx.References(ctx, key)
	if err != nil {
		return err
	}
	versions, err := inputs.Read(ctx, tx, st.triggers.Inputs)
	if err != nil {
		return err
	}
	isEdited := func(input document.Key) bool {
		_, isNamed := named[input]
		return (input == key || isNamed) && (versions[input].Number > 1 || versions[input].Commit != "")
	}
	isReplaced := func(had revision.Playbook) bool { return !hasPlaybook(st.saved, had.Name) }
	if slices.ContainsFunc(versions.Keys(), isEdited) || slices.ContainsFunc(live.TemplatePlaybooks, isReplaced) {
		return fault.New(fault.Conflict,
			"Playbook %s is not live on %s yet; ask an operator to roll the node set out, which need not run any machine.", name, st.set)
	}
	return nil
}

// explainLivePlaybook says if a runner's playbook is other than the saved one, or has been part of no rollout.
func (c *cargo) explainLivePlaybook(saved *revision.Revision) string {
	runs := c.frozen.Playbook
	isIt := func(playbook revision.Playbook) bool { return playbook.Name == runs.Name }
	newest := revisions.PlaybooksOf(saved, runs)
	switch {
	case !hasPlaybook(c.revision, runs.Name):
		return fmt.Sprintf(" Playbook %s has been part of no rollout yet, and runs as it is saved.", runs.Name)
	case newest[slices.IndexFunc(newest, isIt)].Digest != runs.Digest:
		return fmt.Sprintf(" Playbook %s has been edited, which takes effect with the next rollout.", runs.Name)
	}
	return ""
}

// Runnable is a job template on a node set that lists it.
type Runnable struct {
	Environment string `json:"environment"`
	NodeSet     string `json:"nodeSet"`
	Template    string `json:"template"`
	document.JobTemplate
}

// Set returns the key of the node set.
func (r Runnable) Set() document.Key { return document.KindNodeSet.Key(r.Environment, r.NodeSet) }

// Runnables returns what the actor may run in any environment, by template and node set.
func (s *Service) Runnables(ctx context.Context) ([]Runnable, error) {
	return permit.View(ctx, s.config.Store, "list job templates to run", permit.Anywhere, func(tx state.Tx) (runnables []Runnable, _ error) {
		templates, err := s.library.AllOf(ctx, tx, document.KindJobTemplate, "")
		for _, doc := range templates.Sorted(document.KindJobTemplate) {
			sets, err := tx.Referrers(ctx, doc.Key())
			if err != nil {
				return nil, err
			}
			for _, set := range sets {
				if access.ActorOf(ctx).Can(access.Runner, set.Key) {
					runnables = append(runnables, Runnable{set.Environment, set.Name, doc.Metadata.Name, *doc.Spec.(*document.JobTemplate)})
				}
			}
		}
		return runnables, err
	})
}

// Template returns a job template that a node set lists.
func (s *Service) Template(ctx context.Context, set document.Key, name string) (*document.JobTemplate, error) {
	return permit.View(ctx, s.config.Store, "read a job template", set, func(tx state.Tx) (*document.JobTemplate, error) {
		return s.core().TemplateOf(ctx, tx, set, name)
	})
}
