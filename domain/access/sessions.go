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

var errCredentials = fault.New(fault.Unauthenticated, "The user name or password is not right.")

func (s *Service) checkPassword(ctx context.Context, name, password string) (user User, err error) {
	succeeded, err := s.attempts.begin(ctx, normalName(name))
	if err != nil {
		return User{}, err
	}
	err = s.config.Store.ViewAccounts(ctx, func(tx Tx) error {
		user, err = tx.User(ctx, normalName(name))
		return err
	})
	if fault.Is(err, fault.NotFound) || err == nil && user.PasswordHash == "" {
		user.PasswordHash, err = decoyHash()
	}
	if err != nil {
		return User{}, err
	}
	if bcrypt.CompareHashAndPassword([]byte(user.PasswordHash), []byte(password)) != nil {
		return User{}, errCredentials
	}
	succeeded()
	return user, nil
}

// SignIn starts a session and returns its secret. Failed attempts are rate limited, and audited.
func (s *Service) SignIn(ctx context.Context, name, password string) (session string, err error) {
	user, err := s.checkPassword(ctx, name, password)
	if err != nil {
		return "", s.recordFailedSignIn(ctx, normalName(name), err)
	}
	err = s.config.Store.UpdateAccounts(ctx, func(tx Tx) error {
		now, err := tx.User(ctx, user.Name) // checking a password takes a while
		switch {
		case err != nil:
			return err
		case now.Disabled:
			return errDisabled(user.Name)
		case now.PasswordHash != user.PasswordHash:
			return errCredentials
		}
		session, err = startSession(WithActor(ctx, user.Actor()), tx, SessionLifetime)
		return err
	})
	if err != nil {
		return "", s.recordFailedSignIn(ctx, user.Name, err)
	}
	return session, nil
}

func startSession(ctx context.Context, tx Tx, lifetime time.Duration) (string, error) {
	session, name := rand.Text(), ActorOf(ctx).Name
	if err := tx.AddSession(ctx, hash(session), name, time.Now().Add(lifetime)); err != nil {
		return "", err
	}
	return session, Record(ctx, tx, "sign in", name, "from "+ClientOf(ctx))
}

// SignOut ends a session.
func (s *Service) SignOut(ctx context.Context, session string) error {
	return s.config.Store.UpdateAccounts(ctx, func(tx Tx) error {
		user, err := tx.SessionUser(ctx, hash(session))
		if fault.Is(err, fault.NotFound) {
			return nil
		} else if err != nil {
			return err
		}
		if err := tx.DeleteSession(ctx, hash(session)); err != nil {
			return err
		}
		return Record(WithActor(ctx, user.Actor()), tx, "sign out", user.Name, "from "+ClientOf(ctx))
	})
}

// SessionActor returns who a session belongs to.
func (s *Service) SessionActor(ctx context.Context, session string) (Actor, error) {
	var user User
	changed := s.changes.next()
	err := s.config.Store.ViewAccounts(ctx, func(tx Tx) (err error) {
		user, err = tx.SessionUser(ctx, hash(session))
		return err
	})
	if fault.Is(err, fault.NotFound) {
		return Actor{}, fault.New(fault.Unauthenticated, "Your session has ended; sign in again.")
	}
	actor := user.Actor()
	actor.changed = changed
	return actor, err
}
