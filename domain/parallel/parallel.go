// Package parallel spreads work on a long list over every core.
package parallel

import (
	"runtime"

	"golang.org/x/sync/errgroup"
)

// runsPerCore keeps the cores equally busy when some items take longer than others.
const runsPerCore = 32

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
