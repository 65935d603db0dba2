package machines

import (
	"context"
	"strings"

	"rollcall/domain/access"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/state"
)

// LongestReason bounds the reason for a hold or a freeze.
const LongestReason = 500

// HoldMachine makes rollouts and jobs skip a machine, which stays out of date, until ReleaseMachine.
func (s *Service) HoldMachine(ctx context.Context, environment, name, reason string) error {
	return s.updateMachine(ctx, environment, name, "hold machine", func(tx state.Tx, machine *state.Machine) error {
		if len(reason) > LongestReason {
			return fault.New(fault.Invalid, "A reason can have at most %d characters; shorten it.", LongestReason)
		}
		return s.pools.SetHold(ctx, tx, machine, &state.Hold{By: access.ActorOf(ctx).Name, At: s.config.Now(), Reason: strings.TrimSpace(reason)})
	})
}

// ReleaseMachine ends a hold.
func (s *Service) ReleaseMachine(ctx context.Context, environment, name string) error {
	return s.updateMachine(ctx, environment, name, "release machine", func(tx state.Tx, machine *state.Machine) error {
		return s.pools.SetHold(ctx, tx, machine, nil)
	})
}
