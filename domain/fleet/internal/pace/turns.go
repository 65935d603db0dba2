package pace

import (
	"context"
	"sync"
)

// Turns lets one caller in at a time for each key. The zero value is ready to use.
type Turns[K comparable] struct {
	mu    sync.Mutex
	doors map[K]*door
}

type door struct {
	place   chan struct{}
	callers int
}

// Enter waits for a key's turn.
func (t *Turns[K]) Enter(ctx context.Context, key K) (leave func(), err error) {
	place := t.count(key, +1)
	free, err := Enter(ctx, place)
	if err != nil {
		t.count(key, -1)
		return nil, err
	}
	return func() {
		free()
		t.count(key, -1)
	}, nil
}

// count keeps a key's place for as long as it has callers.
func (t *Turns[K]) count(key K, more int) (place chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.doors == nil {
		t.doors = map[K]*door{}
	}
	if t.doors[key] == nil {
		t.doors[key] = &door{place: make(chan struct{}, 1)}
	}
	d := t.doors[key]
	if d.callers += more; d.callers == 0 {
		delete(t.doors, key)
	}
	return d.place
}
