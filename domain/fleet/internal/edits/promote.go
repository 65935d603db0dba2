package edits

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/inputs"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
)

// Promote saves what a node set's upstream has proved, which then goes through the set's own triggers and guards.
// It is a Conflict fault if nothing is ready, and stale unless its plan has one of the IDs, if any are given.
func (s *Service) Promote(ctx context.Context, set document.Key, reviewed ...string) (*plans.Plan, error) {
	if err := permit.MayChange(ctx, set); err != nil {
		return nil, err
	}
	return s.Apply(ctx, (*Core)(s).promotion(set, false).Reviewed(reviewed...))
}

// PlanPromotion returns what Promote would do.
func (s *Service) PlanPromotion(ctx context.Context, set document.Key) (*plans.Plan, error) {
	return s.plans.Service().Plan(ctx, (*Core)(s).promotion(set, false))
}

// PromoteDue carries out an automatic promotion. If the node set does not compile with it, the promotion shows why.
func (c *Core) PromoteDue(ctx context.Context, set document.Key) error {
	_, reason := c.Service().Apply(ctx, c.promotion(set, true))
	if !fault.IsRefusal(reason) {
		return reason
	}
	if !fault.Is(reason, fault.Invalid) { // someone was faster
		return nil
	}
	return permit.Update(ctx, c.config.Store, "note a promotion's problem", set, func(tx state.Tx) error {
		triggers, err := tx.TriggerState(ctx, set)
		if err != nil || triggers.Promotion == nil || triggers.Unpromoted == reason.Error() {
			return err
		}
		triggers.Unpromoted = reason.Error()
		return tx.PutTriggerState(ctx, set, triggers)
	})
}

func (c *Core) promotion(set document.Key, byItself bool) plans.Edit {
	var offered inputs.Versions
	edit := plans.NewEdit(set, func(ctx context.Context, tx state.Tx, _ *fault.Report) (_ plans.Change, err error) {
		offered, err = c.decisions.Offer(ctx, tx, set, byItself)
		return plans.Change{Recompile: []document.Key{set}, Promoting: &plans.Promoting{Set: set, Versions: offered}}, err
	})
	return plans.AlsoSaving(edit, func(ctx context.Context, tx state.Tx, d *plans.Draft) error {
		// A rollback upstream starts no new generation, so saving would not notice one.
		still, err := c.decisions.Offer(ctx, tx, set, byItself)
		if err != nil {
			return err
		}
		if !maps.EqualFunc(offered, still, inputs.Version.Same) {
			return errOvertaken
		}
		return notePromotion(ctx, tx, d, set)
	})
}

// notePromotion audits a promotion, and counts those who wrote what it brings among the node set's writers.
func notePromotion(ctx context.Context, tx state.Tx, d *plans.Draft, set document.Key) error {
	triggers := &d.Sets[slices.IndexFunc(d.Sets, func(drafted *plans.SetDraft) bool { return drafted.Key == set })].Judgement.State
	latest, err := tx.LastRollout(ctx, set, paging.Newest)
	if err != nil {
		return err
	}
	after := 0
	if latest != nil {
		after = latest.Version
	}
	if triggers.Writers, err = permit.WritersSoFar(ctx, tx, set, *triggers); err != nil {
		return err
	}
	var moved []string
	for _, input := range d.Plan.Promoted {
		moved = append(moved, fmt.Sprintf("%s to %s", input.Key, input.After))
		authors, err := authorsOf(ctx, tx, input)
		if err != nil {
			return err
		}
		for _, author := range authors {
			triggers.Writers[author] = after
		}
	}
	return access.Record(ctx, tx, "promote", set.String(), strings.Join(moved, ", "))
}

// authorsOf returns the people who saved an input, or moved it, between its two versions.
func authorsOf(ctx context.Context, tx state.Tx, input plans.PromotedInput) ([]string, error) {
	authors, err := committersOf(ctx, tx, input)
	if err != nil {
		return nil, err
	}
	if input.After.Text != input.Before.Text || input.After.Image != "" {
		authors = append(authors, input.After.Author)
	}
	versions, err := paging.All(func(page paging.Request) (paging.Page[state.Version], error) {
		return tx.Versions(ctx, input.Key, page)
	})
	for _, version := range versions {
		if version.Number > input.Before.Number && version.Number <= input.After.Number {
			authors = append(authors, version.Author)
		}
	}
	return slices.DeleteFunc(authors, func(name string) bool { return name == "" || name == permit.SystemName }), err
}
