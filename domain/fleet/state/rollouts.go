package state

import (
	"context"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
)

// Record is a rollout with what only the engine needs of it.
type Record struct {
	rollout.Rollout
	Frozen Frozen
	Claim  Claim
	// WokenAt is when a job was last queued for it, or zero once a worker has come.
	WokenAt time.Time
}

// Claim is a worker's right to act on a rollout. Each new one has a higher epoch.
type Claim struct {
	Epoch int
	Until time.Time
}

// Held reports whether a worker still has the claim. It goes by the real clock.
func (c Claim) Held() bool { return time.Now().Before(c.Until) }

// RolloutTx stores rollouts. A Record comes without its machines and their counts.
type RolloutTx interface {
	VisitTx
	WakeTx
	Rollout(ctx context.Context, set document.Key, version int) (*Record, error)
	// Rollouts returns the newest first.
	Rollouts(ctx context.Context, set document.Key, page paging.Request) (paging.Page[*Record], error)
	// LastRollout returns the newest below a version that is no job and is in
	// one of the phases or, given none, in any. It returns nil if there is none, or that is Former.
	LastRollout(ctx context.Context, set document.Key, below int, phases ...rollout.Phase) (*Record, error)
	// SuccessBefore is LastRollout for the past: before a Former rollout, it finds a Former one.
	SuccessBefore(ctx context.Context, r *rollout.Rollout) (*Record, error)
	// PastRollouts returns all that are no job and not Former, oldest first.
	PastRollouts(ctx context.Context, set document.Key) ([]*Record, error)
	// Turns returns those that are under way or queued, in the order of rollout.CompareTurns.
	Turns(ctx context.Context, set document.Key) ([]*Record, error)
	// ActiveRollout returns the first of those, or nil.
	ActiveRollout(ctx context.Context, set document.Key) (*Record, error)
	ActiveRollouts(ctx context.Context) ([]*Record, error)
	// FailedJobs returns the newest record of each node set in an environment, where that is a job that failed.
	FailedJobs(ctx context.Context, environment string) ([]*Record, error)
	// PutRollout numbers a record whose version is 0. It leaves the machines alone.
	PutRollout(ctx context.Context, record *Record) error
}

// WakeTx queues work for the engine.
type WakeTx interface {
	// Wake queues a call of Service.Advance, if the transaction commits.
	Wake(ctx context.Context, set document.Key) error
	// WakeAtOnce is Wake for a call that does not wait until others have ended.
	WakeAtOnce(ctx context.Context, set document.Key) error
	// AtSite returns what queues calls for the servers of another site than the default one.
	AtSite(site string) WakeTx
}

// VisitTx stores each machine's part in a rollout.
type VisitTx interface {
	// LoadMachines fills in a rollout's machines, in the order in which they were first put, and its counts.
	LoadMachines(ctx context.Context, r *rollout.Rollout) error
	RolloutMachinesNamed(ctx context.Context, r *rollout.Rollout, names []string) ([]rollout.Machine, error)
	// CountMachines fills in only the counts.
	CountMachines(ctx context.Context, r *rollout.Rollout) error
	PutRolloutMachines(ctx context.Context, r *rollout.Rollout, machines []rollout.Machine) error
	DeleteRolloutMachines(ctx context.Context, r *rollout.Rollout) error
	// RunningMachines returns the machines that rollouts are working on.
	RunningMachines(ctx context.Context, environment string) ([]Visit, error)
}

// NamesOf returns the names of the machines that a rollout's entries act on.
func NamesOf(machines []rollout.Machine) []string {
	names := make([]string, len(machines))
	for i, machine := range machines {
		names[i] = machine.Subject()
	}
	return names
}

// CannotBe refuses what a rollout's phase does not allow, such as being "paused".
func CannotBe(record *Record, what string) error {
	phase := string(record.Phase)
	if record.Ending != "" {
		phase = "ending"
	}
	return fault.New(fault.Conflict, "Rollout %d of %s is %s, so it cannot be %s.", record.Version, record.Key(), phase, what)
}

// RefuseIfActive refuses what cannot be done while a node set has a rollout under way.
func RefuseIfActive(ctx context.Context, tx Tx, key document.Key) error {
	active, err := tx.ActiveRollout(ctx, key)
	if active != nil {
		return ErrUnderWay(active)
	}
	return err
}

// ErrUnderWay refuses what must wait for a rollout to end.
func ErrUnderWay(active *Record) error {
	return fault.New(fault.Conflict, "Rollout %d of %s is under way; wait for it to end, or cancel it.", active.Version, active.Key())
}
