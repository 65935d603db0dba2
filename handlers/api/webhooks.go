package api

import (
	"context"
	"net/http"

	"rollcall/domain/fault"
	"rollcall/domain/notification"
	"rollcall/domain/paging"
)

func (a *api) webhookRoutes() {
	answer(a, http.StatusOK, "GET /webhooks", "List the webhooks that are told about rollouts", func(ctx context.Context, in *Paged) (paging.Page[notification.Webhook], error) {
		return a.Fleet.Webhooks(ctx, in.page())
	})
	answer(a, http.StatusOK, "GET /webhooks/{name}", "Read one webhook, masked", func(ctx context.Context, in *Named) (notification.Webhook, error) {
		return a.Fleet.Webhook(ctx, in.Name)
	})
	answer(a, http.StatusOK, "PUT /webhooks/{name}", "Add or replace a webhook", a.putWebhook)
	act(a, "DELETE /webhooks/{name}", "Delete a webhook and its log", func(ctx context.Context, in *Named) error {
		return a.Fleet.DeleteWebhook(ctx, in.Name)
	})
	answer(a, http.StatusAccepted, "POST /webhooks/{name}/test", "Queue a test message", func(ctx context.Context, in *Named) (notification.Delivery, error) {
		return a.Fleet.TestWebhook(ctx, in.Name)
	})
	answer(a, http.StatusOK, "GET /webhooks/{name}/deliveries", "Read the delivery log, newest first", func(ctx context.Context, in *struct {
		Named
		Paged
	}) (paging.Page[notification.Delivery], error) {
		return a.Fleet.Deliveries(ctx, in.Name, in.page())
	})
	answer(a, http.StatusOK, "GET /mail/deliveries", "Read the log of mail, newest first", func(ctx context.Context, in *Paged) (paging.Page[notification.Delivery], error) {
		return a.Fleet.MailDeliveries(ctx, in.page())
	})
	answer(a, http.StatusAccepted, "POST /mail/test", "Queue a letter to yourself", func(ctx context.Context, _ *struct{}) (notification.Delivery, error) {
		return a.Fleet.TestMail(ctx)
	})
}

func (a *api) putWebhook(ctx context.Context, in *struct {
	Named
	fields[notification.Webhook]
}) (notification.Webhook, error) {
	webhook := in.body
	if webhook.Name != "" && webhook.Name != in.Name {
		return notification.Webhook{}, fault.New(fault.Invalid, "The body names %.80q and the path %.80q; leave the name out of the body.", webhook.Name, in.Name)
	}
	webhook.Name = in.Name
	return a.Fleet.PutWebhook(ctx, webhook)
}
