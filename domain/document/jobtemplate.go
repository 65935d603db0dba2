package document

import (
	"slices"
	"strings"

	"rollcall/domain/fault"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

// JobTemplate is a playbook that people run by filling in a form.
type JobTemplate struct {
	Description string      `json:"description,omitempty"`
	Playbook    string      `json:"playbook"`
	Parameters  []Parameter `json:"parameters,omitempty"`
	// Approval is none, which leaves it to the node set, or required.
	Approval string `json:"approval,omitempty"`
	// MaxMachines is how many of a node set's machines one run may take. Without it, all.
	MaxMachines *Amount `json:"maxMachines,omitempty"`
}

// References returns the playbook.
func (t *JobTemplate) References(Key) References {
	if t.Playbook == "" {
		return References{}
	}
	return References{KindPlaybook.Key("", t.Playbook): true}
}

// NeedsApproval reports whether each run waits for a second person.
func (t *JobTemplate) NeedsApproval() bool { return (&Guards{Approval: t.Approval}).NeedsApproval() }

// MostMachines returns how many machines one run may take of a node set that has a total.
func (t *JobTemplate) MostMachines(total int) int {
	if t.MaxMachines == nil {
		return total
	}
	return max(t.MaxMachines.Of(total), 1)
}

// Fill checks the values that are given for a run, and adds the defaults. An empty value counts as left out.
// Passwords come apart, and stand as Mask among the others.
func (t *JobTemplate) Fill(given value.Map, at source.Place, report *fault.Report) (shown, passwords value.Map) {
	names := make([]string, len(t.Parameters))
	for i, parameter := range t.Parameters {
		names[i] = parameter.Name
	}
	for _, member := range given {
		if !slices.Contains(names, member.Name) {
			report.Errorf(at.Field(member.Name), "the template has no such parameter; %s", fault.Suggest(member.Name, names))
		}
	}
	for _, parameter := range t.Parameters {
		written, _ := given.Get(parameter.Name)
		filled, err := parameter.fill(written)
		switch {
		case err != nil:
			report.Errorf(at.Field(parameter.Name), "%v", err)
		case filled.Kind() == value.KindNull:
		case parameter.Is(PasswordParameter):
			shown.Add(parameter.Name, value.String(Mask))
			passwords.Add(parameter.Name, filled)
		default:
			shown.Add(parameter.Name, filled)
		}
	}
	return shown, passwords
}

func (t *JobTemplate) validate(at source.Place, report *fault.Report) {
	checkName(t.Playbook, checkSimpleName, at.Field("playbook"), report)
	(&Guards{Approval: t.Approval}).validate(at, report)
	if t.MaxMachines != nil && t.MaxMachines.Number == 0 {
		report.Errorf(at.Field("maxMachines"), "a run needs at least one machine; leave this field out to allow all")
	}
	if len(t.Parameters) > mostParameters {
		report.Errorf(at.Field("parameters"), "a template takes at most %d parameters; put the others in a VarSet", mostParameters)
		return
	}
	seen := map[string]bool{}
	for i, parameter := range t.Parameters {
		at := at.Field("parameters").Index(i)
		if seen[parameter.Name] {
			report.Errorf(at.Field("name"), "%q is listed twice; remove one", parameter.Name)
		}
		seen[parameter.Name] = true
		parameter.validate(at, report)
	}
}

// validateTemplates sees that a schedule runs only a template that the node set allows.
func (s *NodeSet) validateTemplates(at source.Place, report *fault.Report) {
	checkNames(s.JobTemplates, checkSimpleName, at.Field("jobTemplates"), report)
	for i, schedule := range s.Schedules {
		at := at.Field("schedules").Index(i)
		switch {
		case schedule.Template == "" && len(schedule.Parameters) > 0:
			report.Errorf(at.Field("parameters"), "only a template has parameters; name one, or use extraVars")
		case schedule.Template == "":
		case schedule.Playbook != "" || schedule.Probe || len(schedule.Tags) > 0 || len(schedule.ExtraVars) > 0:
			report.Errorf(at.Field("template"), "a template says what runs; leave out playbook, probe, tags and extraVars")
		case !slices.Contains(s.JobTemplates, schedule.Template):
			report.Errorf(at.Field("template"), "%.80q is not among the node set's jobTemplates; add it there", schedule.Template)
		}
		if slices.ContainsFunc(schedule.Limit, func(pattern string) bool { return strings.TrimSpace(pattern) == "" }) {
			report.Errorf(at.Field("limit"), "a pattern cannot be empty; remove it")
		}
	}
}
