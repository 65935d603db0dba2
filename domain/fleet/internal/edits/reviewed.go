package edits

import (
	"context"
	"slices"

	"rollcall/domain/access"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
)

// ApplyReviewed is Apply for a pipeline, whose plan must have one of the IDs. It notes that plan on
// the node sets of its outlook, so that the rollout which follows ships what was reviewed or is refused.
func (s *Service) ApplyReviewed(ctx context.Context, edit plans.Edit, ids ...string) (*plans.Plan, error) {
	edit = edit.WithOutlook().Reviewed(ids...)
	if len(ids) > 0 {
		edit = plans.AlsoSaving(edit, noteReviewed)
	}
	return s.Apply(ctx, edit)
}

func noteReviewed(ctx context.Context, tx state.Tx, d *plans.Draft) error {
	for _, outlook := range d.Plan.Outlook {
		set := d.Sets[slices.IndexFunc(d.Sets, func(set *plans.SetDraft) bool { return set.Key == outlook.Key() })]
		latest, err := tx.LastRollout(ctx, set.Key, paging.Newest)
		if err != nil {
			return err
		}
		reviewed := &state.Reviewed{Plan: d.Plan.ID, Digest: set.Digest(), Commits: outlook.Commits}
		if latest != nil {
			reviewed.After = latest.Version
		}
		set.Judgement.State.Reviewed = reviewed
	}
	return nil
}

// forgetReviewed drops the note of an earlier plan once a person saves the node set again. A commit or an image that only arrives leaves it.
func forgetReviewed(ctx context.Context, d *plans.Draft, set *plans.SetDraft) {
	j := set.Judgement
	if j.State.Reviewed == nil || j.State.Reviewed.Plan == d.Plan.ID || access.ActorOf(ctx).Name == permit.SystemName {
		return
	}
	isSubject := slices.ContainsFunc(d.Plan.Outlook, func(outlook plans.Outlook) bool { return outlook.Key() == set.Key })
	if isSubject || len(d.Plan.Outlook) == 0 && len(d.Versions) > 0 {
		j.State.Reviewed = nil
	}
}
