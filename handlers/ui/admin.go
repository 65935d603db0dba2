package ui

import (
	"net/http"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"rollcall/domain/access"
	"rollcall/domain/audit"
	"rollcall/web"
)

func (h *handler) adminRoutes(r chi.Router) {
	r.Get("/users", h.page(h.usersPage))
	r.Post("/users", h.action(h.createUser))
	r.Post("/users/{name}", h.action(h.setRights))
	r.Post("/users/{name}/delete", h.action(h.deleteUser))
	r.Get("/audit", h.page(h.auditPage))
	r.Get("/server", h.page(h.serverPage))
}

func (h *handler) serverPage(r *http.Request) (templ.Component, error) {
	return web.ServerPage(h.Installation), access.Require(r.Context(), access.Admin)
}

func (h *handler) usersPage(r *http.Request) (templ.Component, error) {
	users, err := h.Access.Users(r.Context(), pageOf(r))
	return web.UsersPage(users), err
}

func (h *handler) createUser(r *http.Request) (done, error) {
	grants, err := access.ParseGrants(r.PostFormValue("grants"))
	if err != nil {
		return done{}, err
	}
	user, err := h.Access.CreateUser(r.Context(), r.PostFormValue("name"), r.PostFormValue("password"), access.Role(r.PostFormValue("role")), grants...)
	return done{web.URL(r.Context(), "users"), user.Name + " can sign in now."}, err
}

func (h *handler) setRights(r *http.Request) (done, error) {
	grants, err := access.ParseGrants(r.PostFormValue("grants"))
	if err != nil {
		return done{}, err
	}
	user, err := h.Access.SetRights(r.Context(), param(r, "name"), access.Role(r.PostFormValue("role")), grants)
	return done{web.URL(r.Context(), "users"), "The rights of " + user.Name + " are changed."}, err
}

func (h *handler) deleteUser(r *http.Request) (done, error) {
	name := param(r, "name")
	return done{web.URL(r.Context(), "users"), name + " is removed."}, h.Access.DeleteUser(r.Context(), name)
}

func (h *handler) auditPage(r *http.Request) (templ.Component, error) {
	from, until, err := dayOf(r)
	if err != nil {
		return nil, err
	}
	entries, err := h.Access.AuditLog(r.Context(), audit.Filter{Words: r.FormValue("q"), Since: from, Until: until}, pageOf(r))
	return web.AuditPage(entries), err
}
