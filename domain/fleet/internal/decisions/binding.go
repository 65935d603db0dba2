package decisions

import (
	"regexp"
	"slices"

	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/rollout"
)

var commitID = regexp.MustCompile(`^[0-9a-f]{7,64}$`)

// commits returns those that the cargo's playbooks, or a job's, are at.
func (c *cargo) commits(job *rollout.Job) rollout.Commits {
	if job == nil {
		return rollout.CommitsOf(revisions.PlaybooksOf(c.revision, nil))
	}
	playbooks := revisions.JobPlaybooks(job, c.frozen, c.revision)
	for _, live := range c.live {
		playbooks = append(slices.Clip(playbooks), revisions.JobPlaybooks(job, c.frozen, live.revision)...)
	}
	return rollout.CommitsOf(playbooks)
}

// checkBinding refuses to ship anything but the commit or the plan that an order names, or that is waiting to be rolled out.
func (d *decider) checkBinding() error {
	o, reviewed, commits := d.order, d.triggers.Reviewed, d.record.Commits
	switch {
	case o.Commit != "" && len(commits) == 0:
		return fault.New(fault.Conflict, "This runs no playbook from Git on %s; leave out the commit.", d.set)
	case o.Commit != "" && !commits.Include(o.Commit):
		return fault.New(fault.Conflict, "This would ship %s, not commit %.10s. Push that commit, or review this one and name it.", commits, o.Commit)
	case o.Plan != "" && (reviewed == nil || reviewed.Plan != o.Plan):
		return fault.New(fault.Conflict, "%s was not last saved with that plan. Plan again, and apply with --plan.", d.set)
	case o.Plan != "" && slices.Equal(commits, reviewed.Commits) && d.record.Digest != reviewed.Digest:
		return fault.New(fault.Conflict, "What %s gives its machines has changed since that plan. Plan again, and apply with --plan.", d.set)
	case o.Plan == "" && (!o.Unbound || !d.awaitsRollout(reviewed)):
		return nil
	case !slices.Equal(commits, reviewed.Commits):
		return fault.New(fault.Conflict, "The plan of %s was reviewed with %s, and this would ship %s. "+
			"Plan and apply again, or name the new commit with --commit in place of the plan.", d.set, reviewed.Commits, commits)
	}
	return nil
}

// awaitsRollout reports whether a reviewed plan has yet to reach the whole set, and no rollout has gone past it.
func (d *decider) awaitsRollout(reviewed *state.Reviewed) bool {
	return reviewed != nil && !slices.ContainsFunc(d.records, func(r *state.Record) bool {
		return r.Version > reviewed.After && r.Kind() == rollout.KindRollout && (r.Good() || !slices.Equal(r.Commits, reviewed.Commits))
	})
}

// attemptsAt returns the earlier tries at what a rollout ships, since that last reached the whole set.
func (p past) attemptsAt(digest string) []rollout.Attempt {
	for _, earlier := range slices.Backward(p.records) {
		if earlier.Digest != digest || earlier.Phase.Active() || earlier.Kind() != rollout.KindRollout {
			continue
		}
		if earlier.Good() {
			break
		}
		return earlier.AttemptsSoFar()
	}
	return nil
}
