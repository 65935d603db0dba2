package plans

import (
	"context"
	"errors"
	"maps"

	"rollcall/domain/fleet/internal/sources"
	"rollcall/domain/provisioning"
)

// unreadError asks for repositories or image sources to be read before a draft is tried again.
type unreadError struct {
	requests []sources.ReadRequest
	queries  []provisioning.ImageQuery
}

func (unreadError) Error() string { return "sources have yet to be read" }

// WithReadings plans or applies an edit. It reads the sources that the edit needs
// between attempts, so that a slow one holds up no transaction and nobody else.
func (c *Core) WithReadings(ctx context.Context, edit Edit, attempt func(context.Context, Edit) (*Plan, error)) (*Plan, error) {
	for {
		plan, err := attempt(ctx, edit)
		unread, mustRead := errors.AsType[unreadError](err)
		if !mustRead {
			return plan, err
		}
		listings := c.sources.ReadImageSources(ctx, unread.queries, sources.ListingAge)
		readings, err := c.sources.ReadPlaybooks(ctx, unread.requests)
		if err != nil {
			return nil, err
		}
		edit.readings, edit.listings = overlaid(edit.readings, readings), overlaid(edit.listings, listings)
	}
}

func overlaid[M ~map[K]V, K comparable, V any](below, above M) M {
	both := M{}
	maps.Copy(both, below)
	maps.Copy(both, above)
	return both
}
