package ui

import (
	"net/http"

	"rollcall/web"
)

// CallbackPath is where the single sign-on provider sends the browser back to.
const CallbackPath = web.SingleSignOnPath + "/callback"

// The cookie's values while the browser is at the provider.
const (
	attemptValue = "attempt"
	nextValue    = "next"
)

func (h *handler) beginSingleSignOn(w http.ResponseWriter, r *http.Request) {
	provider, attempt, err := h.Access.BeginSingleSignOn(r.Context())
	if err == nil {
		cookie := h.cookie(r)
		cookie.Values[attemptValue], cookie.Values[nextValue] = attempt, localPath(r.FormValue("next"))
		err = cookie.Save(r, w)
	}
	h.finish(w, r, done{to: provider}, err)
}

func (h *handler) finishSingleSignOn(w http.ResponseWriter, r *http.Request) {
	values := h.cookie(r).Values
	attempt, _ := values[attemptValue].(string)
	next, _ := values[nextValue].(string)
	if code := r.FormValue("error"); code != "" {
		h.refuse(w, r, h.Access.SingleSignOnRefusal(attempt, r.FormValue("state"), code, r.FormValue("error_description")))
		return
	}
	session, err := h.Access.FinishSingleSignOn(r.Context(), attempt, r.FormValue("state"), r.FormValue("code"))
	if err == nil {
		err = h.keepSession(w, r, session, "")
	}
	h.finish(w, r, done{to: localPath(next)}, err)
}
