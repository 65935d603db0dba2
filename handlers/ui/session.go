package ui

import (
	"net/http"

	"github.com/gorilla/sessions"

	"rollcall/domain/access"
	"rollcall/domain/fault"
	"rollcall/domain/source"
	"rollcall/web"
)

// The cookie holds the secret of a session that the server keeps, and so can end.
const (
	cookieName   = "rollcall"
	sessionValue = "session"
	flashValue   = "flash"
)

func newCookieStore(key []byte) *sessions.CookieStore {
	store := sessions.NewCookieStore(key)
	store.Options = &sessions.Options{Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode}
	store.MaxAge(int(access.SessionLifetime.Seconds()))
	return store
}

func (h *handler) cookie(r *http.Request) *sessions.Session {
	cookie, _ := h.cookies.New(r, cookieName) // one that cannot be read counts as none
	cookie.Options.Secure = r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https"
	return cookie
}

func (h *handler) sessionOf(r *http.Request) string {
	session, _ := h.cookie(r).Values[sessionValue].(string)
	return session
}

// keepSession gives the browser a new session, or with "" takes its session away.
func (h *handler) keepSession(w http.ResponseWriter, r *http.Request, session, flash string) error {
	cookie := h.cookie(r)
	cookie.Values = map[any]any{sessionValue: session, flashValue: flash}
	return cookie.Save(r, w)
}

// sameOrigin refuses a write that another site caused, or that does not say where it comes from.
func (h *handler) sameOrigin(next http.Handler) http.Handler {
	protection := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		writes := r.Method != http.MethodGet && r.Method != http.MethodHead
		unmarked := r.Header.Get("Origin") == "" && r.Header.Get("Sec-Fetch-Site") == ""
		if writes && unmarked || protection.Check(r) != nil {
			h.refuse(w, r, fault.New(fault.Forbidden, "This request did not come from one of the dashboard's own pages. Reload the page, or use the API with a token."))
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (h *handler) authenticate(next http.Handler) http.Handler {
	next = h.withForm(source.MaxSize)(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch ctx, done, err := access.Authenticate(r.Context(), h.Access.SessionActor, h.sessionOf(r)); {
		case err == nil:
			defer done()
			next.ServeHTTP(w, r.WithContext(ctx))
		case !fault.Is(err, fault.Unauthenticated):
			h.refuse(w, r, err)
		case isFragment(r):
			// Leaving the page would lose what was typed on it.
			h.renderDialog(w, r, http.StatusUnauthorized, web.SignInAgain(h.Access.HasSingleSignOn()))
		case r.Method == http.MethodPost || r.URL.RequestURI() == "/":
			http.Redirect(w, r, signInPath, http.StatusSeeOther)
		default:
			http.Redirect(w, r, web.With(signInPath, "next", r.URL.RequestURI()), http.StatusSeeOther)
		}
	})
}

func (h *handler) withForm(limit int64) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if err := readForm(w, r, limit); err != nil {
				h.refuse(w, r, err)
				return
			}
			next.ServeHTTP(w, r)
		})
	}
}
