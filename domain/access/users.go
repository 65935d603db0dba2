package access

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/crypto/bcrypt"

	"rollcall/domain/fault"
	"rollcall/domain/paging"
)

const (
	// ShortestPassword is in characters.
	ShortestPassword = 8
	longestPassword  = 72 // bytes, which is all that bcrypt reads
)

var userName = regexp.MustCompile(`^[a-z0-9][-a-z0-9._@+]{0,99}$`)

func (u User) actor() Actor {
	return Actor{Name: u.Name, Role: u.Role, Grants: u.Grants, HasPassword: len(u.PasswordHash) > 0}
}

func normalName(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// Rights returns the role and the grants as they are written.
func (u User) Rights() string { return strings.TrimSpace(string(u.Role) + " " + u.Grants.String()) }

func (u User) checkRights() error {
	if u.Role == "" && len(u.Grants) > 0 || slices.Contains(Roles(), u.Role) {
		return nil
	}
	return fault.New(fault.Invalid, "There is no role %.40q; use viewer, runner, operator, approver or admin, or give only grants such as operator:staging.", u.Role)
}

func newUser(name, password string, role Role, grants Grants) (User, error) {
	user := User{Name: normalName(name), Role: role, Grants: grants, CreatedAt: time.Now()}
	if !userName.MatchString(user.Name) {
		return User{}, fault.New(fault.Invalid, "A user name starts with a letter or digit, and has at most 100 letters, digits and -._@+ signs.")
	}
	if err := user.checkRights(); err != nil {
		return User{}, err
	}
	var err error
	user.PasswordHash, err = hashPassword(password)
	return user, err
}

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

func addUser(ctx context.Context, tx Tx, user User) error {
	switch _, err := tx.User(ctx, user.Name); {
	case err == nil:
		return fault.New(fault.Conflict, "There is a user %s already; choose another name.", user.Name)
	case !fault.Is(err, fault.NotFound):
		return err
	}
	if err := tx.PutUser(ctx, user); err != nil {
		return err
	}
	return Record(ctx, tx, "create user", user.Name, user.Rights())
}

func changeRights(ctx context.Context, tx Tx, user User) error {
	if err := tx.PutUser(ctx, user); err != nil {
		return err
	}
	return Record(ctx, tx, "change rights", user.Name, user.Rights())
}

func removeUser(ctx context.Context, tx Tx, name string) error {
	if err := tx.DeleteUser(ctx, name); err != nil {
		return err
	}
	return Record(ctx, tx, "delete user", name, "")
}

// CreateUser adds a user. It is for admins.
func (s *Service) CreateUser(ctx context.Context, name, password string, role Role, grants ...Grant) (User, error) {
	if err := Require(ctx, Admin); err != nil {
		return User{}, err
	}
	user, err := newUser(name, password, role, grants)
	if err != nil {
		return User{}, err
	}
	return user, s.config.Store.UpdateAccounts(ctx, func(tx Tx) error { return addUser(ctx, tx, user) })
}

// SetRights replaces a user's role and grants. It is for admins, who cannot
// change their own, so that one is always left.
func (s *Service) SetRights(ctx context.Context, name string, role Role, grants Grants) (user User, err error) {
	if err := Require(ctx, Admin); err != nil {
		return User{}, err
	}
	if name == ActorOf(ctx).Name {
		return User{}, fault.New(fault.Conflict, "You cannot change your own rights; ask another admin.")
	}
	err = s.config.Store.UpdateAccounts(ctx, func(tx Tx) error {
		if user, err = tx.User(ctx, name); err != nil {
			return err
		}
		if user.Subject != "" {
			return fault.New(fault.Conflict, "The rights of %s come from their groups; change those at the single sign-on provider.", name)
		}
		user.Role, user.Grants = role, grants
		if err := user.checkRights(); err != nil {
			return err
		}
		return changeRights(ctx, tx, user)
	})
	return user, err
}

// Users lists users by name. It is for admins.
func (s *Service) Users(ctx context.Context, page paging.Request) (users paging.Page[User], err error) {
	if err := Require(ctx, Admin); err != nil {
		return users, err
	}
	err = s.config.Store.ViewAccounts(ctx, func(tx Tx) error {
		users, err = tx.Users(ctx, page)
		return err
	})
	return users, err
}

// DeleteUser removes a user with their sessions and tokens. It is for admins,
// who cannot remove themselves, so that one is always left.
func (s *Service) DeleteUser(ctx context.Context, name string) error {
	if err := Require(ctx, Admin); err != nil {
		return err
	}
	if name == ActorOf(ctx).Name {
		return fault.New(fault.Conflict, "You cannot remove yourself; ask another admin.")
	}
	return s.config.Store.UpdateAccounts(ctx, func(tx Tx) error {
		if _, err := tx.User(ctx, name); err != nil {
			return err
		}
		return removeUser(ctx, tx, name)
	})
}

// ChangePassword sets the actor's own password, and ends all their sessions.
func (s *Service) ChangePassword(ctx context.Context, current, replacement string) error {
	if err := requireOwnAccount(ctx); err != nil {
		return err
	}
	user, err := s.checkPassword(ctx, ActorOf(ctx).Name, current)
	if fault.Is(err, fault.Unauthenticated) {
		return fault.New(fault.Invalid, "The current password is not right.")
	} else if err != nil {
		return err
	}
	if user.PasswordHash, err = hashPassword(replacement); err != nil {
		return err
	}
	return s.config.Store.UpdateAccounts(ctx, func(tx Tx) error {
		if _, err := tx.User(ctx, user.Name); err != nil {
			return err
		}
		if err := tx.PutUser(ctx, user); err != nil {
			return err
		}
		if err := tx.DeleteSessionsOf(ctx, user.Name); err != nil {
			return err
		}
		return Record(ctx, tx, "change password", user.Name, "")
	})
}
