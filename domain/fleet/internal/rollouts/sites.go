package rollouts

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/rollout"
)

// siteOf returns where a rollout must run: where its node set says now, or the edit that it rehearses.
func (c *Core) siteOf(ctx context.Context, tx state.Tx, record *state.Record) (string, error) {
	switch {
	case record.Ending != "": // which touches no machine, and must not wait for a site that is down
		return c.config.Sites[0], nil
	case record.Frozen.Unsaved:
		edited, err := c.revisions.Read(ctx, tx, record.Frozen.Revision)
		if err != nil {
			return "", err
		}
		return cmp.Or(edited.RunsOn, document.DefaultSite), nil
	}
	head, err := tx.NodeSet(ctx, record.Key())
	if err != nil && !fault.Is(err, fault.NotFound) {
		return "", err
	}
	saved, err := revisions.ReadShared(ctx, tx, head.Shared)
	if err != nil {
		return "", err
	}
	return cmp.Or(saved.RunsOn, document.DefaultSite), nil
}

// RunsHere reports whether this server may take a rollout's next step.
func (c *Core) RunsHere(ctx context.Context, tx state.Tx, record *state.Record) (bool, error) {
	site, err := c.siteOf(ctx, tx, record)
	return err == nil && slices.Contains(c.config.Sites, site), err
}

// wake has a worker of its site look at a rollout. Call it within Change.
func (c *Core) wake(ctx context.Context, tx state.Tx, record *state.Record) error {
	site, err := c.siteOf(ctx, tx, record)
	if err != nil {
		return err
	}
	record.WokenAt = time.Now()
	if record.Urgent() {
		return tx.AtSite(site).WakeAtOnce(ctx, record.Key())
	}
	return tx.AtSite(site).Wake(ctx, record.Key())
}

// noWorker is the wait of a rollout that no server of its site has taken up.
func noWorker(site string) *rollout.Wait {
	reason := "Waiting for a worker: every one is busy with another node set. Cancel a run that hangs to free one."
	if site != document.DefaultSite {
		reason = fmt.Sprintf("Waiting for a server that runs %[1]s. Start one with rollcall serve --runs %[1]s, or correct runsOn. "+
			"If one is up, it is busy with other node sets.", site)
	}
	return &rollout.Wait{For: rollout.ForWorker, Reason: reason}
}
