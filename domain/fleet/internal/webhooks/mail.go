package webhooks

import (
	"context"

	"rollcall/domain/access"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
	"rollcall/domain/notification"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
)

var errNoMailer = fault.New(fault.Conflict, "This server sends no mail; start it with --smtp-server.")

// SendsMail reports whether the server has a mail server.
func (s *Service) SendsMail() bool { return s.config.Mailer != nil }

// queueLetters writes to each person whom an event concerns.
func (c *Core) queueLetters(ctx context.Context, tx state.Tx, message notification.Message, r *rollout.Rollout) error {
	if c.config.Mailer == nil || !notification.IsMailed(message.Event, r) {
		return nil
	}
	appointment, err := state.AppointmentOf(ctx, tx, r)
	if failsAgain := appointment != nil && appointment.FailedRun != 0 && message.Event == notification.Failed; err != nil || failsAgain {
		return err
	}
	users, err := paging.All(func(page paging.Request) (paging.Page[access.User], error) { return tx.Users(ctx, page) })
	for _, user := range users {
		if !notification.Concerns(message.Event, r, user) {
			continue
		}
		if _, err := queueLetter(ctx, tx, notification.LetterAbout(message, r, user), message); err != nil {
			return err
		}
	}
	return err
}

func queueLetter(ctx context.Context, tx state.Tx, letter notification.Letter, message notification.Message) (notification.Delivery, error) {
	return queue(ctx, tx, notification.Delivery{Webhook: notification.MailChannel, Message: message, Letter: &letter})
}

// mail makes one attempt, and returns the delivery after it.
func (c *Core) mail(ctx context.Context, delivery notification.Delivery) notification.Delivery {
	if c.config.Mailer == nil { // another server may have one
		return delivery.Mailed(c.config.Now(), errNoMailer)
	}
	sending, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	failure := c.config.Mailer.Mail(sending, *delivery.Letter, delivery.Message)
	return delivery.Mailed(c.config.Now(), failure)
}

// TestMail queues a letter to the actor. It is for admins.
func (s *Service) TestMail(ctx context.Context) (_ notification.Delivery, err error) {
	defer permit.Doing(&err, "test mail", permit.Anywhere)
	return permit.Administer(ctx, s.config.Store.Update, func(tx state.Tx) (none notification.Delivery, _ error) {
		switch user, err := tx.User(ctx, access.ActorOf(ctx).Name); {
		case !s.SendsMail():
			return none, errNoMailer
		case err != nil:
			return none, err
		case user.Email == "":
			return none, fault.New(fault.Conflict, "You have no mail address; enter one on your account page.")
		default:
			message := notification.Message{Event: notification.Test, At: s.config.Now().UTC(), Text: user.Name + " is testing the mail of Rollcall."}
			return queueLetter(ctx, tx, notification.NewLetter(user, "A test", message.Text), message)
		}
	})
}

// MailDeliveries returns the log of letters, newest first. It is for admins.
func (s *Service) MailDeliveries(ctx context.Context, page paging.Request) (_ paging.Page[notification.Delivery], err error) {
	defer permit.Doing(&err, "list the deliveries of mail", permit.Anywhere)
	return permit.Administer(ctx, s.config.Store.View, func(tx state.Tx) (paging.Page[notification.Delivery], error) {
		return tx.Deliveries(ctx, notification.MailChannel, page)
	})
}
