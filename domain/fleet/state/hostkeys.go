package state

import (
	"context"
	"time"
)

// AddressKey is the pinned key of a host that is no machine, such as a jump host.
type AddressKey struct {
	// Address is as in known_hosts: host, or [host]:port.
	Address  string    `json:"address"`
	Key      string    `json:"key"`
	PinnedAt time.Time `json:"pinnedAt"`
}

// AddressKeyTx stores the keys of hosts that are no machine.
type AddressKeyTx interface {
	AddressKeys(ctx context.Context, environment string) ([]AddressKey, error)
	// AddAddressKey leaves a key that is pinned already.
	AddAddressKey(ctx context.Context, environment string, key AddressKey) error
	DeleteAddressKey(ctx context.Context, environment, address string) error
}
