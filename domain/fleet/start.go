package fleet

import (
	"context"
	"fmt"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/rollout"
)

// Selection is the machines that a rollout runs. By default, those that are out of date.
type Selection struct {
	All   bool
	Limit []string
}

// start is how every rollout and job begins: it decides, and stores the decision. It returns nil if there is no drift to correct.
func (s *Service) start(ctx context.Context, tx Tx, set document.Key, o order) (*rollout.Rollout, error) {
	resolved, err := s.resolveOrder(ctx, tx, set, o)
	if err != nil {
		return nil, err
	}
	if err := resolved.checkReviewed(o.Decision); err != nil {
		return nil, err
	}
	record := resolved.record
	if o.Kind == rollout.KindCorrection && len(record.Machines) == 0 {
		return nil, nil
	}
	blobs := resolved.cargo.blobs
	if record.Before, err = encodeBefore(resolved.before, blobs); err != nil {
		return nil, err
	}
	if err := tx.PutBlobs(ctx, blobs); err != nil {
		return nil, err
	}
	if err := addRollout(ctx, tx, record); err != nil {
		return nil, err
	}
	for _, waiting := range resolved.superseded {
		if err := s.supersede(ctx, tx, waiting, fmt.Sprintf("Rollout %d superseded it while it was waiting.", record.Version)); err != nil {
			return nil, err
		}
	}
	if err := s.changeRollout(ctx, tx, record, func() error { return s.release(ctx, tx, record) }); err != nil {
		return nil, err
	}
	if record.Urgent() {
		if err := s.passTurn(ctx, tx, record); err != nil {
			return nil, err
		}
	}
	if record.Rollback != nil {
		if err := s.suspendTriggers(ctx, tx, record); err != nil {
			return nil, err
		}
	}
	if o.Kind == rollout.KindReplace {
		if err := access.Record(ctx, tx, "replace machine", o.Machine, set.String()); err != nil {
			return nil, err
		}
	}
	return &record.Rollout, recordRollout(ctx, tx, "start", record)
}

// addRollout numbers a new record, and saves it with its machines.
func addRollout(ctx context.Context, tx Tx, record *Record) error {
	if err := tx.PutRollout(ctx, record); err != nil {
		return err
	}
	return tx.PutRolloutMachines(ctx, &record.Rollout, record.Machines)
}

func (s *Service) supersede(ctx context.Context, tx Tx, waiting *Record, reason string) error {
	return s.changeRollout(ctx, tx, waiting, func() error { return s.end(ctx, tx, waiting, rollout.Cancelled, reason) })
}

// passTurn tells the others in a node set's queue where they stand, now that one has ended or gone ahead.
func (s *Service) passTurn(ctx context.Context, tx Tx, moved *Record) error {
	turns, err := tx.Turns(ctx, moved.Key())
	for _, other := range turns {
		if other.Version == moved.Version || other.Begun() || other.Phase == rollout.Paused || other.Ending != "" {
			continue
		}
		if err := s.changeRollout(ctx, tx, other, func() error { return s.release(ctx, tx, other) }); err != nil {
			return err
		}
	}
	return err
}

// release lets a rollout go on, as far as its guards allow. Call it within changeRollout.
func (s *Service) release(ctx context.Context, tx Tx, record *Record) error {
	around, err := s.surroundings(ctx, tx, record)
	if err != nil {
		return err
	}
	setWait(&record.Rollout, rollout.Gate(&record.Rollout, around))
	if record.Wait == nil {
		record.Reason = ""
	}
	if around.Turn != nil {
		return nil
	}
	return wake(ctx, tx, record)
}

func byName(machines []*Machine) map[string]*Machine {
	named := make(map[string]*Machine, len(machines))
	for _, machine := range machines {
		named[machine.Name] = machine
	}
	return named
}

func recordRollout(ctx context.Context, tx Tx, verb string, record *Record) error {
	noun := "rollout"
	if record.Job != nil {
		noun = "job"
	}
	return access.Record(ctx, tx, verb+" "+noun, record.Key().String(), fmt.Sprintf("version %d, %s", record.Version, record.Message))
}
