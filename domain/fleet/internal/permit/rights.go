package permit

import (
	"context"

	"rollcall/domain/access"
	"rollcall/domain/audit"
	"rollcall/domain/document"
)

// Anywhere is the scope of what every viewer may read, and of lists that are then cut down to what each may.
var Anywhere document.Key

// MayRead refuses all but a viewer of a scope, which is a document, InEnvironment or Anywhere.
func MayRead(ctx context.Context, scope document.Key) error { return may(ctx, access.Viewer, scope) }

// MayChange refuses all but an operator of a scope.
func MayChange(ctx context.Context, scope document.Key) error {
	return may(ctx, access.Operator, scope)
}

// MayAct refuses all but those who have the role that an action on a node set needs.
func MayAct(ctx context.Context, role access.Role, set document.Key) error {
	return may(ctx, role, set)
}

func may(ctx context.Context, role access.Role, scope document.Key) error {
	switch {
	case scope.Name != "":
		return access.RequireOn(ctx, role, scope)
	case scope.Environment != "":
		return access.RequireIn(ctx, role, scope.Environment)
	}
	return access.RequireSomewhere(ctx, role)
}

// mayReveal lets the admin of a scope see the secrets that its machines get, but not every Secret.
func mayReveal(ctx context.Context, scope document.Key) error {
	if scope.Environment == "" {
		return access.Require(ctx, access.Admin)
	}
	return may(ctx, access.Admin, scope)
}

// InEnvironment is the scope of what concerns a whole environment.
func InEnvironment(environment string) document.Key {
	return document.KindNodeSet.Key(environment, "")
}

// SystemName is the author of what Rollcall does by itself. No user can have it.
const SystemName = audit.SystemName

// AsSystem returns a context in which Rollcall itself acts, with every right.
func AsSystem(ctx context.Context) context.Context {
	return access.WithActor(ctx, access.Actor{Name: SystemName, Role: access.Admin})
}

// WithEveryRight is for new images, which also reach node sets that see this one, on which the caller needs no rights.
func WithEveryRight(ctx context.Context) context.Context {
	return access.WithActor(ctx, access.Actor{Name: access.ActorOf(ctx).Name, Via: access.ActorOf(ctx).Via, Role: access.Admin})
}
