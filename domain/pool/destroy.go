package pool

import "context"

// DestroyChecker is a Provider that can tell beforehand that it would refuse to destroy a VM.
type DestroyChecker interface {
	// CheckDestroy changes nothing. It returns the refusal, with its remedy, or nil.
	CheckDestroy(ctx context.Context, spec Spec) error
}
