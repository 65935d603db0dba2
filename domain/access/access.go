// Package access knows who is asking: users, their sessions and API tokens, and
// what each may do. The edges put an Actor in the context, and services call
// Require or one of its kin.
package access

import (
	"context"
	"time"

	"rollcall/domain/audit"
	"rollcall/domain/paging"
)

// User is someone who can sign in.
type User struct {
	Name string `json:"name"`
	// Role holds everywhere. It is empty for someone who has only Grants.
	Role   Role   `json:"role,omitempty"`
	Grants Grants `json:"grants,omitempty"`
	// Subject identifies someone at the single sign-on provider, whose groups decide their rights.
	Subject      string    `json:"subject,omitempty"`
	CreatedAt    time.Time `json:"createdAt"`
	PasswordHash string    `json:"-"`
	Reset        Reset     `json:"-"`
	// Disabled refuses them and their tokens, and stops what runs in their name.
	Disabled bool   `json:"disabled,omitempty"`
	Email    string `json:"email,omitempty"`
	MailOff  bool   `json:"mailOff,omitempty"`
	// Warnings is never stored. The API's answers say there which grants match nothing.
	Warnings []string `json:"warnings,omitempty"`
}

// Token is an API token, which acts as its user. Only its hash is stored.
type Token struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	User string `json:"user"`
	// Scope narrows the user's rights, unless it is empty.
	Scope     Grants    `json:"scope,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
	ExpiresAt time.Time `json:"expiresAt"`
	// LastUsedAt is right to within a minute.
	LastUsedAt time.Time `json:"lastUsedAt,omitzero"`
}

// Store runs transactions on accounts.
type Store interface {
	ViewAccounts(ctx context.Context, read func(Tx) error) error
	UpdateAccounts(ctx context.Context, write func(Tx) error) error
}

// Tx is the accounts within one transaction. What is absent is a NotFound fault.
type Tx interface {
	audit.Log
	audit.Reader

	User(ctx context.Context, name string) (User, error)
	Users(ctx context.Context, page paging.Request) (paging.Page[User], error)
	PutUser(ctx context.Context, user User) error
	// DeleteUser also deletes the user's sessions and tokens, and orphans their schedules.
	DeleteUser(ctx context.Context, name string) error

	SessionUser(ctx context.Context, hash string) (User, error)
	// AddSession also deletes sessions that have expired.
	AddSession(ctx context.Context, hash, user string, expires time.Time) error
	DeleteSession(ctx context.Context, hash string) error
	DeleteSessionsOf(ctx context.Context, user string) error

	TokenByHash(ctx context.Context, hash string) (Token, error)
	Token(ctx context.Context, id string) (Token, error)
	// Tokens returns those of one user, or of all if user is empty.
	Tokens(ctx context.Context, user string, page paging.Request) (paging.Page[Token], error)
	AddToken(ctx context.Context, token Token, hash string) error
	SetTokenUse(ctx context.Context, id string, at time.Time) error
	DeleteToken(ctx context.Context, id string) error
}
