package actions

import (
	"context"
	"maps"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/decisions"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/rehearsal"
)

// StartedRehearsal names one.
type StartedRehearsal struct {
	NodeSet     string `json:"nodeSet"`
	Environment string `json:"environment"`
	ID          string `json:"id"`
}

// Key returns that of its node set.
func (r StartedRehearsal) Key() document.Key {
	return document.KindNodeSet.Key(r.Environment, r.NodeSet)
}

// Rehearse starts a rehearsal of a node set's saved revision, or of a pushed commit.
// It changes nothing of the fleet, and waits its turn if a rollout is running.
func (s *Service) Rehearse(ctx context.Context, set document.Key, request decisions.RehearsalRequest) (*rehearsal.Rehearsal, error) {
	started, err := s.rehearseNews(ctx, set, request)
	if err != nil {
		return nil, err
	}
	if len(started) > 0 {
		return s.rollouts.Service().Rehearsal(ctx, set, started[0].ID)
	}
	var record *state.Record
	err = permit.Update(ctx, s.config.Store, "start a rehearsal", set, func(tx state.Tx) (err error) {
		if record, err = s.decisions.ResolveRehearsal(ctx, tx, set, request, nil); err != nil {
			return err
		}
		return s.rollouts.StartRehearsal(ctx, tx, record)
	})
	if err != nil {
		return nil, err
	}
	return s.rollouts.Service().Rehearsal(ctx, set, record.RehearsalID())
}

// rehearseNews starts nothing unless a playbook has a commit that is not saved yet, and would put a machine out of date.
func (s *Service) rehearseNews(ctx context.Context, set document.Key, request decisions.RehearsalRequest) ([]StartedRehearsal, error) {
	fetched, err := s.fetch(ctx, set, decisions.Intent{NoFetch: !request.Pushed, Pushed: true})
	if err != nil || len(fetched) == 0 {
		return nil, err
	}
	d, err := plans.Compile(permit.AsSystem(ctx), s.plans.Service(), fetched.takenBy(set))
	if err != nil {
		return nil, err
	}
	d.Sets = slices.DeleteFunc(d.Sets, func(drafted *plans.SetDraft) bool { return drafted.Key != set })
	return s.rehearseDraft(ctx, d, request)
}

// RehearseEdit starts a rehearsal of every node set whose machines an edit would change, and saves
// no document. It takes the rights that saving would, since it runs the edit's code with its secrets.
func (s *Service) RehearseEdit(ctx context.Context, edit plans.Edit, request decisions.RehearsalRequest) (started []StartedRehearsal, err error) {
	defer permit.Doing(&err, "rehearse an edit", plans.Target(edit))
	if err := permit.MayChange(ctx, permit.Anywhere); err != nil {
		return nil, err
	}
	_, err = s.plans.WithReadings(ctx, edit, func(ctx context.Context, edit plans.Edit) (*plans.Plan, error) {
		d, err := plans.Compile(ctx, s.plans.Service(), edit)
		if err != nil {
			return nil, err
		}
		if err := plans.CheckReviewed(edit, d.Plan); err != nil {
			return nil, err
		}
		started, err = s.rehearseDraft(ctx, d, request)
		return d.Plan, err
	})
	return started, err
}

func (s *Service) rehearseDraft(ctx context.Context, d *plans.Draft, request decisions.RehearsalRequest) (started []StartedRehearsal, err error) {
	if err := s.config.Store.View(ctx, func(tx state.Tx) error { return permit.MaySave(ctx, tx, d.Proposal) }); err != nil {
		return nil, err
	}
	if err := s.config.Store.Stage(ctx, d.Blobs); err != nil {
		return nil, err
	}
	err = s.config.Store.Update(ctx, func(tx state.Tx) error {
		started = []StartedRehearsal{}
		for _, set := range d.Sets {
			if set.After == nil || len(d.PlanOf(set.Key).Machines) == 0 {
				continue
			}
			frozen, err := pinDraft(ctx, tx, d, set)
			if err != nil {
				return err
			}
			record, err := s.decisions.ResolveRehearsal(ctx, tx, set.Key, request, &decisions.Proposed{SetDraft: set, Frozen: frozen})
			if err != nil {
				return err
			}
			if err := s.rollouts.StartRehearsal(ctx, tx, record); err != nil {
				return err
			}
			started = append(started, StartedRehearsal{NodeSet: set.Key.Name, Environment: set.Key.Environment, ID: record.RehearsalID()})
		}
		return nil
	})
	return started, err
}

// pinDraft is revisions.Pin for a node set as a draft has it.
func pinDraft(ctx context.Context, tx state.Tx, d *plans.Draft, set *plans.SetDraft) (state.Frozen, error) {
	references := maps.Clone(set.References)
	for key := range set.References {
		if key.Kind == document.KindPlaybook {
			maps.Copy(references, d.Documents[key].References())
		}
	}
	frozen, err := revisions.PinReferences(ctx, tx, set.Head.Revision, references)
	if err != nil {
		return frozen, err
	}
	frozen.Unsaved, frozen.Sealed = true, map[string][]byte{}
	for _, other := range d.Sets {
		if _, sees := references[other.Key]; sees && other.After != nil {
			frozen.Seen[other.Key.Name] = other.Head.Revision
		}
	}
	for _, version := range d.Versions {
		if _, uses := references[version.Key]; uses && version.Sealed != nil {
			frozen.Sealed[version.Key.Name] = version.Sealed
		}
	}
	return frozen, nil
}
