package decisions

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/internal/texts"
	"rollcall/domain/fleet/state"
	"rollcall/domain/pool"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// Intent is an action that someone has in mind for a node set.
type Intent struct {
	Kind rollout.Kind `json:"action" enum:"rollout,retry,rollback,job,correct-drift,scale,replace"`
	// Decision is the ID of the one that was reviewed. Acting is stale if it would be another by now.
	Decision string `json:"decision,omitempty"`

	// All and Latest are for a rollout, and Limit for a rollout or a job.
	All    bool     `json:"all,omitempty"`
	Latest bool     `json:"latest,omitempty"`
	Limit  []string `json:"limit,omitempty"`
	// ToVersion and EarlierSecrets are as in a RollbackRequest.
	ToVersion      int  `json:"toVersion,omitempty"`
	EarlierSecrets bool `json:"earlierSecrets,omitempty"`
	// Queue lets a job wait its turn on a busy node set.
	Job   *rollout.Job `json:"job,omitempty"`
	Queue bool         `json:"queue,omitempty"`
	// Replicas is for scaling, Machine for replacing, and Version for a retry.
	Replicas *int   `json:"replicas,omitempty"`
	Machine  string `json:"machine,omitempty"`
	Version  int    `json:"version,omitempty"`
}

// Order is an intent with what only Rollcall itself can say of it.
type Order struct {
	Intent
	// Author is by default the actor. message and causes have defaults too, except in a rollout.
	Author, Message string
	Causes          []rollout.Cause
	// Triggered says that nobody asked for the rollout.
	Triggered bool
	// Unsaved stands in for the saved revision, if the rollout brings new images.
	Unsaved *revision.Revision
	// Failed is the rollout that an automatic rollback follows.
	Failed *state.Record
	// Dead are the members to repair.
	Dead []pool.Member
	// Waited is a job that is decided again, with the live revisions.
	Waited *state.Record
}

// Decision is what an action ships, and what it does to each machine. Dialogs show
// it, the engine carries it out, and the rollout keeps it.
type Decision struct {
	// ID is the same for as long as acting would do the same.
	ID       string `json:"id"`
	Revision string `json:"revision"`
	rollout.Summary
	// ToVersion is a rollback's target.
	ToVersion int `json:"toVersion,omitempty"`
	// Machines include those that are skipped.
	Machines []plans.MachinePlan `json:"machines"`
	// Wait is what it would wait for first.
	Wait *rollout.Wait `json:"waiting,omitempty"`
	// Playbook is that of a job which names one.
	Playbook *revision.Playbook `json:"playbook,omitempty"`
}

// LosesDisks reports whether any data disk is deleted.
func (d *Decision) LosesDisks() bool {
	return slices.ContainsFunc(d.Machines, func(machine plans.MachinePlan) bool { return len(machine.LostDisks) > 0 })
}

// Resolution is a decision in the form in which it is stored.
type Resolution struct {
	// Record has its machines, and no version yet.
	Record *state.Record
	Cargo  *cargo
	// Before is what those machines have now, by name.
	Before map[string]prior
	// Superseded are the waiting rollouts whose place it takes.
	Superseded []*state.Record
}

// ErrOtherDecision is no Stale fault, since those have a request for a rollout judged again.
var ErrOtherDecision = fault.New(fault.Conflict, "What this would do has changed since it was reviewed. Review it again.")

// ID leaves out what can change without any effect on machines, such as where in a document a value stands.
func (r *Resolution) ID() string {
	record, shipped := r.Record, r.Cargo.revision
	var playbooks []string
	for _, playbook := range revisions.PlaybooksOf(shipped, record.Frozen.Playbook) {
		playbooks = append(playbooks, playbook.Digest)
	}
	content, _ := json.Marshal([]any{ // of types that always encode
		record.Kind(), record.Digest, playbooks, record.Policy, record.Job, record.Rollback,
		record.Decision.Budget, record.Decision.Retiring, record.Machines, r.Before,
	})
	return texts.Hash(string(content))[:32]
}

func (r *Resolution) CheckReviewed(id string) error {
	if id != "" && id != r.ID() {
		return ErrOtherDecision
	}
	return nil
}

// Check refuses a field that the action would ignore, since that is more than was asked for.
func (i Intent) Check() error {
	takes := map[rollout.Kind][]string{
		rollout.KindRollout:    {"all", "latest", "limit"},
		rollout.KindRetry:      {"version"},
		rollout.KindRollback:   {"toVersion", "earlierSecrets"},
		rollout.KindJob:        {"job", "limit", "queue"},
		rollout.KindCorrection: {},
		rollout.KindScale:      {"replicas"},
		rollout.KindReplace:    {"machine"},
	}[i.Kind]
	if takes == nil {
		return fault.New(fault.Invalid, "There is no action %.40q; use rollout, retry, rollback, job, correct-drift, scale or replace.", i.Kind)
	}
	for _, field := range []struct {
		name          string
		given, needed bool
	}{
		{"all", i.All, false}, {"latest", i.Latest, false}, {"limit", len(i.Limit) > 0, false}, {"queue", i.Queue, false},
		{"toVersion", i.ToVersion != 0, false}, {"earlierSecrets", i.EarlierSecrets, false},
		{"job", i.Job != nil, true}, {"replicas", i.Replicas != nil, true}, {"machine", i.Machine != "", true}, {"version", i.Version != 0, true},
	} {
		switch taken := slices.Contains(takes, field.name); {
		case field.given && !taken:
			return fault.New(fault.Invalid, "The action %s takes no %s; leave it out.", i.Kind, field.name)
		case !field.given && taken && field.needed:
			return fault.New(fault.Invalid, "The action %s needs %s; add it.", i.Kind, field.name)
		}
	}
	if i.Job != nil {
		return CheckJob(*i.Job)
	}
	return nil
}

// Resolve reads all that a decision depends on, and makes it.
func (c *Core) Resolve(ctx context.Context, tx state.Tx, set document.Key, o Order) (*Resolution, error) {
	st, err := c.readStanding(ctx, tx, set)
	if err != nil {
		return nil, err
	}
	if o.Unsaved != nil {
		st.saved = o.Unsaved
	}
	if o.Kind == rollout.KindRetry {
		return c.resolveRetry(ctx, tx, st, o.Version)
	}
	loaded, err := c.loadCargo(ctx, tx, st, o)
	if err != nil {
		return nil, err
	}
	o.Author = cmp.Or(o.Author, access.ActorOf(ctx).Name)
	return decide(st, loaded, o)
}

// GoodLine returns the distinct revisions that have reached a whole node set, oldest first, each as the rollout that first brought it.
func (s *Service) GoodLine(ctx context.Context, set document.Key) ([]*rollout.Rollout, error) {
	return permit.View(ctx, s.config.Store, "read good line", set, func(tx state.Tx) ([]*rollout.Rollout, error) {
		if _, err := tx.NodeSet(ctx, set); err != nil {
			return nil, err
		}
		past, err := s.core().ReadPast(ctx, tx, set)
		var line []*rollout.Rollout
		for _, milestone := range past.Line {
			line = append(line, milestone.First)
		}
		return line, err
	})
}
