package webhooks

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
	"rollcall/domain/notification"
	"rollcall/domain/paging"
)

// Webhooks lists the webhooks by name, masked.
func (s *Service) Webhooks(ctx context.Context, page paging.Request) (_ paging.Page[notification.Webhook], err error) {
	defer permit.Doing(&err, "list webhooks", permit.Anywhere)
	return permit.Administer(ctx, s.config.Store.View, func(tx state.Tx) (none paging.Page[notification.Webhook], err error) {
		stored, err := tx.Webhooks(ctx, page)
		if err != nil {
			return none, err
		}
		return paging.Map(stored, func(sealed state.SealedWebhook) (notification.Webhook, error) {
			webhook, err := s.core().openWebhook(sealed)
			return webhook.Masked(), err
		})
	})
}

// Webhook returns one webhook, masked.
func (s *Service) Webhook(ctx context.Context, name string) (_ notification.Webhook, err error) {
	defer permit.Doing(&err, "read webhook "+name, permit.Anywhere)
	return permit.Administer(ctx, s.config.Store.View, func(tx state.Tx) (notification.Webhook, error) {
		webhook, err := s.core().webhookNamed(ctx, tx, name)
		return webhook.Masked(), err
	})
}

// PutWebhook adds or replaces a webhook, and returns it masked. A URL or a secret
// that is masked or left out keeps the stored one. A new webhook without a secret
// is given one, which is returned this once.
func (s *Service) PutWebhook(ctx context.Context, webhook notification.Webhook) (_ notification.Webhook, err error) {
	defer permit.Doing(&err, "save webhook "+webhook.Name, permit.Anywhere)
	return permit.Administer(ctx, s.config.Store.Update, func(tx state.Tx) (none notification.Webhook, err error) {
		stored, err := s.core().webhookNamed(ctx, tx, webhook.Name)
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
		encoded, err := json.Marshal(webhook) //nolint:gosec // it is sealed below
		if err != nil {
			return none, err
		}
		sealed := state.SealedWebhook{Name: webhook.Name, Sealed: s.config.Keys.Seal(webhookLabel(webhook.Name), encoded)}
		if err := tx.PutWebhook(ctx, sealed); err != nil {
			return none, err
		}
		return shown, access.Record(ctx, tx, "save webhook", webhook.Name, shown.URL)
	})
}

// DeleteWebhook deletes a webhook, with its log and what it has yet to be sent.
func (s *Service) DeleteWebhook(ctx context.Context, name string) (err error) {
	defer permit.Doing(&err, "delete webhook "+name, permit.Anywhere)
	_, err = permit.Administer(ctx, s.config.Store.Update, func(tx state.Tx) (state.SealedWebhook, error) {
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
func (s *Service) TestWebhook(ctx context.Context, name string) (_ notification.Delivery, err error) {
	defer permit.Doing(&err, "test webhook "+name, permit.Anywhere)
	return permit.Administer(ctx, s.config.Store.Update, func(tx state.Tx) (notification.Delivery, error) {
		if _, err := tx.Webhook(ctx, name); err != nil {
			return notification.Delivery{}, err
		}
		text := access.ActorOf(ctx).Name + " is testing this webhook of Rollcall."
		return queue(ctx, tx, notification.Delivery{Webhook: name, Message: notification.Message{Event: notification.Test, At: s.config.Now().UTC(), Text: text}})
	})
}

// Deliveries returns a webhook's log, newest first.
func (s *Service) Deliveries(ctx context.Context, name string, page paging.Request) (_ paging.Page[notification.Delivery], err error) {
	defer permit.Doing(&err, "list the deliveries of webhook "+name, permit.Anywhere)
	return permit.Administer(ctx, s.config.Store.View, func(tx state.Tx) (paging.Page[notification.Delivery], error) {
		if _, err := tx.Webhook(ctx, name); err != nil {
			return paging.Page[notification.Delivery]{}, err
		}
		return tx.Deliveries(ctx, name, page)
	})
}

func webhookLabel(name string) string { return "webhook " + name }

func (c *Core) webhookNamed(ctx context.Context, tx state.Tx, name string) (notification.Webhook, error) {
	sealed, err := tx.Webhook(ctx, name)
	if err != nil {
		return notification.Webhook{}, err
	}
	return c.openWebhook(sealed)
}

func (c *Core) openWebhook(sealed state.SealedWebhook) (webhook notification.Webhook, err error) {
	encoded, err := c.config.Keys.Open(webhookLabel(sealed.Name), sealed.Sealed)
	if err == nil {
		err = json.Unmarshal(encoded, &webhook)
	}
	return webhook, err
}
