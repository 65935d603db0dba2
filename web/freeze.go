package web

import (
	"context"
	"slices"

	"rollcall/domain/access"
	"rollcall/domain/rollout"
)

// FreezeBanner tells a page of a freeze.
func FreezeBanner(freeze *rollout.Freeze) Banner {
	label := "The fleet is frozen."
	if named := freeze.Named(); len(named) == 1 {
		label = "The environment " + freeze.Subject() + " is frozen."
	} else if len(named) > 1 {
		label = "The environments " + freeze.Subject() + " are frozen."
	}
	end := ""
	if freeze.Until.IsZero() {
		end = " until it is lifted on the Rollouts page"
	}
	return Banner{Look: Look{Warn, "lock", label}, Text: freeze.By + " has stopped its rollouts and jobs" + end + ": " + freeze.Reason, Until: freeze.Until}
}

// freezable returns the environments to choose from, which are none if the choice is only the whole fleet.
func freezable(ctx context.Context, environments []string) []string {
	if len(environments) < 2 && mayEverywhere(ctx, access.Operator) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(environments), func(name string) bool { return access.RequireIn(ctx, access.Operator, name) != nil })
}

func mayLift(ctx context.Context, freeze *rollout.Freeze) bool {
	named := freeze.Named()
	return mayEverywhere(ctx, access.Operator) || len(named) > 0 && len(freezable(ctx, named)) == len(named)
}
