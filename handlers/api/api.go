// Package api serves the JSON API and its OpenAPI description. A handler only
// translates: the services that it calls check permissions and make the decisions.
package api

import (
	"fmt"
	"log/slog"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"
	"github.com/go-chi/chi/v5"

	"rollcall/domain/access"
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
	a.huma.UseMiddleware(a.authenticate, refuseMisspeltEnvironment, a.warnOfUnknownEnvironment)
	a.documentRoutes()
	a.applyRoutes()
	a.adoptionRoutes()
	a.inventoryRoutes()
	a.classRoutes()
	a.machineRoutes()
	a.concernRoutes()
	a.provisioningRoutes()
	a.seedRoutes()
	a.catalogueRoutes()
	a.rolloutRoutes()
	a.controlRoutes()
	a.guardRoutes()
	a.jobRoutes()
	a.rehearsalRoutes()
	a.promotionRoutes()
	a.poolRoutes()
	a.diskRoutes()
	a.triggerRoutes()
	a.tagRoutes()
	a.webhookRoutes()
	a.runRoutes()
	a.repositoryRoutes()
	a.feedRoutes()
	a.accountRoutes()
	router.NotFound(func(w http.ResponseWriter, _ *http.Request) {
		newProblem(http.StatusNotFound, "There is no such route; see "+Prefix+"/openapi.json.").write(w)
	})
	router.MethodNotAllowed(func(w http.ResponseWriter, r *http.Request) {
		newProblem(http.StatusMethodNotAllowed, "This route does not take "+r.Method+"; see "+Prefix+"/openapi.json.").write(w)
	})
	return router
}

// refuseMisspeltEnvironment keeps a read of ?env=staging from answering with production's
// machines. Reads ignore any other unknown parameter, which caches and proxies add.
func refuseMisspeltEnvironment(call huma.Context, next func(huma.Context)) {
	r, w := humachi.Unwrap(call)
	for name := range r.URL.Query() {
		if name != "environment" && strings.HasPrefix(strings.ToLower(name), "env") {
			newProblem(http.StatusUnprocessableEntity, fmt.Sprintf(`There is no parameter %.40q; did you mean "environment"?`, name)).write(w)
			return
		}
	}
	next(call)
}
