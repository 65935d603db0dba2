package revisions

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"rollcall/domain/blob"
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

// encodeSuccessor is Encode, less the hosts that e's stored revision has alike.
func (e *Encoding) encodeSuccessor(compiled *revision.Revision, blobs blob.Batch) (state.Head, *Encoding, error) {
	shared, _, err := EncodeHosts(compiled, nil, blobs)
	if err != nil {
		return state.Head{}, nil, err
	}
	hosts := compiled.Inventory.Hosts
	next := &Encoding{shared: shared, hosts: make(map[string]encodedHost, len(hosts))}
	var changed []*inventory.Host
	isSame := func(host *inventory.Host) bool {
		return shared == e.shared && reflect.DeepEqual(host, e.hosts[host.Name].host)
	}
	for i, same := range parallel.Map(hosts, isSame) {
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
