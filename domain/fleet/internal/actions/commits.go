package actions

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/decisions"
	"rollcall/domain/fleet/internal/inputs"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/internal/sources"
	"rollcall/domain/fleet/state"
	"rollcall/domain/rollout"
	"rollcall/domain/trigger"
)

// news is what repositories have that a node set, or a job's playbook, has yet to take. It is by playbook.
type news map[string]state.Reading

// fetch asks the repositories that an action runs from, so that it follows a push at once. It saves nothing but a Repository's sync.
func (s *Service) fetch(ctx context.Context, set document.Key, intent decisions.Intent) (news, error) {
	if intent.Plan != "" || intent.NoFetch || intent.Attended || intent.Job != nil && intent.Job.Probe || permit.MayChange(ctx, set) != nil {
		return nil, nil
	}
	var saved rollout.Commits
	find := func(tx state.Tx) (requests []sources.ReadRequest, err error) {
		if saved, err = savedCommits(ctx, tx, set); err != nil {
			return nil, err
		}
		return s.requestsFor(ctx, tx, set, intent.Job)
	}
	requests, err := permit.View(ctx, s.config.Store, "find repositories", set, find)
	if fault.Is(err, fault.NotFound) {
		return nil, nil // the action says what is missing, or misnamed
	}
	if err != nil || intent.Commit != "" && intent.Job == nil && saved.Include(intent.Commit) {
		return nil, err
	}
	synced, err := s.syncCarriers(ctx, requests, intent.Pushed)
	if synced {
		requests, err = permit.View(ctx, s.config.Store, "find repositories", set, find)
	}
	if err != nil {
		return nil, err
	}
	readings, err := s.sources.ReadPlaybooks(ctx, requests)
	if err != nil {
		return nil, err
	}
	for _, request := range requests {
		reading := readings[request.Name]
		isBehind := slices.ContainsFunc(saved, func(at rollout.Commit) bool { return at.Playbook == request.Name && at.Commit != reading.ID })
		switch {
		case reading.ID != "" && reading.Problem != "": // without any commit, the run itself fails
			return nil, fault.New(fault.Conflict, "Playbook %s may have a newer commit than %.10s, but %s. "+
				`To go on with that one, add --no-fetch, or "noFetch" in the API.`, request.Name, reading.ID, reading.Problem)
		case !isBehind && reflect.DeepEqual(reading.Commit, request.Last.Commit):
			delete(readings, request.Name)
		}
	}
	return readings, nil
}

func savedCommits(ctx context.Context, tx state.Tx, set document.Key) (rollout.Commits, error) {
	head, err := tx.NodeSet(ctx, set)
	if err != nil {
		return nil, err
	}
	saved, err := revisions.ReadShared(ctx, tx, head.Shared)
	if err != nil {
		return nil, err
	}
	return rollout.CommitsOf(revisions.PlaybooksOf(saved, nil)), nil
}

func (s *Service) requestsFor(ctx context.Context, tx state.Tx, set document.Key, job *rollout.Job) (requests []sources.ReadRequest, _ error) {
	named, err := tx.References(ctx, set)
	if err != nil {
		return nil, err
	}
	if job != nil && job.Playbook != "" {
		named = document.References{document.KindPlaybook.Key("", job.Playbook): true}
	}
	if job != nil && job.Template != "" {
		if named, err = tx.References(ctx, document.KindJobTemplate.Key("", job.Template)); err != nil {
			return nil, err
		}
	}
	if named, err = withoutPromoted(ctx, tx, set, named); err != nil {
		return nil, err
	}
	playbooks, err := s.sources.GitPlaybooks(ctx, tx, named)
	if err != nil {
		return nil, err
	}
	for _, doc := range playbooks.Sorted(document.KindPlaybook) {
		request, err := s.sources.RequestFor(ctx, tx, doc, nil)
		if err != nil {
			return nil, err
		}
		requests = append(requests, request)
	}
	return requests, nil
}

// withoutPromoted leaves out the playbooks whose commits a node set takes from its upstream, and not from their repositories.
func withoutPromoted(ctx context.Context, tx state.Tx, set document.Key, named document.References) (document.References, error) {
	shared, err := inputs.Upstream(ctx, tx, set)
	if err != nil || len(shared) == 0 {
		return named, err
	}
	own, err := inputs.UsedBy(ctx, tx, set, nil)
	maps.DeleteFunc(named, func(key document.Key, _ bool) bool { return shared[key] && own[key] })
	return named, err
}

// only keeps an edit to one node set, so that no other can hold it up. The next poll brings the others its commits.
func only(set document.Key, edit plans.Edit) plans.Edit {
	return plans.Sparing(edit, func(other document.Key) bool { return other != set })
}

func (n news) takenBy(set document.Key) plans.Edit {
	return only(set, plans.PinCommits(n, []document.Key{set}))
}

// jobOrder has a job decided as if the news had been saved.
func (s *Service) jobOrder(ctx context.Context, set document.Key, intent decisions.Intent) (decisions.Order, error) {
	fetched, err := s.fetch(ctx, set, intent)
	if err != nil || len(fetched) == 0 {
		return decisions.Order{Intent: intent}, err
	}
	plan, err := s.plans.Service().Plan(permit.AsSystem(ctx), fetched.takenBy(set))
	if err != nil {
		return decisions.Order{}, err
	}
	return decisions.Order{Intent: intent, Unsaved: plan.Revisions[set], Readings: fetched}, nil
}

// startJob saves the news with the job. A rollout that they trigger comes after it.
func (s *Service) startJob(ctx context.Context, set document.Key, intent decisions.Intent) (started *rollout.Rollout, err error) {
	fetched, err := s.fetch(ctx, set, intent)
	if err != nil {
		return nil, err
	}
	actor := access.ActorOf(ctx)
	start := func(ctx context.Context, tx state.Tx) (err error) {
		started, err = s.rollouts.Start(access.WithActor(ctx, actor), tx, set, decisions.Order{Intent: intent})
		return err
	}
	if len(fetched) == 0 {
		err = s.config.Store.Update(ctx, func(tx state.Tx) error { return start(ctx, tx) })
		return started, err
	}
	startFirst := func(ctx context.Context, tx state.Tx, d *plans.Draft) error {
		for _, drafted := range d.Sets {
			if j := drafted.Judgement; j != nil && j.Decision.Starts() {
				j.State.Due, j.Decision = true, trigger.Decision{}
			}
		}
		return start(ctx, tx)
	}
	_, err = s.edits.Service().Apply(permit.AsSystem(ctx), plans.AlsoSaving(fetched.takenBy(set), startFirst))
	return started, err
}

// leaveToTriggers saves the news as a poll would, and returns the rollout that this starts, if any.
func (s *Service) leaveToTriggers(ctx context.Context, set document.Key, fetched news) (*rollout.Rollout, error) {
	plan, err := s.edits.Service().Apply(permit.AsSystem(ctx), fetched.takenBy(set))
	if err != nil || !slices.ContainsFunc(plan.NodeSets, func(planned plans.NodeSetPlan) bool { return planned.StartsRollout }) {
		return nil, err
	}
	triggers, err := permit.View(ctx, s.config.Store, "read triggers", set, func(tx state.Tx) (state.TriggerState, error) { return tx.TriggerState(ctx, set) })
	if err != nil || triggers.Shipped == nil {
		return nil, err
	}
	return s.rollouts.Service().Rollout(ctx, set, triggers.Shipped.Version)
}
