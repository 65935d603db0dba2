package rollouts

import (
	"context"
	"slices"
	"strings"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/machines"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
	"rollcall/domain/rollout"
)

// Freeze returns the freeze of the whole fleet that is in force, or nil.
func (s *Service) Freeze(ctx context.Context) (*rollout.Freeze, error) {
	freezes, err := s.Freezes(ctx)
	if len(freezes) == 0 || freezes[0].Environments != nil {
		return nil, err
	}
	return freezes[0], err
}

// Freezes returns those in force, less the environments that the actor cannot see: that of the fleet, and then the newest first.
func (s *Service) Freezes(ctx context.Context) ([]*rollout.Freeze, error) {
	return permit.View(ctx, s.config.Store, "read freezes", permit.Anywhere, func(tx state.Tx) ([]*rollout.Freeze, error) {
		freezes, err := s.core().freezes(ctx, tx)
		return without(freezes, func(environment string) bool { return !access.ActorOf(ctx).Sees(environment) }), err
	})
}

func (c *Core) freezes(ctx context.Context, tx state.Tx) ([]*rollout.Freeze, error) {
	whole, err := tx.Freeze(ctx)
	if err != nil {
		return nil, err
	}
	narrow, err := tx.EnvironmentFreezes(ctx)
	return slices.DeleteFunc(slices.Insert(narrow, 0, whole), func(freeze *rollout.Freeze) bool { return !freeze.Holds(c.config.Now()) }), err
}

// freezeOf returns one that holds an environment, or nil.
func (c *Core) freezeOf(ctx context.Context, tx state.Tx, environment string) (*rollout.Freeze, error) {
	freezes, err := c.freezes(ctx, tx)
	for _, freeze := range freezes {
		if freeze.Covers(environment) {
			return freeze, err
		}
	}
	return nil, err
}

// without takes environments out of the freezes that name them, and drops a freeze that is left with none.
func without(freezes []*rollout.Freeze, goes func(environment string) bool) (left []*rollout.Freeze) {
	for _, freeze := range freezes {
		if freeze.Environments != nil {
			*freeze.Environments = slices.DeleteFunc(freeze.Named(), goes)
		}
		if freeze.Environments == nil || len(freeze.Named()) > 0 {
			left = append(left, freeze)
		}
	}
	return left
}

// StartFreeze is FreezeEnvironments for the whole fleet.
func (s *Service) StartFreeze(ctx context.Context, reason string, until time.Time) (*rollout.Freeze, error) {
	return s.FreezeEnvironments(ctx, nil, reason, until)
}

// FreezeEnvironments stops their rollouts and jobs before the next batch, until a moment or, if that is zero, until it is
// lifted. Given none, it freezes the whole fleet. It replaces an earlier freeze of the same, and ends no other.
func (s *Service) FreezeEnvironments(ctx context.Context, environments []string, reason string, until time.Time) (_ *rollout.Freeze, err error) {
	defer permit.Doing(&err, "freeze", permit.Anywhere)
	if err := mayFreeze(ctx, environments); err != nil {
		return nil, err
	}
	freeze := &rollout.Freeze{By: access.ActorOf(ctx).Name, At: s.config.Now(), Reason: strings.TrimSpace(reason), Until: until}
	if len(environments) > 0 {
		freeze.Environments = new(slices.Compact(slices.Sorted(slices.Values(environments))))
	}
	if freeze.Reason == "" || len(freeze.Reason) > machines.LongestReason {
		return nil, fault.New(fault.Invalid, "A freeze needs a reason of at most %d characters, for those whom it holds up.", machines.LongestReason)
	}
	if !freeze.Holds(freeze.At) {
		return nil, fault.New(fault.Invalid, "The freeze would end in the past; give a later time, or none.")
	}
	return freeze, s.config.Store.Update(ctx, func(tx state.Tx) (err error) {
		if freeze.Environments == nil {
			err = tx.SetFreeze(ctx, freeze)
		} else {
			err = addFreeze(ctx, tx, freeze)
		}
		if err != nil {
			return err
		}
		return access.Record(ctx, tx, "freeze", freeze.Subject(), freeze.Reason)
	})
}

func addFreeze(ctx context.Context, tx state.Tx, freeze *rollout.Freeze) error {
	known, err := permit.VisibleEnvironments(ctx, tx)
	if err != nil {
		return err
	}
	for _, environment := range freeze.Named() {
		if !slices.Contains(known, environment) {
			return fault.New(fault.Invalid, "There is no environment %.80q to freeze; %s", environment, fault.Suggest(environment, known))
		}
	}
	earlier, err := tx.EnvironmentFreezes(ctx)
	if err != nil {
		return err
	}
	return tx.SetEnvironmentFreezes(ctx, slices.Insert(without(earlier, freeze.Covers), 0, freeze))
}

// LiftFreeze ends every freeze.
func (s *Service) LiftFreeze(ctx context.Context) error {
	return s.lift(ctx, &rollout.Freeze{}, func(tx state.Tx) error {
		if err := tx.SetFreeze(ctx, nil); err != nil {
			return err
		}
		return tx.SetEnvironmentFreezes(ctx, nil)
	})
}

// LiftFreezeOf ends the freezes that name these environments or, given none, only that of the whole fleet.
func (s *Service) LiftFreezeOf(ctx context.Context, environments []string) error {
	if len(environments) == 0 {
		return s.lift(ctx, &rollout.Freeze{}, func(tx state.Tx) error { return tx.SetFreeze(ctx, nil) })
	}
	lifted := &rollout.Freeze{Environments: &environments}
	return s.lift(ctx, lifted, func(tx state.Tx) error {
		freezes, err := tx.EnvironmentFreezes(ctx)
		if err != nil {
			return err
		}
		for _, environment := range environments {
			if !slices.ContainsFunc(freezes, func(freeze *rollout.Freeze) bool { return freeze.Covers(environment) }) {
				return fault.New(fault.NotFound, "No freeze names the environment %.80q; one of the whole fleet is lifted as a whole.", environment)
			}
		}
		return tx.SetEnvironmentFreezes(ctx, without(freezes, lifted.Covers))
	})
}

func (s *Service) lift(ctx context.Context, lifted *rollout.Freeze, write func(state.Tx) error) (err error) {
	defer permit.Doing(&err, "lift freeze", permit.Anywhere)
	if err := mayFreeze(ctx, lifted.Named()); err != nil {
		return err
	}
	return s.config.Store.Update(ctx, func(tx state.Tx) error {
		if err := write(tx); err != nil {
			return err
		}
		return access.Record(ctx, tx, "lift freeze", lifted.Subject(), "")
	})
}

func mayFreeze(ctx context.Context, environments []string) error {
	if len(environments) == 0 {
		return access.Require(ctx, access.Operator)
	}
	for _, environment := range environments {
		if err := access.RequireIn(ctx, access.Operator, environment); err != nil {
			return err
		}
	}
	return nil
}
