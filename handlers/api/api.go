// Package api serves the JSON API and its OpenAPI description. A handler only
// translates: the services that it calls check permissions and make the decisions.
package api

import (
	"log/slog"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"
	"github.com/go-chi/chi/v5"

	"rollcall/domain/access"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
)

// Prefix is where the API is mounted.
const Prefix = "/api/v1"

// Config is what the API needs.
type Config struct {
	Fleet  *fleet.Service
	Access *access.Service
	Logger *slog.Logger
}

type api struct {
	Config
	huma huma.API
}

// New returns the API, to be mounted at Prefix.
func New(config Config) http.Handler {
	router := chi.NewRouter()
	a := &api{Config: config, huma: humachi.New(router, description())}
	a.huma.UseMiddleware(a.authenticate)
	a.documentRoutes()
	a.applyRoutes()
	a.inventoryRoutes()
	a.classRoutes()
	a.machineRoutes()
	a.provisioningRoutes()
	a.rolloutRoutes()
	a.controlRoutes()
	a.poolRoutes()
	a.triggerRoutes()
	a.runRoutes()
	a.accountRoutes()
	router.NotFound(func(w http.ResponseWriter, _ *http.Request) {
		newProblem(http.StatusNotFound, "There is no such route; see "+Prefix+"/openapi.json.").write(w)
	})
	router.MethodNotAllowed(func(w http.ResponseWriter, r *http.Request) {
		newProblem(http.StatusMethodNotAllowed, "This route does not take "+r.Method+"; see "+Prefix+"/openapi.json.").write(w)
	})
	return router
}

// authenticate takes only a token, never a cookie, so no other site can make a browser call the API.
func (a *api) authenticate(call huma.Context, next func(huma.Context)) {
	r, w := humachi.Unwrap(call)
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	scheme, token, _ := strings.Cut(call.Header("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		token = ""
	}
	ctx, done, err := a.identify(call, strings.TrimSpace(token))
	if err != nil {
		if fault.Is(err, fault.Unauthenticated) {
			w.Header().Set("WWW-Authenticate", "Bearer")
		}
		a.problemOf(call.Context(), err).write(w)
		return
	}
	defer done()
	next(huma.WithValue(huma.WithContext(call, ctx), requestKey{}, r))
}

type requestKey struct{}
