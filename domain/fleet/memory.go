package fleet

import (
	"context"
	"math"
	"runtime/debug"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/inventory"
	"rollcall/domain/revision"
)

const (
	// rememberedHosts bounds each cache, at about 3 kB a host. The newest entry stays whatever its size.
	rememberedHosts = 120_000
	// rememberFor is about how long a person pauses between two edits.
	rememberFor = time.Minute
)

// memory is what has lately been decoded or encoded. It is keyed by content, so it
// cannot go stale, also when another server writes. What it holds is shared, and must not be changed.
type memory struct {
	nodeSets  cache[storedText, *document.Document]
	revisions cache[blob.Hash, *revision.Revision]
	// encodings are by revision, for those that this server has saved.
	encodings cache[blob.Hash, *encoding]
	// digests are of revisions that the first release shipped. They are small, and so never expire.
	digests cache[blob.Hash, string]
}

type storedText struct {
	key  document.Key
	text blob.Hash
}

// encoding is how a revision's hosts were stored.
type encoding struct {
	shared blob.Hash
	hosts  map[string]encodedHost
}

type encodedHost struct {
	host *inventory.Host
	Snapshot
}

// remember keeps what a saved draft has worked out, which the next edit mostly repeats.
func (m *memory) remember(d *draft) {
	for _, version := range d.versions {
		if doc := d.input.Documents[version.Key]; doc != nil {
			m.rememberDocument(version, doc)
		}
	}
	for _, set := range d.sets {
		if m.encodings.remove(set.before.Revision); set.encoding != nil {
			m.encodings.put(set.head.Revision, set.encoding, len(set.encoding.hosts))
		}
	}
}

func (m *memory) rememberDocument(version Version, doc *document.Document) {
	spec, isNodeSet := doc.Spec.(*document.NodeSet)
	if stored, known := doc.AsStored(); known && isNodeSet {
		m.nodeSets.put(storedText{version.Key, version.Text}, stored, len(spec.Nodes))
	}
}

// release gives the system back what has not been used for a while.
func (m *memory) release(context.Context) error {
	if m.nodeSets.expire()+m.revisions.expire()+m.encodings.expire() > 0 {
		debug.FreeOSMemory()
	}
	return nil
}

// cache drops what was used longest ago. The zero value is ready to use.
type cache[K comparable, V any] struct {
	mu      sync.Mutex
	entries *simplelru.LRU[K, *cached[V]]
	hosts   int
}

type cached[V any] struct {
	value  V
	hosts  int
	usedAt time.Time
}

func (c *cache[K, V]) lock() (unlock func()) {
	if c.mu.Lock(); c.entries == nil {
		c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ K, entry *cached[V]) { c.hosts -= entry.hosts }) // fails only for no size
	}
	return c.mu.Unlock
}

func (c *cache[K, V]) get(key K) (value V, found bool) {
	defer c.lock()()
	entry, found := c.entries.Get(key)
	if found {
		value, entry.usedAt = entry.value, time.Now()
	}
	return value, found
}

func (c *cache[K, V]) put(key K, value V, hosts int) {
	defer c.lock()()
	c.entries.Remove(key)
	c.entries.Add(key, &cached[V]{value, hosts + 1, time.Now()})
	for c.hosts += hosts + 1; c.hosts > rememberedHosts && c.entries.Len() > 1; {
		c.entries.RemoveOldest()
	}
}

func (c *cache[K, V]) remove(key K) {
	defer c.lock()()
	c.entries.Remove(key)
}

// expire returns how many entries it has dropped.
func (c *cache[K, V]) expire() (dropped int) {
	defer c.lock()()
	for ; ; dropped++ {
		if _, oldest, found := c.entries.GetOldest(); !found || time.Since(oldest.usedAt) < rememberFor {
			return dropped
		}
		c.entries.RemoveOldest()
	}
}
