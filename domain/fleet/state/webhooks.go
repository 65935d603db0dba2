package state

import (
	"context"
	"time"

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
