package rollouts

import (
	"context"
	"io"
	"iter"
	"maps"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
	"rollcall/domain/stream"
)

// SearchLog returns one page of a rollout's log, newest first.
func (s *Service) SearchLog(
	ctx context.Context, set document.Key, version int, search state.LogSearch, page paging.Request,
) (paging.Page[rollout.Line], error) {
	return permit.View(ctx, s.config.Store, "search log", set, func(tx state.Tx) (paging.Page[rollout.Line], error) {
		record, err := tx.Rollout(ctx, set, version)
		if err != nil {
			return paging.Page[rollout.Line]{}, err
		}
		search.SkipDiffs = search.SkipDiffs || !seesDiffs(ctx, set)
		found, err := tx.FindLines(ctx, &record.Rollout, search, page)
		hideDiffs(ctx, &record.Rollout, found.Items)
		return found, err
	})
}

// PollEvery is how often a worker saves its log and looks for a cancellation, and so how often a rollout is worth reading again.
const PollEvery = 250 * time.Millisecond

// Progress is a rollout with the lines that are new in its log.
type Progress struct {
	Rollout *rollout.Rollout
	Lines   []rollout.Line
}

// Log returns one page of a rollout's log, oldest first.
func (s *Service) Log(ctx context.Context, set document.Key, version int, query state.LogQuery) ([]rollout.Line, error) {
	progress, err := s.progress(ctx, set, version, query, false)
	return progress.Lines, err
}

// WholeLog returns a rollout's log so far as text, which is read a page at a time.
func (s *Service) WholeLog(ctx context.Context, set document.Key, version int, query state.LogQuery) (stream.Output, error) {
	_, err := s.Log(ctx, set, version, state.LogQuery{Limit: 1}) // a refusal must come before the first byte
	return func(to io.Writer) error {
		for query := query; ; {
			lines, err := s.Log(ctx, set, version, query)
			if err != nil || len(lines) == 0 {
				return err
			}
			for _, line := range lines {
				if _, err := io.WriteString(to, line.String()+"\n"); err != nil {
					return err
				}
				query.After = line.Sequence
			}
		}
	}, err
}

// Follow yields a rollout, with counts in place of machines, at once and then
// whenever it changes. It ends with the rollout. It reads the database, so it
// works on any server.
func (s *Service) Follow(ctx context.Context, set document.Key, version int, query state.LogQuery) iter.Seq2[Progress, error] {
	return func(yield func(Progress, error) bool) {
		var last *rollout.Rollout
		for ticks := time.Tick(PollEvery); ; {
			progress, err := s.progress(ctx, set, version, query, true)
			if err != nil {
				yield(Progress{}, err)
				return
			}
			if (len(progress.Lines) > 0 || !sameProgress(last, progress.Rollout)) && !yield(progress, nil) {
				return
			}
			last = progress.Rollout
			if len(progress.Lines) > 0 && ctx.Err() == nil {
				query.After = progress.Lines[len(progress.Lines)-1].Sequence
				continue // there may be another page
			}
			if !last.Phase.Active() || ctx.Err() != nil {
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

// logReadsAtOnce keeps many streams from taking every connection to the database, and filling the cache of each.
const logReadsAtOnce = 3

func (s *Service) progress(ctx context.Context, set document.Key, version int, query state.LogQuery, withCounts bool) (Progress, error) {
	if query.Limit <= 0 || query.Limit > paging.MaxLimit {
		query.Limit = paging.MaxLimit
	}
	if err := s.logReads.Acquire(ctx, 1); err != nil {
		return Progress{}, err
	}
	defer s.logReads.Release(1)
	return permit.View(ctx, s.config.Store, "read log", set, func(tx state.Tx) (Progress, error) {
		record, err := tx.Rollout(ctx, set, version)
		if err != nil {
			return Progress{}, err
		}
		lines, err := tx.Lines(ctx, &record.Rollout, query)
		if err == nil && withCounts {
			err = tx.CountMachines(ctx, &record.Rollout)
		}
		hideDiffs(ctx, &record.Rollout, lines)
		return Progress{Rollout: &record.Rollout, Lines: lines}, err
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
