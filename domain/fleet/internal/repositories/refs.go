package repositories

import (
	"cmp"
	"context"
	"slices"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/internal/sources"
	"rollcall/domain/fleet/state"
)

// Ref is what a repository might come to hold.
type Ref struct {
	Ref         string `json:"ref,omitempty" doc:"A branch, a tag, a commit, or a ref such as refs/pull/7/head. By default the repository's own."`
	Environment string `json:"environment,omitempty" doc:"The only environment to look at. By default all that the repository names."`
}

// Proposed is a commit that is not saved. Its Edit can be planned and rehearsed, but never applied.
type Proposed struct {
	Commit state.Commit
	Edit   plans.Edit
}

// ReadRef reads a ref as if the repository's branch had come to it. Reading takes a viewer, and rehearsing an operator, of its environments.
func (s *Service) ReadRef(ctx context.Context, name string, asked Ref, role access.Role) (_ Proposed, err error) {
	defer permit.Doing(&err, "read a ref", Key(name))
	c := s.core()
	f, err := permit.View(ctx, s.config.Store, "read a repository", Key(name), func(tx state.Tx) (*followed, error) { return c.load(ctx, tx, name) })
	if err != nil {
		return Proposed{}, err
	}
	if err := asked.check(ctx, f.Environments, role); err != nil {
		return Proposed{}, err
	}
	owner, err := c.ownerOf(ctx, f.Repository)
	if err != nil {
		return Proposed{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, sources.ReadTimeout)
	defer cancel()
	commit, err := c.resolve(ctx, f, cmp.Or(asked.Ref, f.spec.Git.Ref))
	if err != nil {
		return Proposed{}, err
	}
	sync, err := c.describe(ctx, f, commit)
	if err != nil {
		return Proposed{}, err
	}
	sync.Owner, sync.Only = owner, asked.Environment
	if err := c.read(ctx, f, sync); err != nil {
		return Proposed{}, asInvalid(sync.Commit, err)
	}
	edit := plans.AlsoSaving(plans.Syncing(sync), func(context.Context, state.Tx, *plans.Draft) error {
		return fault.New(fault.Conflict, "Only the branch that Repository %s follows is saved; merge this into it.", name)
	})
	// Anyone may have written a pull request, so no address in it is contacted, least of all with a Secret.
	edit.Unfinished = true
	return Proposed{Commit: sync.Commit, Edit: edit}, nil
}

func (r Ref) check(ctx context.Context, environments []string, role access.Role) error {
	if r.Environment != "" {
		if !slices.Contains(environments, r.Environment) {
			return fault.New(fault.Invalid, "The repository has no environment %.80q; %s", r.Environment, fault.Suggest(r.Environment, environments))
		}
		environments = []string{r.Environment}
	}
	if err := permit.InAll(ctx, access.Viewer, environments); err != nil {
		return err
	}
	if err := permit.InAll(ctx, role, environments); err != nil {
		return err
	}
	if r.Ref != "" && !document.IsRef(r.Ref) {
		return fault.New(fault.Invalid, "%.80q cannot name a branch, a tag or a commit; give one such as refs/pull/7/head.", r.Ref)
	}
	return nil
}

// RefPlan is the plan of a commit.
type RefPlan struct {
	*plans.Plan
	Commit state.Commit `json:"commit"`
}

// PlanRef returns what would be saved if a repository's branch came to a ref. It saves nothing.
func (s *Service) PlanRef(ctx context.Context, name string, asked Ref) (RefPlan, error) {
	proposed, err := s.ReadRef(ctx, name, asked, access.Viewer)
	if err != nil {
		return RefPlan{}, err
	}
	plan, err := s.plans.Service().Plan(ctx, proposed.Edit)
	if !fault.Is(err, fault.Forbidden) {
		err = asInvalid(proposed.Commit, err)
	}
	return RefPlan{Plan: plan, Commit: proposed.Commit}, err
}
