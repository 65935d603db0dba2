package access

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"
	"unicode"

	"rollcall/domain/fault"
	"rollcall/domain/paging"
)

const (
	// tokenPrefix lets a secret scanner recognise a token.
	tokenPrefix      = "rollcall_"
	longestTokenName = 100
	// DefaultTokenDays is the lifetime of a token for which none is asked.
	DefaultTokenDays = 90
	// LongestTokenDays is ten years.
	LongestTokenDays = 3650
	// recordUseWithin keeps a busy or full database from holding up a read.
	recordUseWithin = 250 * time.Millisecond
)

// TokenActor returns who an API token acts as, and records its use.
func (s *Service) TokenActor(ctx context.Context, secret string) (Actor, error) {
	if s.config.AdminToken != "" && sameText(hash(secret), hash(s.config.AdminToken)) {
		return Actor{Name: AdminName, Role: Admin, Via: "ROLLCALL_ADMIN_TOKEN"}, nil
	}
	var token Token
	var user User
	changed := s.changes.next()
	err := s.config.Store.ViewAccounts(ctx, func(tx Tx) (err error) {
		if token, err = tx.TokenByHash(ctx, hash(secret)); err == nil {
			user, err = tx.User(ctx, token.User)
		}
		return err
	})
	switch {
	case fault.Is(err, fault.NotFound):
		return Actor{}, fault.New(fault.Unauthenticated, `The API token is missing or not valid; create one on the account page, and send "Authorization: Bearer TOKEN".`)
	case err != nil:
		return Actor{}, err
	case user.Disabled:
		return Actor{}, errDisabled(user.Name)
	case token.Expired():
		return Actor{}, fault.New(fault.Unauthenticated, "The API token expired on %s; create another on the account page.", token.ExpiresAt.UTC().Format(time.DateOnly))
	case time.Since(token.LastUsedAt) > time.Minute:
		ctx, cancel := context.WithTimeout(ctx, recordUseWithin)
		defer cancel()
		_ = s.config.Store.UpdateAccounts(ctx, func(tx Tx) error { return tx.SetTokenUse(ctx, token.ID, time.Now()) }) // else the next use is recorded
	}
	actor := user.Actor()
	actor.Scope, actor.until, actor.changed = token.Scope, token.ExpiresAt, changed
	actor.Via = fmt.Sprintf("token %s (%s)", token.ID, token.Name)
	return actor, nil
}

// Expired reports whether the token has stopped working.
func (t Token) Expired() bool { return !time.Now().Before(t.ExpiresAt) }

// requireOwnAccount keeps a token with a scope from getting round it by way of its user's account.
func requireOwnAccount(ctx context.Context) error {
	if len(ActorOf(ctx).Scope) > 0 {
		return fault.New(fault.Forbidden, "A token with a scope cannot manage its user's account; sign in instead.")
	}
	return RequireSignIn(ctx)
}

// TokenRequest asks for a token.
type TokenRequest struct {
	Name  string `json:"name" doc:"What the token is for."`
	Scope Grants `json:"scope,omitempty" doc:"Grants such as operator:staging/web, beyond which the token can do nothing. Without any, it can do all that its user can."`
	Days  int    `json:"expiresInDays,omitempty" doc:"90 if left out."`
}

// CreateToken returns a new token of the actor, and its secret, which is shown
// only this once. It does not outlive a token that it is created with.
func (s *Service) CreateToken(ctx context.Context, request TokenRequest) (Token, string, error) {
	if err := requireOwnAccount(ctx); err != nil {
		return Token{}, "", err
	}
	token := Token{ID: strings.ToLower(rand.Text()[:12]), Name: strings.TrimSpace(request.Name), User: ActorOf(ctx).Name, Scope: request.Scope, CreatedAt: time.Now()}
	if token.Name == "" || len(token.Name) > longestTokenName || strings.ContainsFunc(token.Name, unicode.IsControl) {
		return Token{}, "", fault.New(fault.Invalid, "A token needs a name of at most %d characters; say what it is for.", longestTokenName)
	}
	if request.Days < 0 || request.Days > LongestTokenDays {
		return Token{}, "", fault.New(fault.Invalid, "A token lasts 1 to %d days.", LongestTokenDays)
	}
	token.ExpiresAt = token.CreatedAt.AddDate(0, 0, cmp.Or(request.Days, DefaultTokenDays))
	if until := ActorOf(ctx).until; !until.IsZero() && until.Before(token.ExpiresAt) {
		token.ExpiresAt = until
	}
	secret := tokenPrefix + rand.Text()
	return token, secret, s.config.Store.UpdateAccounts(ctx, func(tx Tx) error {
		if _, err := tx.User(ctx, token.User); fault.Is(err, fault.NotFound) {
			return fault.New(fault.Conflict, "A token belongs to a user, and there is no user %s yet; create it first.", token.User)
		}
		if err := tx.AddToken(ctx, token, hash(secret)); err != nil {
			return err
		}
		return Record(ctx, tx, "create token", token.Name, token.ID)
	})
}

// Tokens lists the actor's tokens, or for an admin everyone's.
func (s *Service) Tokens(ctx context.Context, page paging.Request) (tokens paging.Page[Token], err error) {
	if err := requireOwnAccount(ctx); err != nil {
		return tokens, err
	}
	owner := ActorOf(ctx).Name
	if ActorOf(ctx).CanEverywhere(Admin) {
		owner = ""
	}
	err = s.config.Store.ViewAccounts(ctx, func(tx Tx) error {
		tokens, err = tx.Tokens(ctx, owner, page)
		return err
	})
	return tokens, err
}

// RevokeToken deletes one of the actor's tokens, or for an admin anyone's.
func (s *Service) RevokeToken(ctx context.Context, id string) error {
	if err := requireOwnAccount(ctx); err != nil {
		return err
	}
	return s.config.Store.UpdateAccounts(ctx, func(tx Tx) error {
		token, err := tx.Token(ctx, id)
		if err == nil && token.User != ActorOf(ctx).Name {
			err = Require(ctx, Admin)
		}
		if err != nil {
			return err
		}
		return revoke(ctx, tx, token)
	})
}

func revoke(ctx context.Context, tx Tx, token Token) error {
	if err := tx.DeleteToken(ctx, token.ID); err != nil {
		return err
	}
	return Record(ctx, tx, "revoke token", token.Name, token.ID)
}
