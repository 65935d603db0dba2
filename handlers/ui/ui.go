// Package ui serves the dashboard. A handler reads a request, calls the same
// services as the JSON API, and hands the result to a page of package web.
package ui

import (
	"net/http"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/gorilla/sessions"

	"rollcall/domain/access"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/static"
	"rollcall/web"
)

// Config is what the dashboard needs.
type Config struct {
	Fleet  *fleet.Service
	Access *access.Service
	// SessionKey signs the cookie. It has 32 random bytes, and outlasts a restart.
	SessionKey []byte
	// Demo makes every page say that its fleet is a sample.
	Demo         bool
	Installation web.Installation
}

type handler struct {
	Config
	cookies *sessions.CookieStore
}

// New returns the dashboard, to be mounted at the root.
func New(config Config) http.Handler {
	h := &handler{Config: config, cookies: newCookieStore(config.SessionKey)}
	router := chi.NewRouter()
	router.Use(middleware.GetHead, middleware.Compress(compressionLevel), securityHeaders)
	router.Get(static.Prefix+"*", static.Handler)
	router.Group(func(r chi.Router) {
		r.Use(h.frame, h.sameOrigin)
		h.signInRoutes(r)
		r.Group(h.routes)
	})
	// chi ignores one that is set in a group within a group.
	router.With(h.frame, h.sameOrigin, h.authenticate).NotFound(h.notFound)
	return router
}

// routes are those for someone who is signed in.
func (h *handler) routes(r chi.Router) {
	r.Use(h.authenticate, h.inRealEnvironment)
	r.Get("/", h.page(h.overviewPage))
	r.Get("/needs", h.page(h.needsPage))
	r.Get("/search", h.search)
	r.Get("/changes", h.page(h.changesPage))
	h.machineRoutes(r)
	h.runRoutes(r)
	h.feedRoutes(r)
	h.nodeSetRoutes(r)
	h.poolRoutes(r)
	h.provisioningRoutes(r)
	h.rolloutRoutes(r)
	h.rehearsalRoutes(r)
	h.triggerRoutes(r)
	h.jobRoutes(r)
	h.templateRoutes(r)
	h.promotionRoutes(r)
	h.rollbackRoutes(r)
	h.freezeRoutes(r)
	h.tagRoutes(r)
	h.webhookRoutes(r)
	h.documentRoutes(r)
	h.importRoutes(r)
	h.repositoryRoutes(r)
	h.adoptionRoutes(r)
	h.accountRoutes(r)
	h.adminRoutes(r)
	h.manualRoutes(r)
}

func (h *handler) notFound(w http.ResponseWriter, r *http.Request) {
	h.refuse(w, r, fault.New(fault.NotFound, "There is no page at this address; check the link, or search."))
}

const compressionLevel = 5

const contentPolicy = "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; frame-ancestors 'none'"

func securityHeaders(next http.Handler) http.Handler {
	return chi.Chain(
		middleware.SetHeader("Content-Security-Policy", contentPolicy),
		middleware.SetHeader("X-Content-Type-Options", "nosniff"),
		middleware.SetHeader("Referrer-Policy", "same-origin"),
		middleware.SetHeader("Cache-Control", "no-store"),
	).Handler(next)
}
