// Package access knows who is asking: users, their sessions and API tokens.
// The edges put an Actor in the context, and services call Require.
package access

import (
	"context"
	"time"

	"rollcall/domain/audit"
	"rollcall/domain/fault"
	"rollcall/domain/paging"
)

// Role is what someone may do.
type Role string

// The roles. An operator edits and rolls out. An admin also manages users and reveals secrets.
const (
	Operator Role = "operator"
	Admin    Role = "admin"
)

// Actor is whoever a request comes from.
type Actor struct {
	Name string
	Role Role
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

// Require refuses a context whose actor lacks a role. An admin has them all.
func Require(ctx context.Context, role Role) error {
	switch actor := ActorOf(ctx); {
	case actor.Name == "":
		return fault.New(fault.Unauthenticated, "Sign in, or send an API token.")
	case actor.Role != role && actor.Role != Admin:
		return fault.New(fault.Forbidden, "This needs the role %s; ask an admin.", role)
	}
	return nil
}

// User is someone who can sign in.
type User struct {
	Name         string    `json:"name"`
	Role         Role      `json:"role"`
	CreatedAt    time.Time `json:"createdAt"`
	PasswordHash string    `json:"-"`
}

// Token is an API token, which acts as its user. Only its hash is stored.
type Token struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	User      string    `json:"user"`
	CreatedAt time.Time `json:"createdAt"`
}

// Store runs transactions on accounts.
type Store interface {
	ViewAccounts(ctx context.Context, read func(Tx) error) error
	UpdateAccounts(ctx context.Context, write func(Tx) error) error
}

// Tx is the accounts within one transaction. What is absent is a NotFound fault.
type Tx interface {
	audit.Log

	User(ctx context.Context, name string) (User, error)
	Users(ctx context.Context, page paging.Request) (paging.Page[User], error)
	PutUser(ctx context.Context, user User) error
	// DeleteUser also deletes the user's sessions and tokens.
	DeleteUser(ctx context.Context, name string) error

	SessionUser(ctx context.Context, hash string) (User, error)
	// AddSession also deletes sessions that have expired.
	AddSession(ctx context.Context, hash, user string, expires time.Time) error
	DeleteSession(ctx context.Context, hash string) error
	DeleteSessionsOf(ctx context.Context, user string) error

	TokenUser(ctx context.Context, hash string) (User, error)
	Token(ctx context.Context, id string) (Token, error)
	// Tokens returns those of one user, or of all if user is empty.
	Tokens(ctx context.Context, user string, page paging.Request) (paging.Page[Token], error)
	AddToken(ctx context.Context, token Token, hash string) error
	DeleteToken(ctx context.Context, id string) error
}
