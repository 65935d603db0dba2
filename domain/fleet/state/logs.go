package state

import (
	"context"

	"rollcall/domain/rollout"
)

// LogQuery asks for lines of a rollout's log.
type LogQuery struct {
	// Machine, if set, leaves out the lines of other machines and of the whole run.
	Machine string
	// After is the sequence number of the last line that is not wanted.
	After int
	// Limit is paging.MaxLimit if it is 0. A page is cut by bytes too, so only an empty one marks the end.
	Limit int
	// OnlyNewest leaves out all but the last line, for a reader that only wants to know that there is more.
	OnlyNewest bool
}

// LogTx stores the logs of rollouts.
type LogTx interface {
	// AddLines gives the lines the next sequence numbers.
	AddLines(ctx context.Context, r *rollout.Rollout, lines []rollout.Line) error
	Lines(ctx context.Context, r *rollout.Rollout, query LogQuery) ([]rollout.Line, error)
}

// LogSearch asks for the newest lines of a rollout's log that match.
type LogSearch struct {
	// Output asks for what is said of the whole run, instead of the results of tasks.
	Output bool
	// Machine, if set, leaves out the others.
	Machine string
	// Text is found in the machine's name, the task, its status or what it said, in any letter case.
	Text string
	// SkipDiffs keeps Text from being found in what rollout.Line.WithoutDiff hides.
	SkipDiffs bool
}
