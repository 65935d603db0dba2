package access

import (
	"context"
	"slices"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/fault"
)

// Actor is whoever a request comes from.
type Actor struct {
	Name string
	// Role holds everywhere. It is empty for someone who has only Grants.
	Role   Role
	Grants Grants
	// Scope is that of the API token in use. Unless it is empty, the actor may do only what it also allows.
	Scope Grants
	// HasPassword is false for someone who comes by single sign-on.
	HasPassword bool
	// Via names the token or schedule that acts for them, if any.
	Via string
	// until is when that token expires.
	until time.Time
	// isUser is false for the configured token, and for Rollcall itself.
	isUser bool
	// changed is closed when this server next takes something away from any user.
	changed <-chan struct{}
}

type actorKey struct{}

// WithActor returns a context in which services act for the actor.
func WithActor(ctx context.Context, actor Actor) context.Context {
	return context.WithValue(ctx, actorKey{}, actor)
}

// ActorOf returns the context's actor, who has no name if nobody is signed in.
func ActorOf(ctx context.Context) Actor {
	actor, _ := ctx.Value(actorKey{}).(Actor)
	return actor
}

func (a Actor) has(wanted Grant) bool {
	return (Grant{role: a.Role}.covers(wanted) || a.Grants.cover(wanted)) && (len(a.Scope) == 0 || a.Scope.cover(wanted))
}

// places returns the scopes in which the actor has a role.
func (a Actor) places(role Role) Grants {
	var places Grants
	for _, grant := range slices.Concat(Grants{{}}, a.Grants, a.Scope) {
		if place := (Grant{role: role, environment: grant.environment, nodeSet: grant.nodeSet}); a.has(place) && !places.cover(place) {
			places = append(places, place)
		}
	}
	return places
}

// Can reports whether the actor has a role on a document: for a node set on
// that, for a group in its whole environment, and for a shared document
// anywhere. A change to a shared one also needs the role on each node set that it reaches.
func (a Actor) Can(role Role, key document.Key) bool {
	switch {
	case key.Kind == document.KindNodeSet:
		return a.has(Grant{role: role, environment: key.Environment, nodeSet: key.Name})
	case key.Environment == "":
		return len(a.places(role)) > 0
	case role == Viewer: // a group's variables show on the machines that are in it
		return a.Sees(key.Environment)
	}
	return a.has(Grant{role: role, environment: key.Environment})
}

// CanEverywhere reports whether the actor has a role without a scope.
func (a Actor) CanEverywhere(role Role) bool { return a.has(Grant{role: role}) }

// UsesAnySecret reports whether there is a name by which the actor may use a Secret.
func (a Actor) UsesAnySecret() bool {
	return a.CanEverywhere(Admin) || slices.ContainsFunc(a.Grants, func(grant Grant) bool { return grant.secrets != "" })
}

// Sees reports whether the actor may read anything of an environment.
func (a Actor) Sees(environment string) bool {
	names, all := a.NodeSets(environment)
	return all || len(names) > 0
}

// NodeSets returns the node sets of an environment that the actor may read: all, or else those named.
func (a Actor) NodeSets(environment string) (names []string, all bool) {
	if a.has(Grant{role: Viewer, environment: environment}) {
		return nil, true
	}
	for _, place := range a.places(Viewer) {
		if place.environment == environment {
			names = append(names, place.nodeSet)
		}
	}
	return names, false
}

// RequireSignIn refuses a context without an actor.
func RequireSignIn(ctx context.Context) error {
	if ActorOf(ctx).Name == "" {
		return fault.New(fault.Unauthenticated, "Sign in, or send an API token.")
	}
	return nil
}

// Require refuses an actor who does not have a role everywhere.
func Require(ctx context.Context, role Role) error {
	return require(ctx, ActorOf(ctx).CanEverywhere(role), "the role "+string(role)+" in every environment")
}

// RequireSomewhere refuses an actor who has a role nowhere.
func RequireSomewhere(ctx context.Context, role Role) error {
	return require(ctx, len(ActorOf(ctx).places(role)) > 0, "the role "+string(role))
}

// RequireIn refuses an actor who does not have a role in a whole environment.
func RequireIn(ctx context.Context, role Role, environment string) error {
	return require(ctx, ActorOf(ctx).has(Grant{role: role, environment: environment}), "the role "+string(role)+" in environment "+environment)
}

// RequireOn refuses an actor who does not have a role on a document; see Actor.Can.
func RequireOn(ctx context.Context, role Role, key document.Key) error {
	return require(ctx, ActorOf(ctx).Can(role, key), "the role "+string(role)+" on "+key.String())
}

// RequireSecret refuses an actor who may not use a Secret.
func RequireSecret(ctx context.Context, name string) error {
	wanted := Grant{secrets: name}
	return require(ctx, ActorOf(ctx).has(wanted), "the right to use Secret "+name+" (the grant "+wanted.String()+")")
}

func require(ctx context.Context, allowed bool, needed string) error {
	switch err := RequireSignIn(ctx); {
	case err != nil || allowed:
		return err
	case len(ActorOf(ctx).Scope) > 0:
		return fault.New(fault.Forbidden, "This needs %s, which this token or its user lacks; use a token with a wider scope, or ask an admin.", needed)
	}
	return fault.New(fault.Forbidden, "This needs %s; ask an admin.", needed)
}
