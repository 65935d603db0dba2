package ui

import (
	"net/http"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"rollcall/domain/access"
	"rollcall/domain/audit"
	"rollcall/domain/dialect/spreadsheet"
	"rollcall/handlers/download"
	"rollcall/web"
)

func (h *handler) adminRoutes(r chi.Router) {
	h.userRoutes(r)
	r.Get("/audit", h.page(h.auditPage))
	r.Get("/audit.csv", h.file(h.exportAudit))
	r.Get("/server", h.page(h.serverPage))
	r.Get("/mail", h.page(h.mailPage))
	r.Post("/mail/test", h.action(h.testMail))
}

func (h *handler) serverPage(r *http.Request) (templ.Component, error) {
	return web.ServerPage(h.Installation), access.Require(r.Context(), access.Admin)
}

func auditFilterOf(r *http.Request) (audit.Filter, error) {
	from, until, err := dayOf(r)
	return audit.Filter{Words: r.FormValue("q"), Since: from, Until: until}, err
}

func (h *handler) auditPage(r *http.Request) (templ.Component, error) {
	filter, err := auditFilterOf(r)
	if err != nil {
		return nil, err
	}
	entries, err := h.Access.AuditLog(r.Context(), filter, pageOf(r))
	return web.AuditPage(entries), err
}

func (h *handler) exportAudit(r *http.Request) (download.File, error) {
	filter, err := auditFilterOf(r)
	if err != nil {
		return download.File{}, err
	}
	entries, err := h.Access.ExportAuditLog(r.Context(), filter)
	return download.File{Name: "audit.csv", MediaType: spreadsheet.MediaType, Content: spreadsheet.AuditLog(entries)}, err
}

func (h *handler) mailPage(r *http.Request) (templ.Component, error) {
	log, err := h.Fleet.MailDeliveries(r.Context(), pageOf(r))
	return web.MailPage(h.Installation.MailServer, log), err
}

func (h *handler) testMail(r *http.Request) (done, error) {
	_, err := h.Fleet.TestMail(r.Context())
	return done{web.URL(r.Context(), "mail"), "A test is on its way to you."}, err
}
