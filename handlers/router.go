// Package handlers puts the JSON API, the dashboard and the probes behind one router.
package handlers

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/netip"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"rollcall/handlers/api"
	"rollcall/handlers/edge"
	"rollcall/handlers/ui"
)

const (
	scrapesAtOnce = 4
	probeTimeout  = 5 * time.Second
)

// Config is what the router needs.
type Config struct {
	API api.Config
	UI  ui.Config
	// Ready returns why the server cannot serve, or nil.
	Ready   func(context.Context) error
	Metrics *prometheus.Registry
	Logger  *slog.Logger
	// Proxies are believed about who a request is from.
	Proxies []netip.Prefix
	// RateLimit is how many requests a second one client may keep up, or 0 for any number.
	RateLimit int
}

// longestStall is how long a write may wait for a client that does not read.
const longestStall = 30 * time.Second

// New returns the handler of every route.
func New(config Config) chi.Router {
	router := chi.NewRouter()
	router.Use(edge.DropStalled(longestStall), edge.Client(config.Proxies), edge.Observe(config.Logger, config.Metrics), middleware.GetHead)
	if config.RateLimit > 0 {
		router.Use(edge.RateLimit(config.RateLimit))
	}
	router.Get("/metrics", promhttp.HandlerFor(config.Metrics, promhttp.HandlerOpts{MaxRequestsInFlight: scrapesAtOnce}).ServeHTTP)
	router.Get("/healthz", probe(func(context.Context) error { return nil }))
	router.Get("/readyz", probe(config.Ready))
	router.Mount(api.Prefix, api.New(config.API))
	router.Mount("/", ui.New(config.UI))
	return router
}

func probe(check func(context.Context) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), probeTimeout)
		defer cancel()
		if check(ctx) != nil {
			http.Error(w, "the database does not answer", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n") // fails only if the client has gone
	}
}
