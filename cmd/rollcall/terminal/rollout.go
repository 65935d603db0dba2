package terminal

import (
	"fmt"
	"strings"
	"time"

	"github.com/fatih/color"

	"rollcall/domain/natural"
	"rollcall/domain/rollout"
)

const (
	barWidth  = 20
	lineWidth = 79
	clearLine = "\r\x1b[K"
)

var states = []rollout.State{
	rollout.StateDone, rollout.StateSkipped, rollout.StateFailed, rollout.StateUnreachable, rollout.StateChecking, rollout.StateRunning, rollout.StatePending,
}

// Progress shows how far a rollout has come: in place on a screen, and in a log as a line for each change.
func (t *Terminal) Progress(r *rollout.Rollout) {
	failures := r.Count(rollout.StateFailed, rollout.StateUnreachable)
	ended, filled := r.Count(rollout.StateDone, rollout.StateSkipped)+failures, barWidth
	if r.Count() > 0 {
		filled = barWidth * ended / r.Count()
	}
	line := fmt.Sprintf("[%s%s] %d/%d %s", strings.Repeat("#", filled), strings.Repeat("-", barWidth-filled), ended, r.Count(), r.Phase)
	if failures > 0 {
		line += fmt.Sprintf(", %d failed", failures)
	}
	if checking := r.Count(rollout.StateChecking); checking > 0 {
		line += fmt.Sprintf(", %d checking", checking)
	}
	if r.Reason != "" && r.Phase.Active() {
		line += ": " + Plain(r.Reason)
	}
	t.showProgress(line)
}

func (t *Terminal) showProgress(line string) {
	switch runes := []rune(line); {
	case line == t.progress:
	case t.live:
		fmt.Fprint(t.out, clearLine+string(runes[:min(len(runes), lineWidth)]))
	default:
		fmt.Fprintln(t.out, line)
	}
	t.progress = line
}

// EndProgress leaves the last line of progress standing.
func (t *Terminal) EndProgress() {
	if t.live && t.progress != "" {
		fmt.Fprintln(t.out)
	}
	t.progress = ""
}

// Rollout writes how a rollout stands, and why each machine that failed did.
func (t *Terminal) Rollout(r *rollout.Rollout) {
	colour := color.FgYellow
	switch r.Phase {
	case rollout.Succeeded:
		colour = color.FgGreen
	case rollout.Failed, rollout.Cancelled:
		colour = color.FgRed
	default:
	}
	fmt.Fprintf(t.out, "Rollout %d of %s: %s, %s.\n", r.Version, r.Key(), t.paint(colour, string(r.Phase)), Counts(r))
	if r.Reason != "" {
		fmt.Fprintln(t.out, Plain(r.Reason))
	}
	t.commits(r.Commits)
	if r.Rehearsal != nil && r.Rehearsal.Summary != "" {
		fmt.Fprintf(t.out, "Rehearsal %s: %s\n", Plain(r.Rehearsal.ID), Plain(r.Rehearsal.Summary))
	}
	if r.Plan != "" {
		fmt.Fprintf(t.out, "Bound to the reviewed plan %s.\n", Plain(r.Plan))
	}
	for _, attempt := range r.Attempts {
		fmt.Fprintf(t.out, "Earlier attempt: rollout %d, %s at %s. %s\n",
			attempt.Version, Plain(string(attempt.Phase)), attempt.FinishedAt.Format(time.RFC3339), Plain(attempt.Reason))
	}
	for _, machine := range natural.SortedBy(r.Machines, func(machine rollout.Machine) string { return machine.Name }) {
		switch {
		case machine.Drifted:
			fmt.Fprintf(t.out, "  %s has drifted\n", Plain(machine.Name))
		case machine.WouldChange:
			fmt.Fprintf(t.out, "  %s would change\n", Plain(machine.Name))
		}
		if machine.State.Failure() {
			lines := strings.Split(machine.Message, "\n")
			fmt.Fprintf(t.out, "  %s %s: %s\n", Plain(machine.Name), t.paint(color.FgRed, string(machine.State)), Plain(lines[0]))
			for _, line := range lines[1:] { // marked, so that a host's words cannot pass for Rollcall's
				fmt.Fprintf(t.out, "    | %s\n", Plain(line))
			}
		}
	}
}

func (t *Terminal) commits(commits rollout.Commits) {
	if len(commits) > 0 {
		fmt.Fprintf(t.out, "Runs %s.\n", Plain(commits.String()))
	}
}

// Counts says how many of a rollout's machines are in each state.
func Counts(r *rollout.Rollout) string {
	var counts []string
	for _, state := range states {
		if r.Count(state) > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", r.Count(state), state))
		}
	}
	if len(counts) == 0 {
		return "no machines to run"
	}
	return strings.Join(counts, ", ")
}
