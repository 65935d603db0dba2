package store

import (
	"context"
	"strconv"
	"time"

	"rollcall/domain/fault"
	"rollcall/domain/fleet/state"
	"rollcall/domain/notification"
	"rollcall/domain/paging"
)

func webhookColumns(w *state.SealedWebhook) []any { return []any{&w.Name, &w.Sealed} }

func (t *tx) Webhook(ctx context.Context, name string) (state.SealedWebhook, error) {
	absent := fault.New(fault.NotFound, "There is no webhook %.300s.", name)
	return one(ctx, t, webhookColumns, absent, `SELECT name, sealed FROM webhooks WHERE name = $1`, name)
}

func (t *tx) Webhooks(ctx context.Context, page paging.Request) (paging.Page[state.SealedWebhook], error) {
	return listing[state.SealedWebhook]{
		into: webhookColumns, fields: `name, sealed`, from: `webhooks WHERE TRUE`,
		key: "name", keyOf: func(w state.SealedWebhook) string { return w.Name },
	}.page(ctx, t, page)
}

func (t *tx) PutWebhook(ctx context.Context, webhook state.SealedWebhook) error {
	return t.exec(ctx, `INSERT INTO webhooks (name, sealed) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET sealed = excluded.sealed`,
		webhook.Name, webhook.Sealed)
}

func (t *tx) DeleteWebhook(ctx context.Context, name string) error {
	if err := t.exec(ctx, `DELETE FROM deliveries WHERE webhook = $1`, name); err != nil {
		return err
	}
	return t.exec(ctx, `DELETE FROM webhooks WHERE name = $1`, name)
}

func (t *tx) AddDelivery(ctx context.Context, d *notification.Delivery, kept int) (err error) {
	d.Number, err = number(ctx, t, `SELECT COALESCE(MAX(number), 0) + 1 FROM deliveries WHERE webhook = $1`, d.Webhook)
	if err != nil {
		return err
	}
	if err := t.exec(ctx, `DELETE FROM deliveries WHERE webhook = $1 AND number <= $2 AND next_attempt = 0`, d.Webhook, d.Number-kept); err != nil {
		return err
	}
	return t.exec(ctx, `INSERT INTO deliveries (webhook, number, next_attempt, details) VALUES ($1, $2, $3, $4)`,
		d.Webhook, d.Number, millis{&d.NextAttempt}, asJSON{d})
}

func (t *tx) UpdateDelivery(ctx context.Context, d notification.Delivery) error {
	return t.exec(ctx, `UPDATE deliveries SET next_attempt = $3, details = $4 WHERE webhook = $1 AND number = $2`,
		d.Webhook, d.Number, millis{&d.NextAttempt}, asJSON{d})
}

func (t *tx) Deliveries(ctx context.Context, webhook string, page paging.Request) (paging.Page[notification.Delivery], error) {
	return listing[notification.Delivery]{
		into: fromJSON[notification.Delivery], fields: `details`, from: `deliveries WHERE webhook = $1`,
		key: "number", keyOf: func(d notification.Delivery) string { return strconv.Itoa(d.Number) }, newestFirst: true,
	}.page(ctx, t, page, webhook)
}

func (t *tx) DueDeliveries(ctx context.Context, now time.Time) ([]notification.Delivery, error) {
	return all(ctx, t, fromJSON[notification.Delivery], `
		SELECT details FROM deliveries WHERE (webhook, number) IN (
			SELECT webhook, MIN(number) FROM deliveries WHERE next_attempt > 0 AND next_attempt <= $1 GROUP BY webhook)`, millis{&now})
}
