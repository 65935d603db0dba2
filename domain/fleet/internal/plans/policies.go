package plans

import (
	"context"
	"slices"

	"rollcall/domain/fleet/state"
)

// An edit of a node set's policy supersedes the rollout or job that has yet to
// begin. The successor ships the same to the same machines, so that it brings
// along no saved change that nobody has asked to roll out.

// UnderOldPolicy returns what is under way or queued with another policy than the draft would give it.
func UnderOldPolicy(ctx context.Context, tx state.Tx, set *SetDraft) ([]*state.Record, error) {
	if set.After == nil || set.Before.Shared == set.Head.Shared {
		return nil, nil
	}
	turns, err := tx.Turns(ctx, set.Key)
	return slices.DeleteFunc(turns, func(active *state.Record) bool { return active.Ending != "" || active.Follows(set.After.Policy) }), err
}

// planPolicies says what the draft's policies mean for the rollouts that are under way.
func (d *drafter) planPolicies(ctx context.Context, tx state.Tx) error {
	for _, set := range d.Sets {
		records, err := UnderOldPolicy(ctx, tx, set)
		if err != nil {
			return err
		}
		for _, active := range records {
			switch at := d.Documents[set.Key].At("spec", "rollout"); {
			case set.Judgement.Decision.Starts() && active.GivesWay():
			case active.Begun():
				d.report.Warnf(at, "rollout %d of %s has begun, and keeps the policy that it had; cancel it if this one must hold at once",
					active.Version, set.Key.Name)
			default:
				d.PlanOf(set.Key).StartsRollout = true
				d.report.Warnf(at, "rollout %d of %s has yet to begin; one that does the same under this policy takes its place", active.Version, set.Key.Name)
			}
		}
	}
	return nil
}
