package access

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"golang.org/x/crypto/bcrypt"

	"rollcall/domain/fault"
)

// SessionLifetime is how long a sign-in lasts.
const SessionLifetime = 7 * 24 * time.Hour

// decoyHash makes an unknown name take as long to refuse as a wrong password.
var decoyHash = sync.OnceValues(func() (string, error) { return hashPassword(rand.Text()) })

func (s *Service) checkPassword(ctx context.Context, name, password string) (user User, err error) {
	err = s.store.ViewAccounts(ctx, func(tx Tx) error {
		user, err = tx.User(ctx, normalName(name))
		return err
	})
	if fault.Is(err, fault.NotFound) {
		user.PasswordHash, err = decoyHash()
	}
	if err != nil {
		return User{}, err
	}
	if bcrypt.CompareHashAndPassword([]byte(user.PasswordHash), []byte(password)) != nil {
		return User{}, fault.New(fault.Unauthenticated, "The user name or password is not right.")
	}
	return user, nil
}

// SignIn starts a session and returns its secret.
func (s *Service) SignIn(ctx context.Context, name, password string) (string, error) {
	user, err := s.checkPassword(ctx, name, password)
	if err != nil {
		return "", err
	}
	session := rand.Text()
	return session, s.store.UpdateAccounts(ctx, func(tx Tx) error {
		if err := tx.AddSession(ctx, hash(session), user.Name, time.Now().Add(SessionLifetime)); err != nil {
			return err
		}
		return Record(WithActor(ctx, user.actor()), tx, "sign in", user.Name, "")
	})
}

// SignOut ends a session.
func (s *Service) SignOut(ctx context.Context, session string) error {
	return s.store.UpdateAccounts(ctx, func(tx Tx) error { return tx.DeleteSession(ctx, hash(session)) })
}

// SessionActor returns who a session belongs to.
func (s *Service) SessionActor(ctx context.Context, session string) (Actor, error) {
	return s.actorBy(ctx, Tx.SessionUser, session, "Your session has ended; sign in again.")
}

func (s *Service) actorBy(ctx context.Context, find func(Tx, context.Context, string) (User, error), secret, refusal string) (Actor, error) {
	var user User
	err := s.store.ViewAccounts(ctx, func(tx Tx) (err error) {
		user, err = find(tx, ctx, hash(secret))
		return err
	})
	if fault.Is(err, fault.NotFound) {
		return Actor{}, fault.New(fault.Unauthenticated, "%s", refusal)
	}
	return user.actor(), err
}
