package watch

import (
	"context"
	"errors"
	"time"

	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/pace"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/state"
)

// source is one visit to something outside that is laid over the documents, such as a Git repository or a followed tag.
// A new kind takes a type with these methods, a function that lists those that are due, and a line in tours.
type source interface {
	// name tells it from the others of its kind.
	name() string
	// timeout is how long fetch is given.
	timeout() time.Duration
	// prepare reads what fetch needs, such as credentials.
	prepare(ctx context.Context, tx state.Tx) error
	// fetch asks outside any transaction. It returns the edit that saves the news, or nil if there is none.
	fetch(ctx context.Context) (*plans.Edit, error)
	// record notes on the source a visit that saved nothing, and its failure if it had one. What it returns is logged.
	record(ctx context.Context, failure error) error
}

// saver is a source whose news is saved in a way of its own: whole or not at all, and with a person's rights.
type saver interface {
	// save is followed by record, also if it succeeds.
	save(ctx context.Context, news plans.Edit) error
}

// errOvertaken is for a source's edit or record to drop an answer that is out of date.
var errOvertaken = fault.New(fault.Conflict, "The source changed while it was being asked; ask it again.")

// refreshing makes a tour of the sources that are due.
func (s *Service) refreshing(due func(context.Context, state.Tx) ([]source, error)) pace.Due {
	return func(ctx context.Context) (visits []pace.Visit, err error) {
		err = s.config.Store.View(ctx, func(tx state.Tx) error {
			sources, err := due(ctx, tx)
			for _, src := range sources {
				visits = append(visits, pace.Visit{Source: src.name(), Do: func(ctx context.Context) error { return s.refresh(ctx, src) }})
			}
			return err
		})
		return visits, err
	}
}

// refresh saves a source's news through the ordinary edit path, or else has it record how the visit went.
func (s *Service) refresh(ctx context.Context, src source) error {
	news, failure := s.ask(ctx, src)
	if ctx.Err() != nil { // no fault of the source's
		return ctx.Err()
	}
	if own, saves := src.(saver); saves && failure == nil && news != nil {
		return src.record(ctx, own.save(ctx, *news))
	}
	if failure == nil && news != nil {
		failure = s.edits.ApplyAround(ctx, *news)
		if !fault.Is(failure, fault.Invalid) {
			return unlessOvertaken(failure)
		}
	}
	return unlessOvertaken(src.record(ctx, failure))
}

func (s *Service) ask(ctx context.Context, src source) (*plans.Edit, error) {
	if err := s.config.Store.View(ctx, func(tx state.Tx) error { return src.prepare(ctx, tx) }); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, src.timeout())
	defer cancel()
	return src.fetch(ctx)
}

func unlessOvertaken(err error) error {
	if errors.Is(err, errOvertaken) {
		return nil
	}
	return err
}
