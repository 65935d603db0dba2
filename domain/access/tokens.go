package access

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"rollcall/domain/fault"
	"rollcall/domain/paging"
)

const (
	// tokenPrefix lets a secret scanner recognise a token.
	tokenPrefix      = "rollcall_"
	longestTokenName = 100
)

// TokenActor returns who an API token acts as.
func (s *Service) TokenActor(ctx context.Context, token string) (Actor, error) {
	if sameText(hash(token), s.adminToken) {
		return Actor{Name: AdminName, Role: Admin}, nil
	}
	return s.actorBy(ctx, Tx.TokenUser, token, `The API token is missing or not valid; create one on the account page, and send "Authorization: Bearer TOKEN".`)
}

// CreateToken returns a new token of the actor, and its secret, which is shown only this once.
func (s *Service) CreateToken(ctx context.Context, name string) (Token, string, error) {
	if err := RequireSignIn(ctx); err != nil {
		return Token{}, "", err
	}
	if name = strings.TrimSpace(name); name == "" || len(name) > longestTokenName {
		return Token{}, "", fault.New(fault.Invalid, "A token needs a name of at most %d characters; say what it is for.", longestTokenName)
	}
	token := Token{ID: strings.ToLower(rand.Text()[:12]), Name: name, User: ActorOf(ctx).Name, CreatedAt: time.Now()}
	secret := tokenPrefix + rand.Text()
	return token, secret, s.store.UpdateAccounts(ctx, func(tx Tx) error {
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
	if err := RequireSignIn(ctx); err != nil {
		return tokens, err
	}
	owner := ActorOf(ctx).Name
	if ActorOf(ctx).CanEverywhere(Admin) {
		owner = ""
	}
	err = s.store.ViewAccounts(ctx, func(tx Tx) error {
		tokens, err = tx.Tokens(ctx, owner, page)
		return err
	})
	return tokens, err
}

// RevokeToken deletes one of the actor's tokens, or for an admin anyone's.
func (s *Service) RevokeToken(ctx context.Context, id string) error {
	if err := RequireSignIn(ctx); err != nil {
		return err
	}
	return s.store.UpdateAccounts(ctx, func(tx Tx) error {
		token, err := tx.Token(ctx, id)
		if err == nil && token.User != ActorOf(ctx).Name {
			err = Require(ctx, Admin)
		}
		if err != nil {
			return err
		}
		if err := tx.DeleteToken(ctx, id); err != nil {
			return err
		}
		return Record(ctx, tx, "revoke token", token.Name, token.ID)
	})
}
