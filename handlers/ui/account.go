package ui

import (
	"net/http"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"rollcall/domain/access"
	"rollcall/domain/fault"
	"rollcall/web"
)

func (h *handler) accountRoutes(r chi.Router) {
	r.Get("/account", h.page(h.accountPage))
	r.Post("/account/password", h.action(h.changePassword))
	r.Post("/account/mail", h.action(h.setOwnMail))
	r.Get("/account/tokens", h.page(h.accountPage)) // where the pager under a new token leads
	r.Post("/account/tokens", h.once(h.createToken))
	r.Post("/account/tokens/{id}/revoke", h.action(h.revokeToken))
}

func (h *handler) accountPage(r *http.Request) (templ.Component, error) {
	account, err := h.account(r.Context(), access.ActorOf(r.Context()).Name)
	if err != nil {
		return nil, err
	}
	tokens, err := h.Access.Tokens(r.Context(), pageOf(r))
	return web.OwnAccountPage(account, tokens), err
}

func (h *handler) setOwnMail(r *http.Request) (done, error) {
	_, err := h.Access.SetMail(r.Context(), access.ActorOf(r.Context()).Name, mailSettingsOf(r))
	return done{web.URL(r.Context(), "account"), "Saved."}, err
}

func (h *handler) createToken(r *http.Request) (templ.Component, error) {
	scope, err := access.ParseGrants(r.PostFormValue("scope"))
	if err != nil {
		return nil, err
	}
	days, err := numberOf(r.PostFormValue("days"))
	if err != nil {
		return nil, fault.New(fault.Invalid, "Say after how many days the token expires, as a whole number.")
	}
	_, secret, err := h.Access.CreateToken(r.Context(), access.TokenRequest{Name: r.PostFormValue("name"), Scope: scope, Days: days})
	if err != nil {
		return nil, err
	}
	tokens, err := h.Access.Tokens(r.Context(), pageOf(r))
	warnings, failure := h.Fleet.GrantWarnings(r.Context(), scope)
	logFailure(r, failure) // the secret must be shown in any case
	return templ.Join(web.NewToken(secret, tokens), web.Cautions(warnings)), err
}

func (h *handler) revokeToken(r *http.Request) (done, error) {
	return done{web.URL(r.Context(), "account"), "The token is revoked."}, h.Access.RevokeToken(r.Context(), param(r, "id"))
}
