package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/notification"
	"rollcall/domain/paging"
)

// SealedWebhook is a webhook as it is stored.
type SealedWebhook struct {
	Name   string
	Sealed []byte
}

// WebhookTx stores webhooks and their deliveries.
type WebhookTx interface {
	Webhook(ctx context.Context, name string) (SealedWebhook, error)
	Webhooks(ctx context.Context, page paging.Request) (paging.Page[SealedWebhook], error)
	PutWebhook(ctx context.Context, webhook SealedWebhook) error
	// DeleteWebhook also deletes its deliveries.
	DeleteWebhook(ctx context.Context, name string) error

	// AddDelivery numbers a delivery. Of the webhook's finished ones, it keeps only the latest.
	AddDelivery(ctx context.Context, delivery *notification.Delivery, kept int) error
	UpdateDelivery(ctx context.Context, delivery notification.Delivery) error
	// Deliveries returns the newest first.
	Deliveries(ctx context.Context, webhook string, page paging.Request) (paging.Page[notification.Delivery], error)
	// DueDeliveries returns, for each webhook, the oldest whose next attempt has come.
	DueDeliveries(ctx context.Context, now time.Time) ([]notification.Delivery, error)
}

// administer runs a transaction for an admin. A webhook hears of every node set, so only they see or change one.
func administer[T any](ctx context.Context, transact func(context.Context, func(Tx) error) error, do func(Tx) (T, error)) (result T, err error) {
	if err := access.Require(ctx, access.Admin); err != nil {
		return result, err
	}
	err = transact(ctx, func(tx Tx) (err error) {
		result, err = do(tx)
		return err
	})
	return result, err
}

// Webhooks lists the webhooks by name, masked.
func (s *Service) Webhooks(ctx context.Context, page paging.Request) (paging.Page[notification.Webhook], error) {
	return administer(ctx, s.config.Store.View, func(tx Tx) (none paging.Page[notification.Webhook], err error) {
		stored, err := tx.Webhooks(ctx, page)
		if err != nil {
			return none, err
		}
		return paging.Map(stored, func(sealed SealedWebhook) (notification.Webhook, error) {
			webhook, err := s.openWebhook(sealed)
			return webhook.Masked(), err
		})
	})
}

// Webhook returns one webhook, masked.
func (s *Service) Webhook(ctx context.Context, name string) (notification.Webhook, error) {
	return administer(ctx, s.config.Store.View, func(tx Tx) (notification.Webhook, error) {
		webhook, err := s.webhookNamed(ctx, tx, name)
		return webhook.Masked(), err
	})
}

// PutWebhook adds or replaces a webhook, and returns it masked. A URL or a secret
// that is masked or left out keeps the stored one. A new webhook without a secret
// is given one, which is returned this once.
func (s *Service) PutWebhook(ctx context.Context, webhook notification.Webhook) (notification.Webhook, error) {
	return administer(ctx, s.config.Store.Update, func(tx Tx) (none notification.Webhook, err error) {
		stored, err := s.webhookNamed(ctx, tx, webhook.Name)
		if err != nil && !fault.Is(err, fault.NotFound) {
			return none, err
		}
		if webhook.URL == "" || webhook.URL == stored.Masked().URL {
			webhook.URL = stored.URL
		}
		if webhook.Secret == "" || webhook.Secret == document.Mask {
			webhook.Secret = stored.Secret
		}
		webhook.Format = cmp.Or(webhook.Format, notification.JSON)
		if err := webhook.Validate(); err != nil {
			return none, err
		}
		shown := webhook.Masked()
		if webhook.Secret == "" {
			webhook.Secret = rand.Text()
			shown.Secret = webhook.Secret
		}
		encoded, err := json.Marshal(webhook) //nolint:gosec // sealed on the next line
		if err != nil {
			return none, fmt.Errorf("encode webhook %s: %w", webhook.Name, err)
		}
		if err := tx.PutWebhook(ctx, SealedWebhook{Name: webhook.Name, Sealed: s.config.Keys.Seal(webhookLabel(webhook.Name), encoded)}); err != nil {
			return none, err
		}
		return shown, access.Record(ctx, tx, "save webhook", webhook.Name, shown.URL)
	})
}

// DeleteWebhook deletes a webhook, with its log and what it has yet to be sent.
func (s *Service) DeleteWebhook(ctx context.Context, name string) error {
	_, err := administer(ctx, s.config.Store.Update, func(tx Tx) (SealedWebhook, error) {
		stored, err := tx.Webhook(ctx, name)
		if err != nil {
			return stored, err
		}
		if err := tx.DeleteWebhook(ctx, name); err != nil {
			return stored, err
		}
		return stored, access.Record(ctx, tx, "delete webhook", name, "")
	})
	return err
}

// TestWebhook queues a message that concerns no rollout.
func (s *Service) TestWebhook(ctx context.Context, name string) (notification.Delivery, error) {
	return administer(ctx, s.config.Store.Update, func(tx Tx) (notification.Delivery, error) {
		if _, err := tx.Webhook(ctx, name); err != nil {
			return notification.Delivery{}, err
		}
		text := access.ActorOf(ctx).Name + " is testing this webhook of Rollcall."
		return queueDelivery(ctx, tx, name, notification.Message{Event: notification.Test, At: s.config.Now().UTC(), Text: text})
	})
}

// Deliveries returns a webhook's log, newest first.
func (s *Service) Deliveries(ctx context.Context, name string, page paging.Request) (paging.Page[notification.Delivery], error) {
	return administer(ctx, s.config.Store.View, func(tx Tx) (paging.Page[notification.Delivery], error) {
		if _, err := tx.Webhook(ctx, name); err != nil {
			return paging.Page[notification.Delivery]{}, err
		}
		return tx.Deliveries(ctx, name, page)
	})
}

func webhookLabel(name string) string { return "webhook " + name }

func (s *Service) webhookNamed(ctx context.Context, tx Tx, name string) (notification.Webhook, error) {
	sealed, err := tx.Webhook(ctx, name)
	if err != nil {
		return notification.Webhook{}, err
	}
	return s.openWebhook(sealed)
}

func (s *Service) openWebhook(sealed SealedWebhook) (webhook notification.Webhook, err error) {
	encoded, err := s.config.Keys.Open(webhookLabel(sealed.Name), sealed.Sealed)
	if err == nil {
		err = json.Unmarshal(encoded, &webhook)
	}
	return webhook, err
}
