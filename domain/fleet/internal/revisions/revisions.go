package revisions

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fleet/state"
	"rollcall/domain/inventory"
	"rollcall/domain/parallel"
	"rollcall/domain/revision"
)

// Encoding is how a revision's hosts were stored.
type Encoding struct {
	shared blob.Hash
	hosts  map[string]encodedHost
}

type encodedHost struct {
	host *inventory.Host
	state.Snapshot
}

// Remember keeps how a saved revision was encoded, in place of the one before it. That of a deleted node set is nil.
func (c *Core) Remember(before, after state.Head, encoded *Encoding) {
	c.encodings.Remove(before.Revision)
	if encoded != nil {
		c.encodings.Put(after.Revision, encoded, len(encoded.hosts))
	}
}

// EncodeAfter is Encode, less the work for the hosts that the revision before it has alike.
func (c *Core) EncodeAfter(before state.Head, compiled *revision.Revision, blobs blob.Batch) (state.Head, *Encoding, error) {
	previous, _ := c.encodings.Get(before.Revision)
	return cmp.Or(previous, new(Encoding)).encodeSuccessor(compiled, blobs)
}

// SnapshotOf returns how a host was stored.
func (e *Encoding) SnapshotOf(host string) state.Snapshot { return e.hosts[host].Snapshot }

// Expire drops what has not been used for a while, and returns how much.
func (c *Core) Expire() int { return c.decoded.Expire() + c.encodings.Expire() }

// A revision is stored as a list of blobs: first what its machines share, then
// each host. So an edit to one host stores one host, and reading one costs the
// same in any size of set.

// storedJSON is encoding/json's format. The newer package reads it in one pass, not three.
var storedJSON = json.JoinOptions(json.Deterministic(true), json.FormatNilSliceAsNull(true), json.FormatNilMapAsNull(true),
	jsonv1.OmitEmptyWithLegacySemantics(true), jsonv1.FormatDurationAsNano(true), jsontext.AllowDuplicateNames(true))

// Encode adds a revision to blobs, and returns its head.
func Encode(compiled *revision.Revision, blobs blob.Batch) (state.Head, error) {
	head, _, err := new(Encoding).encodeSuccessor(compiled, blobs)
	return head, err
}

// encodeSuccessor is encodeRevision, less the hosts that e's stored revision has alike.
func (e *Encoding) encodeSuccessor(compiled *revision.Revision, blobs blob.Batch) (state.Head, *Encoding, error) {
	shared, _, err := EncodeHosts(compiled, nil, blobs)
	if err != nil {
		return state.Head{}, nil, err
	}
	hosts := compiled.Inventory.Hosts
	next := &Encoding{shared: shared, hosts: make(map[string]encodedHost, len(hosts))}
	var changed []*inventory.Host
	for i, same := range parallel.Map(hosts, func(host *inventory.Host) bool {
		return shared == e.shared && reflect.DeepEqual(host, e.hosts[host.Name].host)
	}) {
		if same {
			next.hosts[hosts[i].Name] = encodedHost{hosts[i], e.hosts[hosts[i].Name].Snapshot}
		} else {
			changed = append(changed, hosts[i])
		}
	}
	_, snapshots, err := EncodeHosts(compiled, changed, blobs)
	for i, snapshot := range snapshots {
		next.hosts[changed[i].Name] = encodedHost{changed[i], snapshot}
	}
	parts := []blob.Hash{shared}
	for _, host := range hosts {
		parts = append(parts, next.hosts[host.Name].Host)
	}
	return state.Head{Key: compiled.Key(), Revision: blobs.PutList(parts), Shared: shared}, next, err
}

// EncodeHosts adds some hosts of a revision to blobs, with what they share.
func EncodeHosts(compiled *revision.Revision, hosts []*inventory.Host, blobs blob.Batch) (blob.Hash, []state.Snapshot, error) {
	encoded, err := json.Marshal(compiled, storedJSON)
	if err != nil {
		return "", nil, fmt.Errorf("encode %s: %w", compiled.Key(), err)
	}
	shared := blobs.Put(encoded)
	var adding sync.Mutex
	snapshots, err := parallel.Try(hosts, func(host *inventory.Host) (state.Snapshot, error) {
		encoded, err := json.Marshal(host, storedJSON)
		if err != nil {
			return state.Snapshot{}, fmt.Errorf("encode %s of %s: %w", host.Name, compiled.Key(), err)
		}
		own := blob.Batch{}
		snapshot := state.Snapshot{Fingerprint: compiled.Fingerprint(host), Shared: shared, Host: own.Put(encoded)}
		adding.Lock()
		defer adding.Unlock()
		maps.Copy(blobs, own)
		return snapshot, nil
	})
	return shared, snapshots, err
}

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
	stored, err := cmp.Or(saved, new(Encoding)).decodeRevision(ctx, source, hash)
	if err == nil {
		c.decoded.Put(hash, stored, len(stored.Inventory.Hosts))
	}
	return stored, err
}

// Decode returns a revision that the caller may change.
func Decode(ctx context.Context, source blob.Source, hash blob.Hash) (*revision.Revision, error) {
	return new(Encoding).decodeRevision(ctx, source, hash)
}

// decodeRevision shares e's hosts if it has them all, as it does for the first reader after a save.
func (e *Encoding) decodeRevision(ctx context.Context, source blob.Source, hash blob.Hash) (*revision.Revision, error) {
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

// ReadSnapshots returns the machine of each snapshot. Their revisions list no hosts.
func ReadSnapshots(ctx context.Context, source blob.Source, snapshots ...state.Snapshot) ([]revision.Machine, error) {
	hashes := make([]blob.Hash, len(snapshots))
	shared := map[blob.Hash]*revision.Revision{}
	for i, snapshot := range snapshots {
		if hashes[i] = snapshot.Host; shared[snapshot.Shared] == nil {
			decoded, err := ReadShared(ctx, source, snapshot.Shared)
			if err != nil {
				return nil, err
			}
			shared[snapshot.Shared] = decoded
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
	return parallel.Try(contents, func(content []byte) (*T, error) {
		decoded := new(T)
		if err := json.Unmarshal(content, decoded, storedJSON); err != nil {
			return nil, fmt.Errorf("decode a stored %T: %w", decoded, err)
		}
		return decoded, nil
	})
}
