package rollouts

import (
	"context"

	"github.com/dustin/go-humanize/english"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/revision"
)

// Baseline records every node of a set as up to date, without running anything,
// and returns how many that changed. It is for hosts that were configured before
// Rollcall knew them, so that the next rollout runs only what changes from now on.
func (s *Service) Baseline(ctx context.Context, set document.Key) (int, error) {
	var names []string
	err := permit.Update(ctx, s.config.Store, "record a baseline", set, func(tx state.Tx) error {
		compiled, err := s.revisions.Saved(ctx, tx, set)
		if err != nil {
			return err
		}
		if compiled.Pool != nil {
			return fault.New(fault.Invalid, "%s is a pool, whose machines Rollcall creates, so none was configured before; roll it out instead.", set)
		}
		if err := state.RefuseIfActive(ctx, tx, set); err != nil {
			return err
		}
		machines, err := tx.MachinesOf(ctx, set)
		if err != nil {
			return err
		}
		for _, machine := range machines {
			if !machine.Retiring() && !machine.UpToDate {
				names = append(names, machine.Name)
			}
		}
		if err := s.play.RememberSecrets(ctx, tx, set); err != nil {
			return err
		}
		if err := PutApplied(ctx, tx, compiled, names); err != nil {
			return err
		}
		if err := noteBaseline(ctx, tx, compiled); err != nil {
			return err
		}
		return access.Record(ctx, tx, "baseline", set.String(), english.Plural(len(names), "machine", ""))
	})
	return len(names), err
}

// noteBaseline keeps the saved revision as every machine's live one. Where rollouts need approval, its writers stay: a baseline is none.
func noteBaseline(ctx context.Context, tx state.Tx, saved *revision.Revision) error {
	set := saved.Key()
	frozen, err := revisions.Pin(ctx, tx, set)
	if err != nil {
		return err
	}
	state, err := tx.TriggerState(ctx, set)
	if err != nil {
		return err
	}
	state.Baseline, state.Reviewed = &frozen, nil
	if !saved.Policy.NeedsApproval() {
		state.Writers = map[string]int{}
	}
	return tx.PutTriggerState(ctx, set, state)
}
