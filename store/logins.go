package store

import (
	"context"

	"rollcall/domain/fleet/state"
)

func (t *tx) AddressKeys(ctx context.Context, environment string) ([]state.AddressKey, error) {
	return all(ctx, t, func(k *state.AddressKey) []any { return []any{&k.Address, &k.Key, millis{&k.PinnedAt}} },
		`SELECT address, host_key, pinned_at FROM address_keys WHERE environment = $1 ORDER BY address`, environment)
}

func (t *tx) AddAddressKey(ctx context.Context, environment string, key state.AddressKey) error {
	return t.exec(ctx, `INSERT INTO address_keys (environment, address, host_key, pinned_at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
		environment, key.Address, key.Key, millis{&key.PinnedAt})
}

func (t *tx) DeleteAddressKey(ctx context.Context, environment, address string) error {
	return t.exec(ctx, `DELETE FROM address_keys WHERE environment = $1 AND address = $2`, environment, address)
}
