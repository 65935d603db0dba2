package ui

import (
	"net/http"
	"regexp"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"rollcall/domain/access"
	"rollcall/domain/fault"
	"rollcall/web"
)

const signInPath = "/sign-in"

func (h *handler) signInRoutes(r chi.Router) {
	r = r.With(h.withForm(largestAnonymousForm))
	r.Get(signInPath, h.page(h.signInPage))
	r.Post(signInPath, h.signIn)
	r.Get(web.SingleSignOnPath, h.beginSingleSignOn)
	r.Get(CallbackPath, h.finishSingleSignOn)
	r.Post("/sign-out", h.signOut)
	r.Get(access.ResetPath, h.page(h.resetPage))
	r.Post(access.ResetPath, h.action(h.resetPassword))
	r.Get("/setup", h.page(h.setupPage))
	r.Post("/setup", h.setup)
}

func (h *handler) signInPage(r *http.Request) (templ.Component, error) {
	code, err := h.Access.SetupCode(r.Context())
	if code != "" && !h.Access.HasSingleSignOn() {
		return web.SetupPage(""), err
	}
	return web.SignInPage(h.Access.HasSingleSignOn()), err
}

func (h *handler) signIn(w http.ResponseWriter, r *http.Request) {
	err := h.startSession(w, r)
	if err == nil && r.Form.Has("again") {
		h.renderDialog(w, r, http.StatusOK, templ.NopComponent)
		return
	}
	h.finish(w, r, done{to: localPath(r.FormValue("next"))}, err)
}

func (h *handler) startSession(w http.ResponseWriter, r *http.Request) error {
	session, err := h.Access.SignIn(r.Context(), r.PostFormValue("name"), r.PostFormValue("password"))
	if err != nil {
		return err
	}
	return h.keepSession(w, r, session, "")
}

// Browsers read a backslash as a slash, and skip tabs and line breaks.
var onThisHost = regexp.MustCompile(`^/[A-Za-z0-9?][^\\\s]*$`)

// localPath keeps a link from sending someone who signs in to another site.
func localPath(next string) string {
	if onThisHost.MatchString(next) {
		return next
	}
	return "/"
}

func (h *handler) signOut(w http.ResponseWriter, r *http.Request) {
	err := h.Access.SignOut(r.Context(), h.sessionOf(r))
	if err == nil {
		err = h.keepSession(w, r, "", "")
	}
	h.finish(w, r, done{to: signInPath}, err)
}

func (h *handler) setupPage(r *http.Request) (templ.Component, error) {
	code, err := h.Access.SetupCode(r.Context())
	if err == nil && code == "" {
		err = fault.New(fault.Conflict, "This server has its first admin already; sign in instead.")
	}
	return web.SetupPage(r.FormValue("code")), err
}

func (h *handler) setup(w http.ResponseWriter, r *http.Request) {
	typed, err := newPasswordOf(r)
	if err == nil {
		err = h.Access.Setup(r.Context(), r.PostFormValue("code"), r.PostFormValue("name"), typed.Password)
	}
	if err == nil {
		err = h.startSession(w, r)
	}
	h.finish(w, r, done{to: "/"}, err)
}
