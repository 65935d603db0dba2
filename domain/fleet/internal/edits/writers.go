package edits

import (
	"context"
	"strings"

	"rollcall/domain/access"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/internal/sources"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
)

// noteWriters records who is saving a change to what a node set's machines get, and who moved the tags whose images it takes.
func noteWriters(ctx context.Context, tx state.Tx, d *plans.Draft, set *plans.SetDraft) (err error) {
	j := set.Judgement
	if j.State.Writers, err = permit.WritersSoFar(ctx, tx, set.Key, j.State); err != nil {
		return err
	}
	changes, err := d.ChangesMachines(ctx, tx, set)
	if !changes || j.Shipped {
		return err
	}
	latest, err := tx.LastRollout(ctx, set.Key, paging.Newest)
	if err != nil {
		return err
	}
	after := 0
	if latest != nil {
		after = latest.Version
	}
	j.State.Writers[access.ActorOf(ctx).Name] = after
	for target, image := range j.Decision.Images {
		if image.Last == j.State.Images[target].Last {
			continue
		}
		stream, name, _ := strings.Cut(image.From, ":")
		tag, err := sources.TagIfAny(ctx, tx, stream, name)
		if err != nil {
			return err
		}
		j.State.Writers[tag.By] = after
	}
	delete(j.State.Writers, permit.SystemName)
	delete(j.State.Writers, "")
	return nil
}
