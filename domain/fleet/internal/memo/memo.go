// Package memo remembers what is slow to work out. Entries are keyed by content, so they cannot go stale,
// also when another server writes. What they hold is shared, and must not be changed.
package memo

import (
	"cmp"
	"math"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	// rememberedHosts bounds each cache, at about 3 kB a host. The newest entry stays whatever its size.
	rememberedHosts = 120_000
	// EditedHosts is the bound for what only spares the next edit work, and takes more for a host.
	EditedHosts = 50_000
	// RememberFor is about how long a person pauses between two edits.
	RememberFor = time.Minute
)

// Cache drops what was used longest ago. The zero value is ready to use.
type Cache[K comparable, V any] struct {
	// MostHosts, unless it is zero, is another bound than the usual one.
	MostHosts int

	mu      sync.Mutex
	entries *simplelru.LRU[K, *cached[V]]
	hosts   int
}

type cached[V any] struct {
	value  V
	hosts  int
	usedAt time.Time
}

func (c *Cache[K, V]) lock() (unlock func()) {
	c.mu.Lock()
	if c.entries == nil {
		c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ K, entry *cached[V]) { c.hosts -= entry.hosts }) // fails only for no size
	}
	return c.mu.Unlock
}

// Get returns an entry, which counts as a use of it.
func (c *Cache[K, V]) Get(key K) (value V, found bool) {
	defer c.lock()()
	entry, found := c.entries.Get(key)
	if found {
		value, entry.usedAt = entry.value, time.Now()
	}
	return value, found
}

// Put adds or replaces an entry, whose size is the number of hosts that it describes.
func (c *Cache[K, V]) Put(key K, value V, hosts int) {
	defer c.lock()()
	c.entries.Remove(key)
	c.entries.Add(key, &cached[V]{value, hosts + 1, time.Now()})
	c.hosts += hosts + 1
	for c.hosts > cmp.Or(c.MostHosts, rememberedHosts) && c.entries.Len() > 1 {
		c.entries.RemoveOldest()
	}
}

// Remove drops an entry, if there is one.
func (c *Cache[K, V]) Remove(key K) {
	defer c.lock()()
	c.entries.Remove(key)
}

// Expire drops what has not been used for RememberFor, and returns how many entries that was.
func (c *Cache[K, V]) Expire() (dropped int) {
	defer c.lock()()
	for ; ; dropped++ {
		if _, oldest, found := c.entries.GetOldest(); !found || time.Since(oldest.usedAt) < RememberFor {
			return dropped
		}
		c.entries.RemoveOldest()
	}
}
