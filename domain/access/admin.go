package access

import (
	"context"

	"rollcall/domain/fault"
)

// administer is how an admin changes another user. Since nobody changes themselves, and the admin must
// still be one when their turn to write comes, two who demote each other at once leave one.
func (s *Service) administer(ctx context.Context, name, toSelf string, change func(context.Context, Tx, User) error) error {
	if err := Require(ctx, Admin); err != nil {
		return err
	}
	if name == ActorOf(ctx).Name {
		return fault.New(fault.Conflict, "You cannot %s; ask another admin.", toSelf)
	}
	ctx = context.WithoutCancel(ctx) // so that an admin who has just lost their rights is told so
	defer s.changes.announce()
	return s.config.Store.UpdateAccounts(ctx, func(tx Tx) error {
		if err := requireStillAdmin(ctx, tx); err != nil {
			return err
		}
		user, err := tx.User(ctx, name)
		if err != nil {
			return err
		}
		return change(ctx, tx, user)
	})
}

func requireStillAdmin(ctx context.Context, tx Tx) error {
	if !ActorOf(ctx).isUser {
		return nil
	}
	user, err := tx.User(ctx, ActorOf(ctx).Name)
	if fault.Is(err, fault.NotFound) || err == nil && !user.Actor().CanEverywhere(Admin) {
		return fault.New(fault.Forbidden, "You have just stopped being an admin; ask another.")
	}
	return err
}

// SetRights replaces another user's role and grants. It is for admins.
func (s *Service) SetRights(ctx context.Context, name string, role Role, grants Grants) (changed User, err error) {
	err = s.administer(ctx, name, "change your own rights", func(ctx context.Context, tx Tx, user User) error {
		if user.Subject != "" {
			return fault.New(fault.Conflict, "The rights of %s come from their groups; change those at the single sign-on provider.", name)
		}
		changed = user
		changed.Role, changed.Grants = role, grants
		if err := changed.checkRights(); err != nil {
			return err
		}
		return changeRights(ctx, tx, user, changed)
	})
	return changed, err
}

// DeleteUser removes another user with their sessions and tokens. It is for admins.
func (s *Service) DeleteUser(ctx context.Context, name string) error {
	return s.administer(ctx, name, "remove yourself", removeUser)
}

// DisableUser ends another user's sessions, and refuses them and their tokens until EnableUser. It is for admins.
func (s *Service) DisableUser(ctx context.Context, name string) error {
	return s.administer(ctx, name, "disable yourself", func(ctx context.Context, tx Tx, user User) error {
		if user.Disabled {
			return nil
		}
		user.Disabled, user.Reset = true, Reset{}
		if err := tx.DeleteSessionsOf(ctx, name); err != nil {
			return err
		}
		return putUser(ctx, tx, user, "disable user", "")
	})
}

// EnableUser undoes DisableUser.
func (s *Service) EnableUser(ctx context.Context, name string) error {
	return s.administer(ctx, name, "enable yourself", func(ctx context.Context, tx Tx, user User) error {
		if !user.Disabled {
			return nil
		}
		user.Disabled = false
		return putUser(ctx, tx, user, "enable user", "")
	})
}

func errDisabled(name string) error {
	return fault.New(fault.Unauthenticated, "The user %s is disabled; ask an admin.", name)
}
