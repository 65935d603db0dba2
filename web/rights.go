package web

import (
	"context"
	"slices"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fleet"
)

// The functions here say what to offer. The services decide whether it is done.

func actor(ctx context.Context) access.Actor { return access.ActorOf(ctx) }

func mayEverywhere(ctx context.Context, role access.Role) bool { return actor(ctx).CanEverywhere(role) }

func mayInEnvironment(ctx context.Context, role access.Role) bool {
	return access.RequireIn(ctx, role, Environment(ctx)) == nil
}

func operatesAnything(ctx context.Context) bool {
	return access.RequireSomewhere(ctx, access.Operator) == nil
}

func mayOperate(ctx context.Context, key document.Key) bool {
	return actor(ctx).Can(access.Operator, key) && (key.Kind != document.KindSecret || access.RequireSecret(ctx, key.Name) == nil)
}

func operatesAnyOf(ctx context.Context, machines []*fleet.Machine) bool {
	return slices.ContainsFunc(machines, func(machine *fleet.Machine) bool { return mayOperate(ctx, machine.Set()) })
}

func mayCreate(ctx context.Context, kind document.Kind) bool {
	return actor(ctx).Can(access.Operator, kind.Key(Environment(ctx), "")) && (kind != document.KindSecret || actor(ctx).UsesAnySecret())
}
