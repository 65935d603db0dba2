package watch

import (
	"context"
	"slices"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
)

// rehearsalsKeepFor is for those that bound no rollout which is still kept.
const rehearsalsKeepFor = 30 * 24 * time.Hour

// oldRehearsals spares the newest, which numbering needs.
func (s *Service) oldRehearsals(ctx context.Context, tx state.Tx, set document.Key, rollouts []*state.Record) ([]*state.Record, error) {
	bound := map[string]bool{}
	for _, r := range rollouts {
		if r.Rehearsal != nil {
			bound[r.Rehearsal.ID] = true
		}
	}
	records, err := paging.All(func(page paging.Request) (paging.Page[*state.Record], error) { return tx.Rehearsals(ctx, set, page) })
	return slices.DeleteFunc(records[min(1, len(records)):], func(r *state.Record) bool {
		return r.Phase.Active() || bound[r.RehearsalID()] || s.config.Now().Sub(r.FinishedAt) < rehearsalsKeepFor
	}), err
}
