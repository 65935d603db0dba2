package web

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fleet"
	"rollcall/domain/rehearsal"
	"rollcall/domain/rollout"
)

// The tabs that show effects.
const (
	RehearsalsTab = "Rehearsals"
	HistoryTab    = "History"
)

// A page stays small however much a run changes. The command line and the API have the rest.
const (
	// VisitsOnPage is for a machine's history.
	VisitsOnPage  = 10
	sectionsShown = 20
	effectsShown  = 100
	// Chips name a few of a group's machines, and a fold has some more.
	chipsShown, chipsFolded = 8, 200
	// A long diff is folded after its first lines, and only the first diffs of a list come whole.
	linesUnfolded, wholeDiffs = 12, 10
)

// VisitEffects is a machine's part in a rollout, with what that changed on it.
type VisitEffects struct {
	fleet.Visit
	Effects []rehearsal.Effect
}

// RehearsalURL returns the address of a rehearsal's page, or of a path below it.
func RehearsalURL(ctx context.Context, r *rehearsal.Rehearsal, below ...string) string {
	return DocumentURL(ctx, r.Key(), slices.Concat([]string{"rehearsals", r.ID}, below)...)
}

// opener gives the address at which a machine's effects stand in their true text.
type opener func(machine string) string

func openRehearsed(ctx context.Context, r *rehearsal.Rehearsal) opener {
	return func(machine string) string { return RehearsalURL(ctx, r, "machines", machine) }
}

func openChanged(ctx context.Context, r *rollout.Rollout) opener {
	return func(machine string) string { return RolloutURL(ctx, r, "machines", machine) }
}

// reportID is unique even where an edit is rehearsed in several environments.
func reportID(r *rehearsal.Rehearsal) string {
	return "rehearsal-" + strings.ReplaceAll(r.Environment+"-"+r.NodeSet, ".", "-") + "-" + r.ID
}

func seesDiffs(ctx context.Context, set document.Key) bool {
	return actor(ctx).Can(access.Operator, set) || actor(ctx).Can(access.Approver, set)
}

func answers(p rehearsal.Progress) []Share {
	return []Share{{Look{Busy, "loader-circle", "Answered"}, p.Answered}, {Look{Idle, "circle-dashed", "To answer"}, max(p.Machines-p.Answered, 0)}}
}

func hasDrift(group rehearsal.Group) bool {
	return slices.ContainsFunc(group.Effects, func(e rehearsal.Effect) bool { return e.DriftNote() != "" })
}

func gapTone(gap rehearsal.Gap) Tone {
	if gap.Failed {
		return Bad
	}
	return Idle
}

func effectsTitle(r *rollout.Rollout) string {
	if r.Job != nil && r.Job.Check {
		return "What would change"
	}
	return "What it did"
}

// tells reports whether a report has more to say than the rollout's own list of machines.
func tells(report *rehearsal.Report) bool {
	return report != nil && len(report.Groups)+len(report.Unchanged) > 0
}

func visitTitle(visit fleet.Visit) string { return visit.NodeSet + " #" + strconv.Itoa(visit.Version) }

// effectLines marks the words that differ where as many lines come as go.
func effectLines(diff string) (lines []diffLine) {
	for text := range strings.SplitSeq(diff, "\n") {
		tone, signed := map[byte]Tone{'-': Bad, '+': Good}[(text + " ")[0]]
		if signed {
			lines = append(lines, diffLine{tone: tone, before: text[1:]})
		} else {
			lines = append(lines, diffLine{tone: Idle, before: strings.TrimLeft(text, `\… `)})
		}
	}
	runOf := func(from int, tone Tone) (length int) {
		for from+length < len(lines) && lines[from+length].tone == tone {
			length++
		}
		return length
	}
	for i := 0; i < len(lines); {
		removed := runOf(i, Bad)
		added := runOf(i+removed, Good)
		for j := i; j < i+removed && removed == added; j++ {
			lines[j], lines[j+removed] = contrast(lines[j].before, lines[j+removed].before)
		}
		i += max(removed+added, 1)
	}
	return lines
}
