package access

import (
	"cmp"
	"context"
	"net/mail"
	"strings"

	"rollcall/domain/fault"
)

// longestEmail is what SMTP allows.
const longestEmail = 254

// GetsMail reports whether the user is to be written to.
func (u User) GetsMail() bool { return u.Email != "" && !u.MailOff && !u.Disabled }

func checkEmail(email string) error {
	if email == "" {
		return nil
	}
	parsed, err := mail.ParseAddress(email)
	if err != nil || parsed.Address != email || len(email) > longestEmail {
		return fault.New(fault.Invalid, "%.80q is not a mail address; write one such as name@example.test, and nothing else.", email)
	}
	return nil
}

// MailSettings changes how a user is written to. What is nil stays as it is.
type MailSettings struct {
	Email *string `json:"email,omitempty" doc:"An empty one removes the address."`
	Off   *bool   `json:"mailOff,omitempty"`
}

// SetMail changes the actor's settings, or for an admin anyone's.
func (s *Service) SetMail(ctx context.Context, name string, settings MailSettings) (user User, err error) {
	if err := requireSelfOrAdmin(ctx, name); err != nil {
		return User{}, err
	}
	err = s.config.Store.UpdateAccounts(ctx, func(tx Tx) error {
		if user, err = tx.User(ctx, name); err != nil {
			return err
		}
		user.Email = strings.TrimSpace(*cmp.Or(settings.Email, &user.Email))
		user.MailOff = *cmp.Or(settings.Off, &user.MailOff)
		if err := checkEmail(user.Email); err != nil {
			return err
		}
		detail := user.Email
		if user.MailOff || user.Email == "" {
			detail = "off"
		}
		return putUser(ctx, tx, user, "change mail", detail)
	})
	return user, err
}
