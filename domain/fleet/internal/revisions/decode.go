package revisions

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fleet/state"
	"rollcall/domain/inventory"
	"rollcall/domain/parallel"
	"rollcall/domain/revision"
)

// Saved is Read for the revision that a node set's documents compile to now.
func (c *Core) Saved(ctx context.Context, tx state.Tx, key document.Key) (*revision.Revision, error) {
	head, err := tx.NodeSet(ctx, key)
	if err != nil {
		return nil, err
	}
	return c.Read(ctx, tx, head.Revision)
}

// Read returns a revision that others share, and so must not be changed.
func (c *Core) Read(ctx context.Context, source blob.Source, hash blob.Hash) (*revision.Revision, error) {
	if cached, found := c.decoded.Get(hash); found {
		return cached, nil
	}
	saved, _ := c.encodings.Get(hash)
	stored, err := cmp.Or(saved, new(Encoding)).decode(ctx, source, hash)
	if err == nil {
		c.decoded.Put(hash, stored, len(stored.Inventory.Hosts))
	}
	return stored, err
}

// Decode returns a revision that the caller may change.
func Decode(ctx context.Context, source blob.Source, hash blob.Hash) (*revision.Revision, error) {
	return new(Encoding).decode(ctx, source, hash)
}

// decode shares e's hosts if it has them all, as it does for the first reader after a save.
func (e *Encoding) decode(ctx context.Context, source blob.Source, hash blob.Hash) (*revision.Revision, error) {
	parts, err := blob.ReadList(ctx, source, hash)
	if err != nil {
		return nil, err
	}
	decoded, err := ReadShared(ctx, source, parts[0])
	if err != nil {
		return nil, err
	}
	hosts := e.hostsStoredAs(parts[1:])
	if slices.Contains(hosts, nil) {
		hosts, err = decodeAll[inventory.Host](ctx, source, parts[1:])
	}
	decoded.Inventory.Hosts = hosts
	return decoded, err
}

// hostsStoredAs returns the host of each hash, or nil for one that e lacks.
func (e *Encoding) hostsStoredAs(hashes []blob.Hash) []*inventory.Host {
	known := make(map[blob.Hash]*inventory.Host, len(e.hosts))
	for _, encoded := range e.hosts {
		known[encoded.Host] = encoded.host
	}
	hosts := make([]*inventory.Host, len(hashes))
	for i, hash := range hashes {
		hosts[i] = known[hash]
	}
	return hosts
}

// ReadShared returns a revision without its hosts. For no hash, as a new node set has, it is empty.
func ReadShared(ctx context.Context, source blob.Source, hash blob.Hash) (*revision.Revision, error) {
	if hash == "" {
		return new(revision.Revision), nil
	}
	decoded, err := decodeAll[revision.Revision](ctx, source, []blob.Hash{hash})
	if err != nil {
		return nil, err
	}
	return decoded[0], nil
}

// ReadSnapshots returns the machine of each snapshot. Their revisions list no hosts. A snapshot that names no host gives only that revision.
func ReadSnapshots(ctx context.Context, source blob.Source, snapshots ...state.Snapshot) ([]revision.Machine, error) {
	hashes := make([]blob.Hash, 0, len(snapshots))
	shared := map[blob.Hash]*revision.Revision{}
	for _, snapshot := range snapshots {
		if snapshot.Host != "" {
			hashes = append(hashes, snapshot.Host)
		}
		if shared[snapshot.Shared] == nil {
			decoded, err := ReadShared(ctx, source, snapshot.Shared)
			if err != nil {
				return nil, err
			}
			shared[snapshot.Shared] = decoded
		}
	}
	hosts, err := decodeAll[inventory.Host](ctx, source, hashes)
	if err != nil {
		return nil, err
	}
	machines := make([]revision.Machine, len(snapshots))
	for i, snapshot := range snapshots {
		if machines[i].Revision = shared[snapshot.Shared]; snapshot.Host != "" {
			machines[i].Host, hosts = hosts[0], hosts[1:]
		}
	}
	return machines, nil
}

func decodeAll[T any](ctx context.Context, source blob.Source, hashes []blob.Hash) ([]*T, error) {
	contents, err := blob.ReadAll(ctx, source, hashes)
	if err != nil {
		return nil, err
	}
	return parallel.Try(contents, func(content []byte) (*T, error) {
		decoded := new(T)
		if err := json.Unmarshal(content, decoded, storedJSON); err != nil {
			return nil, fmt.Errorf("decode a stored %T: %w", decoded, err)
		}
		return decoded, nil
	})
}
