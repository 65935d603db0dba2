package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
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

// order is an intent with what only Rollcall itself can say of it.
type order struct {
	Intent
	// author is by default the actor. message and causes have defaults too, except in a rollout.
	author, message string
	causes          []rollout.Cause
	// triggered says that nobody asked for the rollout.
	triggered bool
	// unsaved stands in for the saved revision, if the rollout brings new images.
	unsaved *revision.Revision
	// failed is the rollout that an automatic rollback follows.
	failed *Record
	// dead are the members to repair.
	dead []pool.Member
	// waited is a job that is decided again, with the live revisions.
	waited *Record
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
	Machines []MachinePlan `json:"machines"`
	// Wait is what it would wait for first.
	Wait *rollout.Wait `json:"waiting,omitempty"`
	// Playbook is that of a job which names one.
	Playbook *revision.Playbook `json:"playbook,omitempty"`
}

// LosesDisks reports whether any data disk is deleted.
func (d *Decision) LosesDisks() bool {
	return slices.ContainsFunc(d.Machines, func(machine MachinePlan) bool { return len(machine.LostDisks) > 0 })
}

// resolution is a decision in the form in which it is stored.
type resolution struct {
	// record has its machines, and no version yet.
	record *Record
	cargo  *cargo
	// before is what those machines have now, by name.
	before map[string]prior
	// superseded are the waiting rollouts whose place it takes.
	superseded []*Record
}

// errOtherDecision is no Stale fault, since those have a request for a rollout judged again.
var errOtherDecision = fault.New(fault.Conflict, "What this would do has changed since it was reviewed. Review it again.")

// id leaves out what can change without any effect on machines, such as where in a document a value stands.
func (r *resolution) id() string {
	record, shipped := r.record, r.cargo.revision
	var playbooks []string
	for _, playbook := range playbooksOf(shipped, record.Frozen.Playbook) {
		playbooks = append(playbooks, playbook.Digest)
	}
	content, _ := json.Marshal([]any{ // of types that always encode
		record.Kind(), record.Digest, playbooks, record.Policy, record.Job, record.Rollback,
		record.Decision.Budget, record.Decision.Retiring, record.Machines, r.before,
	})
	return hashText(string(content))[:32]
}

func (r *resolution) checkReviewed(id string) error {
	if id != "" && id != r.id() {
		return errOtherDecision
	}
	return nil
}

// Decide returns what Act would do now, or why it would refuse. It changes nothing.
func (s *Service) Decide(ctx context.Context, set document.Key, intent Intent) (*Decision, error) {
	if err := mayRead(ctx, set); err != nil {
		return nil, err
	}
	if err := intent.check(); err != nil {
		return nil, err
	}
	o := order{Intent: intent}
	var err error
	switch intent.Kind {
	case rollout.KindRollout:
		o.unsaved, err = s.withNewImages(ctx, set, intent.Latest)
	case rollout.KindScale:
		err = s.checkScaling(ctx, set, *intent.Replicas)
	default:
	}
	if err != nil {
		return nil, err
	}
	return view(ctx, s, set, func(tx Tx) (*Decision, error) {
		resolved, err := s.resolveOrder(ctx, tx, set, o)
		if err != nil {
			return nil, err
		}
		return s.present(ctx, tx, resolved)
	})
}

// Act carries out an intent. It returns nil if there is no drift to correct.
func (s *Service) Act(ctx context.Context, set document.Key, intent Intent) (started *rollout.Rollout, err error) {
	if err := mayChange(ctx, set); err != nil {
		return nil, err
	}
	if err := intent.check(); err != nil {
		return nil, err
	}
	switch intent.Kind {
	case rollout.KindRollout:
		started, err = s.instantiate(ctx, set, Request{Force: true, Latest: intent.Latest}, intent)
	case rollout.KindRetry:
		started, err = s.retry(ctx, set, intent)
	case rollout.KindScale:
		started, err = s.scale(ctx, set, intent)
	default:
		err = s.config.Store.Update(ctx, func(tx Tx) (err error) {
			started, err = s.start(ctx, tx, set, order{Intent: intent})
			return err
		})
	}
	if errors.Is(err, errOtherDecision) {
		err = fault.New(fault.Stale, "%v", errOtherDecision)
	}
	if err != nil {
		return nil, err
	}
	return started, nil
}

// check refuses a field that the action would ignore, since that is more than was asked for.
func (i Intent) check() error {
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
		return checkJob(*i.Job)
	}
	return nil
}

// resolveOrder reads all that a decision depends on, and makes it.
func (s *Service) resolveOrder(ctx context.Context, tx Tx, set document.Key, o order) (*resolution, error) {
	st, err := s.readStanding(ctx, tx, set)
	if err != nil {
		return nil, err
	}
	if o.unsaved != nil {
		st.saved = o.unsaved
	}
	if o.Kind == rollout.KindRetry {
		return s.resolveRetry(ctx, tx, st, o.Version)
	}
	loaded, err := s.loadCargo(ctx, tx, st, o)
	if err != nil {
		return nil, err
	}
	o.author = cmp.Or(o.author, access.ActorOf(ctx).Name)
	return decide(st, loaded, o)
}

// present puts a resolution as people read it.
func (s *Service) present(ctx context.Context, tx Tx, r *resolution) (*Decision, error) {
	record := r.record
	decision := &Decision{ID: r.id(), Revision: record.Revision, Summary: *record.Decision, Playbook: record.Frozen.Playbook}
	if record.Rollback != nil {
		decision.ToVersion = record.Rollback.ToVersion
	}
	around, err := s.surroundings(ctx, tx, record)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(r.superseded, func(other *Record) bool { return around.Turn != nil && other.Version == around.Turn.Version }) {
		around.Turn = nil
	}
	decision.Wait = rollout.Guard(&record.Rollout, around, rollout.NextBatch).Wait
	decision.Machines, err = explainVisits(ctx, tx, &record.Rollout, r.before, r.cargo)
	return decision, err
}

// GoodLine returns the distinct revisions that have reached a whole node set, oldest first, each as the rollout that first brought it.
func (s *Service) GoodLine(ctx context.Context, set document.Key) ([]*rollout.Rollout, error) {
	return view(ctx, s, set, func(tx Tx) ([]*rollout.Rollout, error) {
		if _, err := tx.NodeSet(ctx, set); err != nil {
			return nil, err
		}
		past, err := s.readPast(ctx, tx, set)
		var line []*rollout.Rollout
		for _, milestone := range past.Line {
			line = append(line, milestone.First)
		}
		return line, err
	})
}
