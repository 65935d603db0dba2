package fleet

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"rollcall/domain/fault"
	"rollcall/domain/notification"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
)

const (
	deliveryTimeout = 10 * time.Second
	keptDeliveries  = 1000
)

// notify queues the messages about a change to a rollout, in the transaction that makes it.
func (s *Service) notify(ctx context.Context, tx Tx, before, after *rollout.Rollout) error {
	event, happened := notification.EventOf(before, after)
	if !happened {
		return nil
	}
	stored, err := tx.Webhooks(ctx, paging.Request{Limit: paging.MaxLimit})
	for _, sealed := range stored.Items {
		webhook, err := s.openWebhook(sealed)
		if err == nil && webhook.Wants(event, after.Environment) {
			_, err = queueDelivery(ctx, tx, webhook.Name, notification.About(event, after, s.config.Now(), s.config.PublicURL))
		}
		if err != nil {
			return err
		}
	}
	return err
}

func queueDelivery(ctx context.Context, tx Tx, webhook string, message notification.Message) (notification.Delivery, error) {
	message.ID = rand.Text()
	delivery := notification.Delivery{Webhook: webhook, Message: message, State: notification.Pending, NextAttempt: message.At}
	err := tx.AddDelivery(ctx, &delivery, keptDeliveries)
	return delivery, err
}

// dueWebhooks sends the messages that are due.
func (s *Service) dueWebhooks(ctx context.Context) (visits []visit, _ error) {
	due, err := view(ctx, s, anywhere, func(tx Tx) ([]notification.Delivery, error) { return tx.DueDeliveries(ctx, s.config.Now()) })
	for _, delivery := range due {
		visits = append(visits, visit{delivery.Webhook, func(ctx context.Context) error { return s.deliverTo(ctx, delivery.Webhook) }})
	}
	return visits, err
}

// deliverTo sends a webhook one message at a time, until none is due.
func (s *Service) deliverTo(ctx context.Context, webhook string) error {
	for {
		delivery, err := s.reserveDelivery(ctx, webhook)
		if err != nil || delivery == nil {
			return err
		}
		if err := s.deliver(ctx, *delivery); err != nil {
			return err
		}
	}
}

// reserveDelivery keeps other servers from the next that is due, if any, for as long as an attempt can take.
func (s *Service) reserveDelivery(ctx context.Context, webhook string) (reserved *notification.Delivery, err error) {
	err = s.config.Store.Update(ctx, func(tx Tx) error {
		due, err := tx.DueDeliveries(ctx, s.config.Now())
		i := slices.IndexFunc(due, func(delivery notification.Delivery) bool { return delivery.Webhook == webhook })
		if err != nil || i < 0 {
			return err
		}
		reserved = &due[i]
		reserved.NextAttempt = s.config.Now().Add(2 * deliveryTimeout)
		return tx.UpdateDelivery(ctx, *reserved)
	})
	return reserved, err
}

func (s *Service) deliver(ctx context.Context, delivery notification.Delivery) error {
	post, err := view(ctx, s, anywhere, func(tx Tx) (notification.Post, error) {
		webhook, err := s.webhookNamed(ctx, tx, delivery.Webhook)
		if err != nil {
			return notification.Post{}, err
		}
		return webhook.Post(delivery.Message)
	})
	if fault.Is(err, fault.NotFound) { // deleted meanwhile
		return nil
	} else if err != nil {
		return err
	}
	sending, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	status, failure := s.config.Sender.Send(sending, post)
	return s.config.Store.Update(ctx, func(tx Tx) error { return tx.UpdateDelivery(ctx, delivery.Attempted(s.config.Now(), status, failure)) })
}
