// Package parallel spreads work on a long list over every core.
package parallel

import (
	"iter"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// These keep the cores equally busy when some items take longer than others.
const (
	runsPerCore = 32
	leadPerCore = 4
)

// Map returns what convert makes of each item, in order.
func Map[Item, Result any](items []Item, convert func(Item) Result) []Result {
	results, _ := Try(items, func(item Item) (Result, error) { return convert(item), nil })
	return results
}

// Try is Map for a conversion that can fail. It returns one of the errors.
func Try[Item, Result any](items []Item, convert func(Item) (Result, error)) ([]Result, error) {
	results, cores := make([]Result, len(items)), runtime.GOMAXPROCS(0)
	size := len(items)/(cores*runsPerCore) + 1
	var group errgroup.Group
	group.SetLimit(cores)
	for start := 0; start < len(items); start += size {
		group.Go(func() (err error) {
			for i := start; i < min(start+size, len(items)) && err == nil; i++ {
				results[i], err = convert(items[i])
			}
			return err
		})
	}
	return results, group.Wait()
}

// Ahead is Map for items and results that need not all be in memory at once: it keeps
// only a few items ahead of its reader. The items are drawn in the reader's goroutine.
func Ahead[Item, Result any](items iter.Seq[Item], convert func(Item) Result) iter.Seq[Result] {
	return func(yield func(Result) bool) {
		lead := leadPerCore * runtime.GOMAXPROCS(0)
		var pending []chan Result
		for item := range items {
			result := make(chan Result, 1) // so that its goroutine ends even if the reader has stopped
			go func() { result <- convert(item) }()
			if pending = append(pending, result); len(pending) > lead {
				if !yield(<-pending[0]) {
					return
				}
				pending = pending[1:]
			}
		}
		for _, result := range pending {
			if !yield(<-result) {
				return
			}
		}
	}
}
