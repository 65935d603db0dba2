package fleet

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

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

// deliverNotifications sends what is due, one message at a time to each webhook, until nothing is.
func (s *Service) deliverNotifications(ctx context.Context) error {
	for {
		due, err := view(ctx, s, anywhere, func(tx Tx) ([]notification.Delivery, error) { return tx.DueDeliveries(ctx, s.config.Now()) })
		if len(due) == 0 {
			return err
		}
		if due, err = s.reserveDeliveries(ctx); err != nil {
			return err
		}
		var sending errgroup.Group
		for _, delivery := range due {
			sending.Go(func() error { return s.deliver(ctx, delivery) })
		}
		if err := sending.Wait(); err != nil {
			return err
		}
	}
}

// reserveDeliveries keeps other servers from those that are due, for as long as an attempt can take.
func (s *Service) reserveDeliveries(ctx context.Context) (due []notification.Delivery, err error) {
	err = s.config.Store.Update(ctx, func(tx Tx) (err error) {
		due, err = tx.DueDeliveries(ctx, s.config.Now())
		for _, delivery := range due {
			delivery.NextAttempt = s.config.Now().Add(2 * deliveryTimeout)
			err = errors.Join(err, tx.UpdateDelivery(ctx, delivery))
		}
		return err
	})
	return due, err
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
