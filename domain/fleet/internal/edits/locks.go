package edits

import (
	"context"
	"errors"
	"slices"
	"time"

	"rollcall/domain/fleet/internal/pace"
	"rollcall/domain/fleet/state"
)

const (
	// A lock lasts twice as long as the attempt before it took, and lockMargin more. So that of a dead server soon lapses.
	lockMargin    = 2 * time.Second
	lookAtLocksIn = 50 * time.Millisecond
)

// checkLocks returns errOvertaken if another edit has locked one of the subjects.
func checkLocks(ctx context.Context, tx state.Tx, holder string, subjects []state.Subject) error {
	locked, err := tx.Locked(ctx, holder)
	slices.Sort(locked)
	for _, subject := range subjects {
		if _, isLocked := slices.BinarySearch(locked, subject); isLocked {
			return errOvertaken
		}
	}
	return err
}

// lock waits until it can lock all the subjects. It holds nothing meanwhile, so no two edits wait for each other.
func (s *Service) lock(ctx context.Context, holder string, subjects []state.Subject, length time.Duration) error {
	for {
		var taken bool
		err := s.config.Store.Update(ctx, func(tx state.Tx) error {
			if err := tx.DeleteLock(ctx, holder); err != nil {
				return err
			}
			err := checkLocks(ctx, tx, holder, subjects)
			if taken = errors.Is(err, errOvertaken); taken {
				return nil
			} else if err != nil {
				return err
			}
			return tx.PutLock(ctx, state.Lock{Holder: holder, Until: time.Now().Add(length)}, subjects)
		})
		if err != nil || !taken {
			return err
		}
		for err = errOvertaken; errors.Is(err, errOvertaken); {
			if !pace.Sleep(ctx, lookAtLocksIn) {
				return ctx.Err()
			}
			err = s.config.Store.View(ctx, func(tx state.Tx) error { return checkLocks(ctx, tx, holder, subjects) })
		}
	}
}

// unlock is for an edit that has failed. If this fails too, the lock lapses.
func (s *Service) unlock(ctx context.Context, holder string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lockMargin)
	defer cancel()
	_ = s.config.Store.Update(ctx, func(tx state.Tx) error { return tx.DeleteLock(ctx, holder) })
}
