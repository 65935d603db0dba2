package machines

import (
	"context"
	"slices"

	"rollcall/domain/access"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
)

// AddressKeys returns an environment's pinned keys of hosts that are no machine, by address.
func (s *Service) AddressKeys(ctx context.Context, environment string) ([]state.AddressKey, error) {
	scope := permit.InEnvironment(environment)
	return permit.View(ctx, s.config.Store, "read address keys", scope, func(tx state.Tx) ([]state.AddressKey, error) { return tx.AddressKeys(ctx, scope.Environment) })
}

// ForgetAddressKey unpins the key of an address, so that the next one it shows is accepted.
func (s *Service) ForgetAddressKey(ctx context.Context, environment, address string) error {
	environment = permit.InEnvironment(environment).Environment
	if err := access.RequireIn(ctx, access.Operator, environment); err != nil {
		return err
	}
	return s.config.Store.Update(ctx, func(tx state.Tx) error {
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
