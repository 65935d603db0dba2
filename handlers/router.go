// Package handlers puts the JSON API, the dashboard and the probes behind one router.
package handlers

import (
	"context"
	"io"
	"net/http"

	"github.com/go-chi/chi/v5"

	"rollcall/handlers/api"
	"rollcall/handlers/ui"
)

// Config is what the router needs.
type Config struct {
	API api.Config
	UI  ui.Config
	// Ready returns why the server cannot serve, or nil.
	Ready func(context.Context) error
}

// New returns the handler of every route.
func New(config Config) http.Handler {
	router := chi.NewRouter()
	router.Get("/healthz", probe(func(context.Context) error { return nil }))
	router.Get("/readyz", probe(config.Ready))
	router.Mount(api.Prefix, api.New(config.API))
	router.Mount("/", ui.New(config.UI))
	return router
}

func probe(check func(context.Context) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if check(r.Context()) != nil {
			http.Error(w, "the database does not answer", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n") // fails only if the client has gone
	}
}
