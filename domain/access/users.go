package access

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"rollcall/domain/audit"
	"rollcall/domain/fault"
	"rollcall/domain/paging"
)

var userName = regexp.MustCompile(`^[a-z0-9][-a-z0-9._@+]{0,99}$`)

// Actor returns who the user acts as. One who is disabled has no rights.
func (u User) Actor() Actor {
	if u.Disabled {
		return Actor{Name: u.Name, isUser: true}
	}
	return Actor{Name: u.Name, Role: u.Role, Grants: u.Grants, HasPassword: len(u.PasswordHash) > 0, isUser: true}
}

func normalName(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

func checkName(name string) error {
	switch {
	case !userName.MatchString(name):
		return fault.New(fault.Invalid, "A user name starts with a letter or digit, and has at most 100 letters, digits and -._@+ signs.")
	case strings.EqualFold(name, audit.SystemName) || name == "system":
		return fault.New(fault.Invalid, "A user called %s would pass for Rollcall itself; choose another name.", name)
	}
	return nil
}

// Rights returns the role and the grants as they are written.
func (u User) Rights() string { return strings.TrimSpace(string(u.Role) + " " + u.Grants.String()) }

func (u User) checkRights() error {
	switch {
	case u.Rights() == "":
		return fault.New(fault.Invalid, "There is no role and no grant, so this user could do nothing; give a role, or grants such as operator:staging.")
	case u.Role != "" && !slices.Contains(Roles(), u.Role):
		return fault.New(fault.Invalid, "There is no role %.40q; use viewer, runner, operator, approver or admin, or give only grants such as operator:staging.", u.Role)
	}
	return nil
}

// UserRequest asks for a user.
type UserRequest struct {
	Name     string `json:"name"`
	Password string `json:"password"`
	Role     Role   `json:"role,omitempty"`
	Grants   Grants `json:"grants,omitempty"`
	Email    string `json:"email,omitempty"`
}

func newUser(request UserRequest) (user User, err error) {
	user = User{Name: normalName(request.Name), Role: request.Role, Grants: request.Grants, Email: strings.TrimSpace(request.Email), CreatedAt: time.Now()}
	if err := cmp.Or(checkName(user.Name), user.checkRights(), checkEmail(user.Email)); err != nil {
		return User{}, err
	}
	user.PasswordHash, err = hashPassword(request.Password)
	return user, err
}

// putUser saves a user, and audits that.
func putUser(ctx context.Context, tx Tx, user User, action, detail string) error {
	if err := tx.PutUser(ctx, user); err != nil {
		return err
	}
	return Record(ctx, tx, action, user.Name, detail)
}

func addUser(ctx context.Context, tx Tx, user User) error {
	switch _, err := tx.User(ctx, user.Name); {
	case err == nil:
		return fault.New(fault.Conflict, "There is a user %s already; choose another name.", user.Name)
	case !fault.Is(err, fault.NotFound):
		return err
	}
	return putUser(ctx, tx, user, "create user", user.Rights())
}

func changeRights(ctx context.Context, tx Tx, before, after User) error {
	return putUser(ctx, tx, after, "change rights", rightsChange(before, after))
}

func rightsChange(before, after User) string {
	return fmt.Sprintf("before: %s; after: %s", cmp.Or(before.Rights(), "none"), cmp.Or(after.Rights(), "none"))
}

func removeUser(ctx context.Context, tx Tx, user User) error {
	if err := tx.DeleteUser(ctx, user.Name); err != nil {
		return err
	}
	return Record(ctx, tx, "delete user", user.Name, rightsChange(user, User{}))
}

// CreateUser is AddUser for someone without a mail address.
func (s *Service) CreateUser(ctx context.Context, name, password string, role Role, grants ...Grant) (User, error) {
	return s.AddUser(ctx, UserRequest{Name: name, Password: password, Role: role, Grants: grants})
}

// AddUser is for admins.
func (s *Service) AddUser(ctx context.Context, request UserRequest) (User, error) {
	if err := Require(ctx, Admin); err != nil {
		return User{}, err
	}
	user, err := newUser(request)
	if err != nil {
		return User{}, err
	}
	return user, s.config.Store.UpdateAccounts(ctx, func(tx Tx) error { return addUser(ctx, tx, user) })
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

// User returns the actor's own user, or for an admin anyone.
func (s *Service) User(ctx context.Context, name string) (user User, err error) {
	if err := requireSelfOrAdmin(ctx, name); err != nil {
		return User{}, err
	}
	err = s.config.Store.ViewAccounts(ctx, func(tx Tx) error {
		user, err = tx.User(ctx, name)
		return err
	})
	return user, err
}

func requireSelfOrAdmin(ctx context.Context, name string) error {
	if name == ActorOf(ctx).Name {
		return requireOwnAccount(ctx)
	}
	return Require(ctx, Admin)
}
