package fleet

import (
	"context"
	"encoding/json"
	"fmt"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/inventory"
	"rollcall/domain/revision"
)

// A revision is stored as a list of blobs: first what its machines share, then
// each host. So an edit to one host stores one host, and reading one costs the
// same in any size of set.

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

// encodeRevision adds a revision to blobs, and returns its head and a snapshot of each host.
func encodeRevision(compiled *revision.Revision, blobs blob.Batch) (Head, []Snapshot, error) {
	shared, snapshots, err := encodeHosts(compiled, compiled.Inventory.Hosts, blobs)
	parts := []blob.Hash{shared}
	for _, snapshot := range snapshots {
		parts = append(parts, snapshot.Host)
	}
	return Head{Key: compiled.Key(), Revision: blobs.PutList(parts), Shared: shared}, snapshots, err
}

// encodeHosts adds some hosts of a revision to blobs, with what they share.
func encodeHosts(compiled *revision.Revision, hosts []*inventory.Host, blobs blob.Batch) (blob.Hash, []Snapshot, error) {
	encoded, err := json.Marshal(compiled)
	if err != nil {
		return "", nil, fmt.Errorf("encode %s: %w", compiled.Key(), err)
	}
	shared, snapshots := blobs.Put(encoded), make([]Snapshot, len(hosts))
	for i, host := range hosts {
		if encoded, err = json.Marshal(host); err != nil {
			return "", nil, fmt.Errorf("encode %s of %s: %w", host.Name, compiled.Key(), err)
		}
		snapshots[i] = Snapshot{Fingerprint: compiled.Fingerprint(host), Shared: shared, Host: blobs.Put(encoded)}
	}
	return shared, snapshots, nil
}

func (s *Service) currentRevision(ctx context.Context, tx Tx, key document.Key) (*revision.Revision, error) {
	head, err := tx.NodeSet(ctx, key)
	if err != nil {
		return nil, err
	}
	return s.readRevision(ctx, tx, head.Revision)
}

// readRevision returns a revision that others share, and so must not be changed.
func (s *Service) readRevision(ctx context.Context, source blob.Source, hash blob.Hash) (*revision.Revision, error) {
	if cached, found := s.revisions.Get(hash); found {
		return cached, nil
	}
	stored, err := decodeRevision(ctx, source, hash)
	if err == nil {
		s.revisions.Add(hash, stored)
	}
	return stored, err
}

func decodeRevision(ctx context.Context, source blob.Source, hash blob.Hash) (*revision.Revision, error) {
	parts, err := blob.ReadList(ctx, source, hash)
	if err != nil {
		return nil, err
	}
	shared, err := decodeAll[revision.Revision](ctx, source, parts[:1])
	if err != nil {
		return nil, err
	}
	shared[0].Inventory.Hosts, err = decodeAll[inventory.Host](ctx, source, parts[1:])
	return shared[0], err
}

// readSnapshots returns the machine of each snapshot. Their revisions list no hosts.
func readSnapshots(ctx context.Context, source blob.Source, snapshots ...Snapshot) ([]revision.Machine, error) {
	hashes := make([]blob.Hash, len(snapshots))
	shared := map[blob.Hash]*revision.Revision{}
	for i, snapshot := range snapshots {
		if hashes[i] = snapshot.Host; shared[snapshot.Shared] == nil {
			decoded, err := decodeAll[revision.Revision](ctx, source, []blob.Hash{snapshot.Shared})
			if err != nil {
				return nil, err
			}
			shared[snapshot.Shared] = decoded[0]
		}
	}
	hosts, err := decodeAll[inventory.Host](ctx, source, hashes)
	machines := make([]revision.Machine, len(hosts))
	for i, host := range hosts {
		machines[i] = revision.Machine{Revision: shared[snapshots[i].Shared], Host: host}
	}
	return machines, err
}

func decodeAll[T any](ctx context.Context, source blob.Source, hashes []blob.Hash) ([]*T, error) {
	contents, err := blob.ReadAll(ctx, source, hashes)
	if err != nil {
		return nil, err
	}
	decoded := make([]*T, len(contents))
	for i, content := range contents {
		if err := json.Unmarshal(content, &decoded[i]); err != nil {
			return nil, fmt.Errorf("decode blob %s: %w", hashes[i], err)
		}
	}
	return decoded, nil
}
