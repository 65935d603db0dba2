package access

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"time"
	"unicode/utf8"

	"golang.org/x/crypto/bcrypt"

	"rollcall/domain/audit"
	"rollcall/domain/fault"
	"rollcall/domain/paging"
)

const (
	// ShortestPassword is in characters.
	ShortestPassword = 8
	longestPassword  = 72 // bytes, which is all that bcrypt reads
	// ResetPath is the page that a ResetLink leads to.
	ResetPath     = "/reset"
	resetLifetime = 24 * time.Hour
)

func hashPassword(password string) (string, error) {
	if utf8.RuneCountInString(password) < ShortestPassword || len(password) > longestPassword {
		return "", fault.New(fault.Invalid, "A password needs at least %d characters, and can have at most %d bytes.", ShortestPassword, longestPassword)
	}
	hashed, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.DefaultCost)
	if err != nil {
		return "", fmt.Errorf("hash the password: %w", err)
	}
	return string(hashed), nil
}

// NewPassword replaces a user's password, which ends all their sessions.
type NewPassword struct {
	Password string
	// RevokeTokens is for someone who fears that the old password was known.
	RevokeTokens bool
}

// ChangePassword is ReplacePassword that keeps the tokens.
func (s *Service) ChangePassword(ctx context.Context, current, replacement string) error {
	return s.ReplacePassword(ctx, current, NewPassword{Password: replacement})
}

// ReplacePassword sets the actor's own password.
func (s *Service) ReplacePassword(ctx context.Context, current string, replacement NewPassword) error {
	if err := requireOwnAccount(ctx); err != nil {
		return err
	}
	_, err := s.checkPassword(ctx, ActorOf(ctx).Name, current)
	if fault.Is(err, fault.Unauthenticated) {
		return fault.New(fault.Invalid, "The current password is not right.")
	} else if err != nil {
		return err
	}
	return s.setPassword(ctx, replacement, "change password", func(tx Tx) (User, error) { return tx.User(ctx, ActorOf(ctx).Name) })
}

func (s *Service) setPassword(ctx context.Context, replacement NewPassword, action string, find func(Tx) (User, error)) error {
	hashed, err := hashPassword(replacement.Password)
	if err != nil {
		return err
	}
	return s.config.Store.UpdateAccounts(ctx, func(tx Tx) error {
		user, err := find(tx)
		if err != nil {
			return err
		}
		user.PasswordHash, user.Reset = hashed, Reset{}
		if err := tx.DeleteSessionsOf(ctx, user.Name); err != nil {
			return err
		}
		if err := putUser(ctx, tx, user, action, ""); err != nil || !replacement.RevokeTokens {
			return err
		}
		tokens, err := paging.All(func(page paging.Request) (paging.Page[Token], error) { return tx.Tokens(ctx, user.Name, page) })
		for _, token := range tokens {
			if err := revoke(ctx, tx, token); err != nil {
				return err
			}
		}
		return err
	})
}

// Reset is what is kept of a user's latest ResetLink.
type Reset struct {
	Hash  string
	Until time.Time
}

// ResetLink lets whoever has it set a user's password, once.
type ResetLink struct {
	URL       string    `json:"url"`
	ExpiresAt time.Time `json:"expiresAt"`
}

// IssueResetLink returns a link for another user, in place of any earlier one. It is for admins.
func (s *Service) IssueResetLink(ctx context.Context, name string) (link ResetLink, err error) {
	err = s.administer(ctx, name, "reset your own password, but only change it", func(ctx context.Context, tx Tx, user User) error {
		link, err = s.config.issueResetLink(ctx, tx, user)
		return err
	})
	return link, err
}

func (c Config) issueResetLink(ctx context.Context, tx Tx, user User) (ResetLink, error) {
	switch {
	case user.Subject != "":
		return ResetLink{}, fault.New(fault.Conflict, "%s comes by single sign-on, and can have no password here.", user.Name)
	case user.Disabled:
		return ResetLink{}, fault.New(fault.Conflict, "The user %s is disabled; enable them first.", user.Name)
	}
	code := rand.Text()
	user.Reset = Reset{Hash: hash(code), Until: time.Now().Add(resetLifetime)}
	link := ResetLink{URL: c.PublicURL + ResetPath + "?" + url.Values{"user": {user.Name}, "code": {code}}.Encode(), ExpiresAt: user.Reset.Until}
	return link, putUser(ctx, tx, user, "issue reset link", "")
}

// CheckResetLink refuses the name and code of a link that does not work, and uses up none.
func (s *Service) CheckResetLink(ctx context.Context, name, code string) error {
	return s.config.Store.ViewAccounts(ctx, func(tx Tx) error {
		_, err := userToReset(ctx, tx, name, code)
		return err
	})
}

// ResetPassword uses up a link.
func (s *Service) ResetPassword(ctx context.Context, name, code string, replacement NewPassword) error {
	if err := s.CheckResetLink(ctx, name, code); err != nil { // before a stranger can have a password hashed
		return err
	}
	ctx = WithActor(ctx, Actor{Name: name, Via: "a reset link"})
	defer s.changes.announce()
	return s.setPassword(ctx, replacement, "reset password", func(tx Tx) (User, error) { return userToReset(ctx, tx, name, code) })
}

func userToReset(ctx context.Context, tx Tx, name, code string) (User, error) {
	user, err := tx.User(ctx, name)
	if err != nil && !fault.Is(err, fault.NotFound) {
		return User{}, err
	}
	if !sameText(hash(code), user.Reset.Hash) || time.Now().After(user.Reset.Until) {
		return User{}, fault.New(fault.NotFound, "This link has been used, has expired or was replaced; ask an admin for another.")
	}
	return user, nil
}

// RecoverAdmin makes a user an enabled admin, creating them if need be, and returns a link to set their
// password. It checks no rights, since it is for whoever can open the database.
func RecoverAdmin(ctx context.Context, config Config, name string) (link ResetLink, err error) {
	ctx = WithActor(ctx, Actor{Name: audit.SystemName, Via: "a command on the server"})
	name = normalName(name)
	err = config.Store.UpdateAccounts(ctx, func(tx Tx) error {
		before, err := tx.User(ctx, name)
		if fault.Is(err, fault.NotFound) {
			before, err = User{Name: name, CreatedAt: time.Now()}, checkName(name)
		}
		if err != nil {
			return err
		}
		user := before
		user.Role, user.Disabled = Admin, false
		if err := putUser(ctx, tx, user, "recover admin", rightsChange(before, user)); err != nil {
			return err
		}
		link, err = config.issueResetLink(ctx, tx, user)
		return err
	})
	return link, err
}
