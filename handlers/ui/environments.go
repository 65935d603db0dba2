package ui

import (
	"net/http"
	"slices"
	"strings"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/web"
)

// inRealEnvironment keeps the lists of an environment from showing an empty fleet to
// someone who has no rights in the default one, or who has mistyped another.
func (h *handler) inRealEnvironment(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, query := r.Context(), r.URL.Query()
		actor, asked := access.ActorOf(ctx), environmentOf(r)
		switch {
		case isFragment(r) || r.Method == http.MethodPost || !web.ListsEnvironment(strings.Trim(r.URL.Path, "/")):
		case !query.Has(web.EnvironmentParameter) && !actor.Sees(asked) && len(actor.Environments()) > 0:
			http.Redirect(w, r, web.Here(ctx, web.EnvironmentParameter, h.homeOf(r)), http.StatusSeeOther)
			return
		case asked != document.DefaultEnvironment && !query.Has(web.NewParameter) && !slices.Contains(actor.Environments(), asked):
			if err := h.Fleet.CheckEnvironment(ctx, asked); fault.Is(err, fault.NotFound) {
				h.render(w, r, http.StatusNotFound, web.UnknownEnvironmentPage(err.Error()))
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

// homeOf returns the first environment of the actor's grants that exists, or else the first.
func (h *handler) homeOf(r *http.Request) string {
	granted := access.ActorOf(r.Context()).Environments()
	existing, err := h.Fleet.Environments(r.Context())
	logFailure(r, err)
	return granted[max(0, slices.IndexFunc(granted, func(name string) bool { return slices.Contains(existing, name) }))]
}
