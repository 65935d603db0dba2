package state

import (
	"context"
	"maps"
	"slices"
	"time"

	"rollcall/domain/document"
)

// Subject is something that compiling reads, and that has a generation of its own.
type Subject string

const (
	// Everything is read by every compile.
	Everything Subject = "everything"
	// Chains is which node set is promoted from which.
	Chains Subject = "chains"
)

// Itself is a document with the state that is laid over it. For a node set that includes its machines and members.
func Itself(key document.Key) Subject {
	return Subject(string(key.Kind) + "/" + key.Environment + "/" + key.Name)
}

// UsersOf is the documents that name one.
func UsersOf(key document.Key) Subject { return "users of " + Itself(key) }

// AllOf is the documents of a kind. The environment of a shared kind is empty.
func AllOf(kind document.Kind, environment string) Subject {
	return "all of " + Itself(document.Key{Kind: kind, Environment: environment})
}

// SetsOf returns the node sets that some machines are in, each once.
func SetsOf(machines []*Machine) []Subject {
	sets := map[Subject]bool{}
	for _, machine := range machines {
		sets[Itself(machine.Set())] = true
	}
	return slices.Collect(maps.Keys(sets))
}

// Lock keeps other edits from changing some subjects. It only spares its holder work, so it is safe to lose.
type Lock struct {
	Holder string
	Until  time.Time
}

// GenerationTx tells an edit whether what it was compiled from still stands.
type GenerationTx interface {
	// NextGenerationOf starts a generation, and makes it that of the changed subjects.
	NextGenerationOf(ctx context.Context, changed ...Subject) error
	ChangedSince(ctx context.Context, generation int) ([]Subject, error)

	// Locked returns the subjects that others than the holder have locked. It goes by the real clock.
	Locked(ctx context.Context, holder string) ([]Subject, error)
	PutLock(ctx context.Context, lock Lock, subjects []Subject) error
	// DeleteLock also deletes those that have lapsed.
	DeleteLock(ctx context.Context, holder string) error
}
