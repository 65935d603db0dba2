package webhooks

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/pace"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
	"rollcall/domain/notification"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
)

const (
	deliveryTimeout = 10 * time.Second
	keptDeliveries  = 1000
)

// Notify queues the messages about a change to a rollout, in the transaction that makes it.
func (c *Core) Notify(ctx context.Context, tx state.Tx, before, after *rollout.Rollout) error {
	event, happened := notification.EventOf(before, after)
	if !happened {
		return nil
	}
	message := notification.About(event, after, c.config.Now(), c.config.PublicURL)
	if err := c.queueLetters(ctx, tx, message, after); err != nil {
		return err
	}
	stored, err := tx.Webhooks(ctx, paging.Request{Limit: paging.MaxLimit})
	for _, sealed := range stored.Items {
		webhook, err := c.openWebhook(sealed)
		if err == nil && webhook.Wants(event, after.Environment) {
			_, err = queue(ctx, tx, notification.Delivery{Webhook: webhook.Name, Message: message})
		}
		if err != nil {
			return err
		}
	}
	return err
}

func queue(ctx context.Context, tx state.Tx, delivery notification.Delivery) (notification.Delivery, error) {
	delivery.Message.ID = rand.Text()
	delivery.State, delivery.NextAttempt = notification.Pending, delivery.Message.At
	err := tx.AddDelivery(ctx, &delivery, keptDeliveries)
	return delivery, err
}

// FailingDeliveries returns the latest message to each webhook, and the latest letter, where it was tried and not taken.
func (s *Service) FailingDeliveries(ctx context.Context) (_ []notification.Delivery, err error) {
	defer permit.Doing(&err, "find failing deliveries", permit.Anywhere)
	return permit.Administer(ctx, s.config.Store.View, func(tx state.Tx) (failing []notification.Delivery, _ error) {
		stored, err := tx.Webhooks(ctx, paging.Request{Limit: paging.MaxLimit})
		for _, channel := range append(stored.Items, state.SealedWebhook{Name: notification.MailChannel}) {
			log, err := tx.Deliveries(ctx, channel.Name, paging.Request{Limit: 1})
			if err != nil {
				return nil, err
			}
			if len(log.Items) > 0 && log.Items[0].Attempts > 0 && log.Items[0].State != notification.Delivered {
				failing = append(failing, log.Items[0])
			}
		}
		return failing, err
	})
}

// DueWebhooks returns a visit to each webhook that has messages due, and to the mail server.
//
// The delivery log is its own queue. Jobs would keep neither one message at a time to each webhook nor the
// schedule of retries, which the queue's leader looks at only every five seconds.
func (c *Core) DueWebhooks(ctx context.Context) (visits []pace.Visit, _ error) {
	due, err := permit.View(ctx, c.config.Store, "list due deliveries", permit.Anywhere, func(tx state.Tx) ([]notification.Delivery, error) {
		return tx.DueDeliveries(ctx, c.config.Now())
	})
	for _, delivery := range due {
		visits = append(visits, pace.Visit{Source: delivery.Webhook, Do: func(ctx context.Context) error { return c.deliverTo(ctx, delivery.Webhook) }})
	}
	return visits, err
}

// deliverTo sends a webhook one message at a time, until none is due.
func (c *Core) deliverTo(ctx context.Context, webhook string) error {
	for {
		delivery, err := c.reserveDelivery(ctx, webhook)
		if err != nil || delivery == nil {
			return err
		}
		if err := c.deliver(ctx, *delivery); err != nil {
			return err
		}
	}
}

// reserveDelivery keeps other servers from the next that is due, if any, for as long as an attempt can take.
func (c *Core) reserveDelivery(ctx context.Context, webhook string) (reserved *notification.Delivery, err error) {
	err = c.config.Store.Update(ctx, func(tx state.Tx) error {
		due, err := tx.DueDeliveries(ctx, c.config.Now())
		i := slices.IndexFunc(due, func(delivery notification.Delivery) bool { return delivery.Webhook == webhook })
		if err != nil || i < 0 {
			return err
		}
		reserved = &due[i]
		reserved.NextAttempt = c.config.Now().Add(2 * deliveryTimeout)
		return tx.UpdateDelivery(ctx, *reserved)
	})
	return reserved, err
}

func (c *Core) deliver(ctx context.Context, delivery notification.Delivery) error {
	if delivery.Letter != nil {
		delivery = c.mail(ctx, delivery)
		return c.config.Store.Update(ctx, func(tx state.Tx) error { return tx.UpdateDelivery(ctx, delivery) })
	}
	post, err := permit.View(ctx, c.config.Store, "read a webhook", permit.Anywhere, func(tx state.Tx) (notification.Post, error) {
		webhook, err := c.webhookNamed(ctx, tx, delivery.Webhook)
		if err != nil {
			return notification.Post{}, err
		}
		return webhook.Post(delivery.Message)
	})
	if fault.Is(err, fault.NotFound) { // deleted meanwhile
		return nil
	}
	if err != nil {
		return err
	}
	sending, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	status, failure := c.config.Sender.Send(sending, post)
	return c.config.Store.Update(ctx, func(tx state.Tx) error {
		return tx.UpdateDelivery(ctx, delivery.Attempted(c.config.Now(), status, failure))
	})
}
