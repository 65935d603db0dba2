package rollouts

import (
	"context"
	"strings"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/machines"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
	"rollcall/domain/rollout"
)

// Freeze returns the fleet-wide freeze that is in force, or nil.
func (s *Service) Freeze(ctx context.Context) (*rollout.Freeze, error) {
	return permit.View(ctx, s.config.Store, "read freeze", permit.Anywhere, func(tx state.Tx) (*rollout.Freeze, error) {
		freeze, err := tx.Freeze(ctx)
		if !freeze.Holds(s.config.Now()) {
			return nil, err
		}
		return freeze, err
	})
}

// StartFreeze stops every rollout and job before its next batch, until a moment or, if that is zero, until LiftFreeze.
func (s *Service) StartFreeze(ctx context.Context, reason string, until time.Time) (*rollout.Freeze, error) {
	if err := access.Require(ctx, access.Operator); err != nil {
		return nil, err
	}
	freeze := &rollout.Freeze{By: access.ActorOf(ctx).Name, At: s.config.Now(), Reason: strings.TrimSpace(reason), Until: until}
	if freeze.Reason == "" || len(freeze.Reason) > machines.LongestReason {
		return nil, fault.New(fault.Invalid, "A freeze needs a reason of at most %d characters, for those whom it holds up.", machines.LongestReason)
	}
	if !freeze.Holds(freeze.At) {
		return nil, fault.New(fault.Invalid, "The freeze would end in the past; give a later time, or none.")
	}
	return freeze, s.setFreeze(ctx, freeze, "freeze", freeze.Reason)
}

// LiftFreeze lets rollouts go on.
func (s *Service) LiftFreeze(ctx context.Context) error {
	if err := access.Require(ctx, access.Operator); err != nil {
		return err
	}
	return s.setFreeze(ctx, nil, "lift freeze", "")
}

func (s *Service) setFreeze(ctx context.Context, freeze *rollout.Freeze, action, detail string) (err error) {
	defer permit.Doing(&err, action, permit.Anywhere)
	return s.config.Store.Update(ctx, func(tx state.Tx) error {
		if err := tx.SetFreeze(ctx, freeze); err != nil {
			return err
		}
		return access.Record(ctx, tx, action, "the fleet", detail)
	})
}
