package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"rollcall/cmd/rollcall/client"
	"rollcall/cmd/rollcall/terminal"
	"rollcall/domain/document"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
)

// followUp waits for what a saved plan leaves to the triggers, and says how to start the rest.
func (c *call) followUp(plan *fleet.Plan, w waiting) error {
	var failure error
	started := map[document.Key]bool{}
	for _, set := range plan.NodeSets {
		key := document.KindNodeSet.Key(set.Environment, set.Name)
		switch started[key] = set.StartsRollout; {
		case set.StartsRollout && w.wait:
			latest, err := c.findNewest(set.Environment, set.Name)
			if err == nil {
				latest, err = c.await(latest, &w)
			}
			if latest.JSON != nil {
				c.log.Rollout(&latest.Value)
			}
			failure = cmp.Or(failure, err)
		case !set.StartsRollout && len(set.Machines) > 0 && c.format == "text":
			fmt.Fprintln(c.OutOrStdout(), c.howToRollOut(key))
		}
	}
	for _, outlook := range plan.Outlook {
		if w.wait && outlook.Pending > 0 && !started[outlook.Key()] {
			failure = cmp.Or(failure, c.awaitLive(outlook.Key(), &w))
		}
	}
	return failure
}

func (c *call) howToRollOut(set document.Key) string {
	return fmt.Sprintf("To roll it out: rollcall rollout %s --wait", c.argumentsFor(set))
}

// argumentsFor names a node set in a suggested command, which will not have this command's --environment.
func (c *call) argumentsFor(set document.Key) string {
	if set.Environment == document.DefaultEnvironment && c.environment == "" {
		return terminal.Plain(set.Name)
	}
	return terminal.Plain(set.Name + " --environment " + set.Environment)
}

// awaitLive fails unless a node set that rolls out by itself comes to have what is saved, although this save started nothing.
func (c *call) awaitLive(set document.Key, w *waiting) error {
	triggers, err := below[fleet.TriggerStatus](c, set, "triggers")
	isAutomatic := func(image fleet.ImageTriggerStatus) bool { return image.Automatic }
	if err != nil || !triggers.ConfigChange && !slices.ContainsFunc(triggers.Images, isAutomatic) {
		return err
	}
	latest, err := c.awaitRest(set, w)
	if err != nil {
		return err
	}
	if !triggers.ConfigChange && (latest == nil || latest.Good() && latest.Rollback == nil) { // no image is amiss, and the rest is rolled out by hand
		return nil
	}
	pending, err := below[fleet.NodeSetPlan](c, set, "pending")
	lacking := slices.DeleteFunc(pending.Machines, func(machine fleet.MachinePlan) bool { return machine.Skipped != "" })
	if err != nil || len(lacking) == 0 {
		return err
	}
	if latest != nil {
		c.log.Rollout(latest)
	}
	if triggers.Suspended != nil {
		c.PrintErrln("A rollback has suspended the node set's triggers; resume them on its page.")
	}
	c.PrintErrf("What is saved is not live on %s of %s, and no trigger will bring it there. %s\n",
		english.Plural(len(lacking), "machine", ""), set, c.howToRollOut(set))
	return exitStatus(exitRolloutFailed)
}

// awaitRest waits until a node set has no rollout under way or due, and returns its last one, if any.
func (c *call) awaitRest(set document.Key, w *waiting) (*rollout.Rollout, error) {
	ctx, cancel := w.limit(c.Context())
	defer cancel()
	for {
		// In this order, a rollout that was due and starts meanwhile is not missed.
		triggers, err := below[fleet.TriggerStatus](c, set, "triggers")
		if err != nil {
			return nil, err
		}
		status, err := below[fleet.Status](c, set, "status")
		switch latest := status.Latest; {
		case err != nil:
			return nil, err
		case latest != nil && latest.Phase.Active():
			if _, err := c.await(rolloutAnswer{Value: *latest}, w); err != nil && !errors.Is(err, exitStatus(exitRolloutFailed)) {
				return nil, err
			}
		case !triggers.Due:
			return latest, nil
		case errors.Is(ctx.Err(), context.DeadlineExceeded):
			c.PrintErrf("No longer waiting. A rollout of %s is about to start.\n", set)
			return nil, exitStatus(exitTimedOut)
		default:
			time.Sleep(pollEvery)
		}
	}
}

// below reads a route below a node set.
func below[T any](c *call, set document.Key, route string) (T, error) {
	answer, err := client.Call[T](c.Context(), c.server, client.Get(set.Environment, nodeSetsList, set.Name, route))
	return answer.Value, err
}

// findNewest returns a node set's newest rollout that is no job. It may be queued behind the one that has the turn.
func (c *call) findNewest(environment, set string) (rolloutAnswer, error) {
	for request := client.Get(environment, nodeSetsList, set, "rollouts").With("limit", "1"); ; {
		page, err := client.Call[paging.Page[rolloutAnswer]](c.Context(), c.server, request)
		switch {
		case err != nil:
			return rolloutAnswer{}, err
		case len(page.Value.Items) > 0 && page.Value.Items[0].Value.Job == nil:
			return page.Value.Items[0], nil
		case page.Value.Next == nil:
			return rolloutAnswer{}, fmt.Errorf("%s has had no rollout; start one with rollcall rollout %[1]s", set)
		}
		request = request.With("cursor", *page.Value.Next)
	}
}
