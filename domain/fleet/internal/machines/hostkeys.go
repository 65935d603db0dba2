package machines

import (
	"context"
	"slices"

	"rollcall/domain/access"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
	"rollcall/domain/natural"
)

// AddressKeys returns an environment's pinned keys of hosts that are no machine, by address.
func (s *Service) AddressKeys(ctx context.Context, environment string) ([]state.AddressKey, error) {
	scope := permit.InEnvironment(environment)
	return permit.View(ctx, s.config.Store, "list host keys", scope, func(tx state.Tx) ([]state.AddressKey, error) {
		keys, err := tx.AddressKeys(ctx, scope.Environment)
		return natural.SortedBy(keys, func(key state.AddressKey) string { return key.Address }), err
	})
}

// ForgetAddressKey unpins the key of an address, so that the next one it shows is accepted.
func (s *Service) ForgetAddressKey(ctx context.Context, environment, address string) error {
	scope := permit.InEnvironment(environment)
	environment = scope.Environment
	return permit.Update(ctx, s.config.Store, "forget the host key of "+address, scope, func(tx state.Tx) error {
		keys, err := tx.AddressKeys(ctx, environment)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(keys, func(key state.AddressKey) bool { return key.Address == address }) {
			return fault.New(fault.NotFound, "No key is pinned for %.260q in environment %s.", address, environment)
		}
		if err := tx.DeleteAddressKey(ctx, environment, address); err != nil {
			return err
		}
		return access.Record(ctx, tx, "forget host key", address, "environment "+environment)
	})
}

// ForgetHostKey unpins a machine's host key, so that the next one it shows is accepted.
func (s *Service) ForgetHostKey(ctx context.Context, environment, name string) error {
	return s.updateMachine(ctx, environment, name, "forget host key", func(tx state.Tx, machine *state.Machine) error {
		return tx.SetHostKey(ctx, machine.Environment, name, "")
	})
}
