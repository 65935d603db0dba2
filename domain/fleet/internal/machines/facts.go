package machines

import (
	"context"

	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
)

// MachineFacts returns a machine's facts.
func (s *Service) MachineFacts(ctx context.Context, environment, name string) (state.Facts, error) {
	return permit.ViewMachine(ctx, s.config.Store, environment, name, func(tx state.Tx, machine *state.Machine) (state.Facts, error) {
		return tx.Facts(ctx, machine.Environment, name)
	})
}
