package state

import (
	"rollcall/domain/blob"
	"rollcall/domain/document"
)

// Head points to a stored revision.
type Head struct {
	Key      document.Key
	Revision blob.Hash
	Shared   blob.Hash
	// Missing is how many VMs a pool has yet to create.
	Missing int
	// Unannounced says that a pool's members have changed since the sets that see it were compiled.
	Unannounced bool
}

// Snapshot points to one machine's configuration in a stored revision.
type Snapshot struct {
	Fingerprint  string
	Shared, Host blob.Hash
}
