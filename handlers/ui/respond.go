package ui

import (
	"bytes"
	"errors"
	"log/slog"
	"net/http"

	"github.com/a-h/templ"

	"rollcall/domain/fault"
	"rollcall/handlers/download"
	"rollcall/web"
)

// page serves what a function returns: a whole page, or a fragment for htmx.
func (h *handler) page(load func(*http.Request) (templ.Component, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		content, err := load(r)
		if err != nil {
			h.refuse(w, r, err)
			return
		}
		h.render(w, r, http.StatusOK, content)
	}
}

// once serves a form whose answer is shown only once. That takes the form's place, so that no second press can replace it.
func (h *handler) once(create func(*http.Request) (templ.Component, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		content, err := create(r)
		if err != nil {
			h.refuse(w, r, err)
			return
		}
		swapInto(w, "this", "outerHTML")
		h.render(w, r, http.StatusOK, web.InPlaceOfForm(content))
	}
}

// file serves a download.
func (h *handler) file(load func(*http.Request) (download.File, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		file, err := load(r)
		if err != nil {
			h.refuse(w, r, err)
			return
		}
		file.ServeHTTP(w, r)
	}
}

// done is where an action leads, and what that page says was done.
type done struct {
	to, message string
}

// action serves a form that changes something.
func (h *handler) action(act func(*http.Request) (done, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		result, err := act(r)
		h.finish(w, r, result, err)
	}
}

func (h *handler) finish(w http.ResponseWriter, r *http.Request, result done, err error) {
	if err == nil && result.message != "" {
		cookie := h.cookie(r)
		cookie.Values[flashValue] = result.message
		logFailure(r, cookie.Save(r, w)) // the action is done, even if that cannot be said
	}
	switch {
	case err != nil:
		h.refuse(w, r, err)
	case isFragment(r):
		w.Header().Set("HX-Redirect", result.to)
	default:
		http.Redirect(w, r, result.to, http.StatusSeeOther)
	}
}

func isFragment(r *http.Request) bool { return r.Header.Get("HX-Request") != "" }

// render sends nothing until all is rendered, so that a failure is never half a page.
func (h *handler) render(w http.ResponseWriter, r *http.Request, status int, content templ.Component) {
	var html bytes.Buffer
	if !isFragment(r) {
		h.completeFrame(w, r)
	}
	if err := content.Render(r.Context(), &html); err != nil {
		http.Error(w, refusalOf(r, err).Message, http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = html.WriteTo(w) // nobody is left to tell
}

var refusals = map[fault.Code]struct {
	status int
	title  string
}{
	fault.Invalid:         {http.StatusUnprocessableEntity, "That is not valid"},
	fault.NotFound:        {http.StatusNotFound, "Not found"},
	fault.Conflict:        {http.StatusConflict, "That is not possible now"},
	fault.Stale:           {http.StatusPreconditionFailed, "Someone else changed this"},
	fault.TooLarge:        {http.StatusRequestEntityTooLarge, "That is too large"},
	fault.Unauthenticated: {http.StatusUnauthorized, "You are not signed in"},
	fault.Forbidden:       {http.StatusForbidden, "That is not allowed"},
	fault.TooMany:         {http.StatusTooManyRequests, "That was too often"},
	fault.Internal:        {http.StatusInternalServerError, "Something went wrong"},
}

// refuse shows an error where its reader is looking: in the form, in a dialog, or as the page.
func (h *handler) refuse(w http.ResponseWriter, r *http.Request, err error) {
	refusal := refusalOf(r, err)
	how, known := refusals[refusal.Code]
	if !known {
		how = refusals[fault.Invalid]
	}
	switch {
	case !isFragment(r):
		h.render(w, r, how.status, web.ErrorPage(how.title, refusal))
	case r.Method == http.MethodPost && r.Header.Get("HX-Target") == "":
		h.render(w, r, how.status, web.Refusal(refusal))
	default:
		h.renderDialog(w, r, how.status, web.RefusalDialog(refusal))
	}
}

// renderDialog answers with a dialog over any other, whatever the request meant to swap.
func (h *handler) renderDialog(w http.ResponseWriter, r *http.Request, status int, dialog templ.Component) {
	swapInto(w, "#interruption", "innerHTML")
	w.Header().Set("HX-Reselect", "dialog")
	h.render(w, r, status, dialog)
}

// swapInto sends an answer elsewhere than its request meant to, and keeps the page's address.
func swapInto(w http.ResponseWriter, target, how string) {
	w.Header().Set("HX-Retarget", target)
	w.Header().Set("HX-Reswap", how)
	w.Header().Set("HX-Push-Url", "false")
	w.Header().Set("HX-Replace-Url", "false")
}

// refusalOf returns what may be shown of an error, and logs what may not.
func refusalOf(r *http.Request, err error) *fault.Error {
	if refusal, ok := errors.AsType[*fault.Error](err); ok {
		return refusal
	}
	logFailure(r, err)
	return &fault.Error{Message: "The server could not do this. Try again; if it still fails, the server's log has the cause."}
}

// logFailure records an error, unless it is a refusal or its request was given up.
func logFailure(r *http.Request, err error) {
	if _, isRefusal := errors.AsType[*fault.Error](err); err != nil && !isRefusal && r.Context().Err() == nil {
		slog.ErrorContext(r.Context(), "page failed", "method", r.Method, "path", r.URL.Path, "error", err)
	}
}

// gather loads the parts of a page, less those that are nil because they have nothing to show.
func gather[T any](r *http.Request, about T, parts ...func(*http.Request, T) (templ.Component, error)) (shown []templ.Component, err error) {
	for _, load := range parts {
		content, err := load(r, about)
		if err != nil {
			return nil, err
		}
		if content != nil {
			shown = append(shown, content)
		}
	}
	return shown, nil
}
