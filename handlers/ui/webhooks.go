package ui

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"rollcall/domain/fault"
	"rollcall/domain/notification"
	"rollcall/domain/paging"
	"rollcall/web"
)

func (h *handler) webhookRoutes(r chi.Router) {
	r.Get("/webhooks", h.page(h.webhooksPage))
	r.Post("/webhooks", h.once(h.addWebhook))
	r.Get("/webhooks/{name}", h.page(h.webhookPage))
	r.Post("/webhooks/{name}", h.action(h.saveWebhook))
	r.Post("/webhooks/{name}/test", h.action(h.testWebhook))
	r.Post("/webhooks/{name}/delete", h.action(h.deleteWebhook))
}

func (h *handler) webhooksPage(r *http.Request) (templ.Component, error) {
	webhooks, err := h.Fleet.Webhooks(r.Context(), pageOf(r))
	last := map[string][]notification.Delivery{}
	for _, webhook := range webhooks.Items {
		log, err := h.Fleet.Deliveries(r.Context(), webhook.Name, paging.Request{Limit: 1})
		if err != nil {
			return nil, err
		}
		last[webhook.Name] = log.Items
	}
	return web.WebhooksPage(webhooks, last), err
}

func (h *handler) webhookPage(r *http.Request) (templ.Component, error) {
	webhook, err := h.Fleet.Webhook(r.Context(), param(r, "name"))
	if err != nil {
		return nil, err
	}
	log, err := h.Fleet.Deliveries(r.Context(), webhook.Name, pageOf(r))
	return web.WebhookPage(webhook, log), err
}

func (h *handler) putWebhook(r *http.Request, name string) (notification.Webhook, error) {
	webhook := notification.Webhook{
		Name: name, URL: strings.TrimSpace(r.PostFormValue("url")), Secret: r.PostFormValue("secret"),
		Format: notification.Format(r.PostFormValue("format")), Environments: wordsIn(r, "environments"),
	}
	for _, event := range r.PostForm["event"] {
		webhook.Events = append(webhook.Events, notification.Event(event))
	}
	if len(webhook.Events) == 0 {
		return webhook, fault.New(fault.Invalid, "The webhook would hear of nothing; tick at least one event.")
	}
	return h.Fleet.PutWebhook(r.Context(), webhook)
}

// addWebhook answers in place of its form, since a secret that was made up is shown only once.
func (h *handler) addWebhook(r *http.Request) (templ.Component, error) {
	name := strings.TrimSpace(r.PostFormValue("name"))
	if _, err := h.Fleet.Webhook(r.Context(), name); !fault.Is(err, fault.NotFound) {
		return nil, cmp.Or(err, fault.New(fault.Conflict, "There is a webhook %s already; choose another name.", name))
	}
	added, err := h.putWebhook(r, name)
	return web.WebhookAdded(added), err
}

func (h *handler) saveWebhook(r *http.Request) (done, error) {
	if _, err := h.Fleet.Webhook(r.Context(), param(r, "name")); err != nil {
		return done{}, err
	}
	saved, err := h.putWebhook(r, param(r, "name"))
	return done{web.URL(r.Context(), "webhooks", saved.Name), "Saved."}, err
}

func (h *handler) testWebhook(r *http.Request) (done, error) {
	_, err := h.Fleet.TestWebhook(r.Context(), param(r, "name"))
	return done{web.URL(r.Context(), "webhooks", param(r, "name")), "A test message is on its way."}, err
}

func (h *handler) deleteWebhook(r *http.Request) (done, error) {
	return done{web.URL(r.Context(), "webhooks"), "Deleted webhook " + param(r, "name") + "."}, h.Fleet.DeleteWebhook(r.Context(), param(r, "name"))
}
