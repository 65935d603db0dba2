package decisions

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"rollcall/domain/access"
	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/internal/texts"
	"rollcall/domain/fleet/state"
	"rollcall/domain/rollout"
)

// Resolution is a decision in the form in which it is stored.
type Resolution struct {
	// Record has its machines, and no version yet.
	Record *state.Record
	// Superseded are the waiting rollouts whose place it takes.
	Superseded []*state.Record

	cargo *cargo
	// before is what the machines have now, by name.
	before map[string]prior
	// leftOut and guarded are for a rehearsal.
	leftOut []rollout.Machine
	guarded bool
}

// ErrOtherDecision is no Stale fault, since those have a request for a rollout judged again.
var ErrOtherDecision = fault.New(fault.Conflict, "What this would do has changed since it was reviewed. Review it again.")

// id leaves out what can change without any effect on machines, such as where in a document a value stands.
func (r *Resolution) id() string {
	record, shipped := r.Record, r.cargo.revision
	var playbooks []string
	for _, playbook := range revisions.PlaybooksOf(shipped, record.Frozen.Playbook) {
		playbooks = append(playbooks, playbook.Digest)
	}
	content, _ := json.Marshal([]any{ // of types that always encode
		record.Kind(), record.Digest, playbooks, record.Policy, record.Job, record.Rollback,
		record.Decision.Budget, record.Decision.Retiring, record.Machines, r.before,
	})
	return texts.Hash(string(content))[:32]
}

// CheckReviewed refuses a decision other than the one with an ID. Without an ID, any will do.
func (r *Resolution) CheckReviewed(id string) error {
	if id != "" && id != r.id() {
		return ErrOtherDecision
	}
	return nil
}

// Resolve reads all that a decision depends on, and makes it.
func (c *Core) Resolve(ctx context.Context, tx state.Tx, set document.Key, o Order) (*Resolution, error) {
	read := func() (*standing, error) { return c.readStanding(ctx, tx, set) }
	if o.proposed != nil {
		read = func() (*standing, error) { return c.readProposed(ctx, tx, o.proposed) }
	}
	st, err := read()
	if err != nil {
		return nil, err
	}
	if o.Unsaved != nil {
		st.saved = o.Unsaved
	}
	if o.Kind == rollout.KindRetry {
		return c.resolveRetry(ctx, tx, st, o.Version)
	}
	if o.Job != nil && o.Job.Template != "" && o.waited == nil {
		if o, err = c.fillIn(ctx, tx, set, o); err != nil {
			return nil, err
		}
	}
	loaded, err := c.loadCargo(ctx, tx, st, o)
	if err != nil {
		return nil, err
	}
	o.Author = cmp.Or(o.Author, access.ActorOf(ctx).Name)
	return decide(st, loaded, o)
}

// Encode returns the blobs that must be stored with the record, and has that point to them.
func (r *Resolution) Encode() (blob.Batch, error) {
	encoded, err := json.Marshal(r.before)
	r.Record.Before = string(r.cargo.blobs.Put(encoded))
	return r.cargo.blobs, err
}

// Present puts a resolution as people read it.
func (r *Resolution) Present(ctx context.Context, tx state.Tx, around rollout.Surroundings) (_ *Decision, err error) {
	record := r.Record
	decision := &Decision{ID: r.id(), Revision: record.Revision, Commits: record.Commits, Summary: *record.Decision, Playbook: record.Frozen.Playbook}
	if record.Rollback != nil {
		decision.ToVersion = record.Rollback.ToVersion
	}
	if slices.ContainsFunc(r.Superseded, func(other *state.Record) bool { return around.Turn != nil && other.Version == around.Turn.Version }) {
		around.Turn = nil
	}
	decision.Wait = rollout.Guard(&record.Rollout, around, rollout.NextBatch).Wait
	decision.Machines, err = explainVisits(ctx, tx, &record.Rollout, r.before, r.cargo)
	return decision, err
}
