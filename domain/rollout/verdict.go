package rollout

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"rollcall/domain/natural"
)

// verdict ends a rollout that has no machine left to run, and whose failures are within its budget.
func verdict(r *Rollout, budget int) Step {
	failures, done, skipped := r.Count(StateFailed, StateUnreachable), r.Count(StateDone), r.Count(StateSkipped)
	step := Step{End: Succeeded}
	switch {
	case r.IsRehearsal():
		return rehearsalVerdict(r)
	case r.Job != nil && r.Job.Check && len(r.Machines) > 0:
		return dryRunVerdict(r)
	case len(r.Machines) == 0 && r.Job != nil:
		step.Reason = "There was no machine to run on."
	case len(r.Machines) == 0:
		step.Reason = "Every machine was up to date already."
	case failures > 0 && done == 0:
		return Step{End: Failed, Reason: "Every machine failed."}
	case failures > 0 && r.Job != nil && r.Job.Probe:
		step.Reason = fmt.Sprintf("No answer from %s.", r.names(func(m Machine) bool { return m.State.Failure() }))
	case failures > 0:
		step.Reason = fmt.Sprintf("%s failed, which is within the %d that maxFailures allows.", english.Plural(failures, "machine", ""), budget)
	case skipped > 0 && (r.Kind() == KindScale || r.Kind() == KindReplace || r.Kind() == KindRollback && done == 0):
		return Step{End: Failed, Reason: fmt.Sprintf("It had to skip %s, so what was asked for has not happened.", r.names(isSkipped))}
	case skipped > 0 && done == 0:
		step.Reason = fmt.Sprintf("No machine was changed: 0 done and %d skipped.", skipped)
	case skipped > 0:
		step.Reason = fmt.Sprintf("%d done and %d skipped.", done, skipped)
	default:
		step.Reason = "Every machine is done."
	}
	if r.Decision != nil && len(r.Decision.Retiring) > 0 {
		step.Reason += fmt.Sprintf(" Still retiring, since the node set has no removePlaybook: %s.", Some(r.Decision.Retiring))
	}
	if r.Rehearsal != nil && r.Rehearsal.Surprised > 0 {
		step.Reason += " " + r.surprises(r.Rehearsal.Surprised) + "."
	}
	return step
}

// dryRunVerdict says what was found, and what was not seen.
func dryRunVerdict(r *Rollout) Step {
	var findings []string
	add := func(format string, matches func(Machine) bool) {
		if names := r.names(matches); names != "" {
			findings = append(findings, fmt.Sprintf(format, names))
		}
	}
	add("Drifted: %s.", func(m Machine) bool { return m.Drifted })
	add("Would change: %s.", func(m Machine) bool { return m.WouldChange && !m.Drifted })
	if len(findings) == 0 && r.Count(StateDone) > 0 {
		findings = append(findings, fmt.Sprintf("Nothing would change on %s.", english.Plural(r.Count(StateDone), "machine", "")))
	}
	add("Could not look at %s.", func(m Machine) bool { return m.State.Failure() })
	add("Skipped, and so not seen: %s.", isSkipped)
	step := Step{End: Succeeded, Reason: strings.Join(findings, " ")}
	if r.Count(StateFailed, StateUnreachable) > 0 || r.Count(StateDone) == 0 {
		step.End = Failed
	}
	return step
}

func isSkipped(machine Machine) bool { return machine.State == StateSkipped }

func (r *Rollout) names(matches func(Machine) bool) string {
	var names []string
	for _, machine := range r.Machines {
		if matches(machine) {
			names = append(names, machine.Name)
		}
	}
	return Some(names)
}

// Some names the first few, and counts the rest.
func Some(names []string) string {
	const mostNamed = 10
	if names = natural.Sorted(names); len(names) > mostNamed {
		names = append(names[:mostNamed:mostNamed], fmt.Sprintf("%d more", len(names)-mostNamed))
	}
	return english.WordSeries(names, "and")
}
