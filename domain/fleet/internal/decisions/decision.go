package decisions

import (
	"context"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/state"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// Decision is what an action ships, and what it does to each machine. Dialogs show
// it, the engine carries it out, and the rollout keeps it.
type Decision struct {
	// ID is the same for as long as acting would do the same.
	ID       string `json:"id"`
	Revision string `json:"revision"`
	// Commits are those of the playbooks from Git.
	Commits rollout.Commits `json:"commits,omitempty"`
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

// GoodLine returns the distinct revisions that have reached a whole node set, oldest first, each as the rollout that first brought it.
func (s *Service) GoodLine(ctx context.Context, set document.Key) ([]*rollout.Rollout, error) {
	return permit.View(ctx, s.config.Store, "read good line", set, func(tx state.Tx) ([]*rollout.Rollout, error) {
		if _, err := tx.NodeSet(ctx, set); err != nil {
			return nil, err
		}
		past, err := s.core().readPast(ctx, tx, set)
		var line []*rollout.Rollout
		for _, milestone := range past.Line {
			line = append(line, milestone.First)
		}
		return line, err
	})
}
