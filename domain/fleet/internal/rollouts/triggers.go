package rollouts

import (
	"context"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/decisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/rollout"
	"rollcall/domain/trigger"
)

// Launch starts the rollout that the triggers have decided on, and saves their state with it.
func (c *Core) Launch(ctx context.Context, tx state.Tx, set document.Key, triggers state.TriggerState, decision trigger.Decision, o decisions.Order) (*rollout.Rollout, error) {
	o.Kind, o.Message, o.Causes = rollout.KindRollout, decision.Message, decision.Causes
	started, err := c.Start(ctx, tx, set, o)
	if err != nil {
		return nil, err
	}
	triggers.Images, triggers.Problem = decision.Images, ""
	triggers.Shipped = &state.Shipped{Version: started.Version, Revision: blob.Hash(started.Revision), Snapshot: trigger.Snapshot{Digest: triggers.Digest, Images: decision.Images}}
	return started, tx.PutTriggerState(ctx, set, triggers)
}

// suspendTriggers goes with every rollback. It leaves the documents alone, and
// puts back the images that triggers have laid over them.
func (c *Core) suspendTriggers(ctx context.Context, tx state.Tx, rollback *state.Record) error {
	triggers, err := tx.TriggerState(ctx, rollback.Key())
	if err != nil {
		return err
	}
	earlier, err := c.revisions.Read(ctx, tx, rollback.Frozen.Revision)
	if err != nil {
		return err
	}
	triggers.Images = trigger.RollBack(triggers.Images, triggers.Written, earlier.Images())
	triggers.Shipped = &state.Shipped{Version: rollback.Version, Revision: rollback.Frozen.Revision, Snapshot: trigger.Snapshot{Images: triggers.Images}}
	triggers.Due = !triggers.CompiledWith(triggers.Images)
	if triggers.Triggers.ConfigChange || len(triggers.Triggers.Images) > 0 {
		triggers.Suspended = &state.Suspension{Version: rollback.Version, At: c.config.Now()}
	}
	return tx.PutTriggerState(ctx, rollback.Key(), triggers)
}
