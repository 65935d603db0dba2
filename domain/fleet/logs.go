package fleet

import (
	"context"
	"fmt"
	"io"
	"iter"
	"maps"
	"strings"
	"sync"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
	"rollcall/domain/stream"
)

// longestLine bounds what one task's result adds to a log.
const longestLine = 64 << 10

// LogQuery asks for lines of a rollout's log.
type LogQuery struct {
	// Machine, if set, leaves out the lines of other machines and of the whole run.
	Machine string
	// After is the sequence number of the last line that is not wanted.
	After int
	// Limit is paging.MaxLimit if it is 0.
	Limit int
}

// LogTx stores the logs of rollouts.
type LogTx interface {
	// AddLines gives the lines the next sequence numbers.
	AddLines(ctx context.Context, r *rollout.Rollout, lines []rollout.Line) error
	Lines(ctx context.Context, r *rollout.Rollout, query LogQuery) ([]rollout.Line, error)
}

// Progress is a rollout with the lines that are new in its log.
type Progress struct {
	Rollout *rollout.Rollout
	Lines   []rollout.Line
}

// Log returns one page of a rollout's log, oldest first.
func (s *Service) Log(ctx context.Context, set document.Key, version int, query LogQuery) ([]rollout.Line, error) {
	progress, err := s.progress(ctx, set, version, query)
	return progress.Lines, err
}

// WholeLog returns a rollout's log so far as text, which is read a page at a time.
func (s *Service) WholeLog(ctx context.Context, set document.Key, version int, query LogQuery) (stream.Output, error) {
	first, err := s.Log(ctx, set, version, query)
	return func(to io.Writer) (err error) {
		for lines, query := first, query; len(lines) > 0 && err == nil; {
			for _, line := range lines {
				if _, err := fmt.Fprintln(to, line); err != nil {
					return err
				}
			}
			query.After = lines[len(lines)-1].Sequence
			lines, err = s.Log(ctx, set, version, query)
		}
		return err
	}, err
}

// Follow yields a rollout, with counts in place of machines, at once and then
// whenever it changes. It ends with the rollout. It reads the database, so it
// works on any server.
func (s *Service) Follow(ctx context.Context, set document.Key, version int, query LogQuery) iter.Seq2[Progress, error] {
	return func(yield func(Progress, error) bool) {
		var last *rollout.Rollout
		for ticks := time.Tick(pollEvery); ; {
			progress, err := s.progress(ctx, set, version, query)
			if err != nil {
				yield(Progress{}, err)
				return
			}
			if (len(progress.Lines) > 0 || !sameProgress(last, progress.Rollout)) && !yield(progress, nil) {
				return
			}
			if last = progress.Rollout; len(progress.Lines) > 0 {
				query.After = progress.Lines[len(progress.Lines)-1].Sequence
			} else if !last.Phase.Active() {
				return
			}
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
		}
	}
}

func sameProgress(a, b *rollout.Rollout) bool {
	return a != nil && a.Phase == b.Phase && a.Reason == b.Reason && maps.Equal(a.Counts, b.Counts)
}

func (s *Service) progress(ctx context.Context, set document.Key, version int, query LogQuery) (Progress, error) {
	if query.Limit <= 0 || query.Limit > paging.MaxLimit {
		query.Limit = paging.MaxLimit
	}
	return view(ctx, s, set, func(tx Tx) (Progress, error) {
		record, err := tx.Rollout(ctx, set, version)
		if err != nil {
			return Progress{}, err
		}
		lines, err := tx.Lines(ctx, &record.Rollout, query)
		if err != nil {
			return Progress{}, err
		}
		hideDiffs(ctx, &record.Rollout, lines)
		return Progress{Rollout: &record.Rollout, Lines: lines}, tx.CountMachines(ctx, &record.Rollout)
	})
}

// seesDiffs leaves out viewers, since a file can hold secrets that masking does not know.
func seesDiffs(ctx context.Context, set document.Key) bool {
	actor := access.ActorOf(ctx)
	return actor.Can(access.Operator, set) || actor.Can(access.Approver, set)
}

func hideDiffs(ctx context.Context, r *rollout.Rollout, lines []rollout.Line) {
	if seesDiffs(ctx, r.Key()) {
		return
	}
	for i, line := range lines {
		lines[i] = line.WithoutDiff(r.Job != nil && r.Job.Check)
	}
}

// logBuffer gathers a worker's lines between writes.
type logBuffer struct {
	flushing sync.Mutex // keeps the lines in order
	mu       sync.Mutex
	lines    []rollout.Line
}

func (b *logBuffer) add(line rollout.Line) {
	if len(line.Text) > longestLine {
		line.Text = line.Text[:longestLine] + "… (cut short)"
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	line.Task, line.Text = printable(line.Task), printable(line.Text)
	b.lines = append(b.lines, line)
}

// printable makes a host's output text that any database takes.
func printable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

func (b *logBuffer) pending() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.lines) > 0
}

// flushWith hands the lines to save, and keeps them if that fails.
func (b *logBuffer) flushWith(save func([]rollout.Line) error) error {
	b.flushing.Lock()
	defer b.flushing.Unlock()
	b.mu.Lock()
	lines := b.lines
	b.mu.Unlock()
	if err := save(lines); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.lines = b.lines[len(lines):]
	return nil
}
