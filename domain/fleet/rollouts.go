package fleet

import (
	"context"
	"slices"
	"time"

	"rollcall/domain/document"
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

func (c Claim) held() bool { return time.Now().Before(c.Until) }

// RolloutTx stores rollouts. A Record comes without its machines and their counts.
type RolloutTx interface {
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
	// PutRollout numbers a record whose version is 0. It leaves the machines alone.
	PutRollout(ctx context.Context, record *Record) error

	// LoadMachines fills in a rollout's machines, in the order in which they were first put, and its counts.
	LoadMachines(ctx context.Context, r *rollout.Rollout) error
	// CountMachines fills in only the counts.
	CountMachines(ctx context.Context, r *rollout.Rollout) error
	PutRolloutMachines(ctx context.Context, r *rollout.Rollout, machines []rollout.Machine) error
	DeleteRolloutMachines(ctx context.Context, r *rollout.Rollout) error
	// RunningMachines returns the machines that rollouts are working on.
	RunningMachines(ctx context.Context, environment string) ([]Visit, error)

	// Wake queues a call of Service.Advance, if the transaction commits.
	Wake(ctx context.Context, set document.Key) error
	// WakeAtOnce is Wake for a call that does not wait until others have ended.
	WakeAtOnce(ctx context.Context, set document.Key) error
}

// Rollout returns a rollout with its machines.
func (s *Service) Rollout(ctx context.Context, set document.Key, version int) (*rollout.Rollout, error) {
	return view(ctx, s, set, func(tx Tx) (*rollout.Rollout, error) {
		record, err := tx.Rollout(ctx, set, version)
		if err != nil {
			return nil, err
		}
		return &record.Rollout, tx.LoadMachines(ctx, &record.Rollout)
	})
}

// Rollouts lists a node set's rollouts and jobs with their machines, newest first.
func (s *Service) Rollouts(ctx context.Context, set document.Key, page paging.Request) (paging.Page[*rollout.Rollout], error) {
	return s.listRollouts(ctx, set, page, Tx.LoadMachines)
}

// RolloutSummaries is Rollouts with only the counts of machines, which costs far less.
func (s *Service) RolloutSummaries(ctx context.Context, set document.Key, page paging.Request) (paging.Page[*rollout.Rollout], error) {
	return s.listRollouts(ctx, set, page, Tx.CountMachines)
}

func (s *Service) listRollouts(ctx context.Context, set document.Key, page paging.Request, fill func(Tx, context.Context, *rollout.Rollout) error) (paging.Page[*rollout.Rollout], error) {
	return view(ctx, s, set, func(tx Tx) (none paging.Page[*rollout.Rollout], err error) {
		records, err := tx.Rollouts(ctx, set, page)
		if err == nil && records.Total == 0 {
			_, err = tx.NodeSet(ctx, set)
		}
		if err != nil {
			return none, err
		}
		return paging.Map(records, func(record *Record) (*rollout.Rollout, error) { return &record.Rollout, fill(tx, ctx, &record.Rollout) })
	})
}

// changeRollout is the one way in which a stored rollout changes.
func (s *Service) changeRollout(ctx context.Context, tx Tx, record *Record, change func() error) error {
	before := record.Rollout
	if err := change(); err != nil {
		return err
	}
	if err := tx.PutRollout(ctx, record); err != nil {
		return err
	}
	if record.Reason != before.Reason && record.Reason != "" {
		if err := tx.AddLines(ctx, &record.Rollout, []rollout.Line{{At: s.config.Now(), Text: record.Reason}}); err != nil {
			return err
		}
	}
	if err := s.notify(ctx, tx, &before, &record.Rollout); err != nil {
		return err
	}
	if record.Phase == before.Phase || record.Phase.Active() {
		return nil
	}
	if err := s.rollBackFailure(ctx, tx, record); err != nil {
		return err
	}
	return s.passTurn(ctx, tx, record)
}

// disownRollouts keeps a new node set from going back to what a deleted one of its name shipped. Those rollouts stay as history.
func disownRollouts(ctx context.Context, tx Tx, set document.Key) error {
	records, err := paging.All(func(page paging.Request) (paging.Page[*Record], error) { return tx.Rollouts(ctx, set, page) })
	for _, record := range slices.DeleteFunc(records, func(record *Record) bool { return record.Former }) {
		record.Former = true
		if err := tx.PutRollout(ctx, record); err != nil {
			return err
		}
	}
	return err
}

// wake has a worker look at a rollout. Call it within changeRollout.
func wake(ctx context.Context, tx Tx, record *Record) error {
	record.WokenAt = time.Now()
	if record.Urgent() {
		return tx.WakeAtOnce(ctx, record.Key())
	}
	return tx.Wake(ctx, record.Key())
}

// end closes a rollout. Call it within changeRollout. A machine that was cut short has failed, and one on trial is not done.
func (s *Service) end(ctx context.Context, tx Tx, record *Record, phase rollout.Phase, reason string) error {
	if err := tx.LoadMachines(ctx, &record.Rollout); err != nil {
		return err
	}
	var cut, unproven []rollout.Machine
	for _, machine := range record.Machines {
		switch {
		case machine.State == rollout.StateRunning:
			machine.State, machine.Message, machine.FinishedAt = rollout.StateFailed, "The rollout ended while this machine was running.", s.config.Now()
			cut = append(cut, machine)
		case record.OnTrial(machine):
			machine.State, machine.Message = rollout.StatePending, "Its playbooks ran, but the rollout ended before it had passed its checks and soak."
			unproven = append(unproven, machine)
		}
	}
	record.Phase, record.Reason, record.FinishedAt = phase, reason, s.config.Now()
	record.Ending, record.Wait, record.Trial, record.Claim.Until = "", nil, nil, time.Time{}
	if err := tx.PutRolloutMachines(ctx, &record.Rollout, slices.Concat(cut, unproven)); err != nil {
		return err
	}
	if err := markUnproven(ctx, tx, record, unproven); err != nil {
		return err
	}
	// Where a pool's move was cut short, the members' phases tell what became of each VM.
	return putResults(ctx, tx, record, slices.DeleteFunc(cut, func(machine rollout.Machine) bool { return machine.Motive != "" }), nil)
}
