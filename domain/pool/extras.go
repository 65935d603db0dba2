package pool

import (
	"context"

	"rollcall/domain/machineclass"
)

// Preparer is a Provider that has slow work to do before the first VM of a class, such as fetching its image.
type Preparer interface {
	// Prepare does that work, or returns what stands in its way. Create does it too, but by then an old VM may be gone.
	Prepare(ctx context.Context, class machineclass.Class) ([]string, error)
}

// ConsoleReader is a Provider that records what its guests write to their serial consoles.
type ConsoleReader interface {
	// Console returns the last lines as plain text, or "" if there are none.
	Console(ctx context.Context, spec Spec, lines int) (string, error)
}

// Browser is a Provider that can list what a Cloud may name.
type Browser interface {
	Offers(ctx context.Context) (Offers, error)
}

// Offers are names as a Cloud's fields take them.
type Offers struct {
	Storage, Networks, Images []string
	// Datacenters and Clusters are for providers that have them.
	Datacenters, Clusters []string
}
