package ui

import (
	"net/http"

	"github.com/a-h/templ"

	"rollcall/domain/access"
	"rollcall/domain/fault"
	"rollcall/web"
)

// newPasswordOf reads one that was typed twice. A program may send it only once.
func newPasswordOf(r *http.Request) (access.NewPassword, error) {
	typed := access.NewPassword{Password: r.PostFormValue("password"), RevokeTokens: r.PostForm.Has("revoke")}
	if r.PostForm.Has("repeated") && r.PostFormValue("repeated") != typed.Password {
		return typed, fault.New(fault.Invalid, "The two passwords differ; type the new one in both fields.")
	}
	return typed, nil
}

// changePassword ends every session of the user, this one too.
func (h *handler) changePassword(r *http.Request) (done, error) {
	typed, err := newPasswordOf(r)
	if err == nil {
		err = h.Access.ReplacePassword(r.Context(), r.PostFormValue("current"), typed)
	}
	return done{signInPath, "Your password is changed. Sign in with the new one."}, err
}

func (h *handler) resetPage(r *http.Request) (templ.Component, error) {
	name, code := r.FormValue("user"), r.FormValue("code")
	return web.ResetPage(name, code), h.Access.CheckResetLink(r.Context(), name, code)
}

func (h *handler) resetPassword(r *http.Request) (done, error) {
	typed, err := newPasswordOf(r)
	if err == nil {
		err = h.Access.ResetPassword(r.Context(), r.PostFormValue("user"), r.PostFormValue("code"), typed)
	}
	return done{signInPath, "Your password is set. Sign in with it."}, err
}
