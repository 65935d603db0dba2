package ui

import (
	"net/http"
	"slices"

	"rollcall/domain/access"
	"rollcall/web"
)

var demoBanner = web.Banner{
	Look: web.Look{Tone: web.Busy, Icon: "flask-conical", Label: "This is a demo."},
	Text: "Its hosts are SSH servers inside this process, and no sandbox: playbooks act on this computer, as you.",
}

// frame lets handlers and pages make URLs.
func (h *handler) frame(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r.WithContext(web.WithFrame(r.Context(), &web.Frame{URL: r.URL})))
	})
}

// completeFrame adds what only a whole page shows. A page is worth showing without any of it.
func (h *handler) completeFrame(w http.ResponseWriter, r *http.Request) {
	ctx := r.Context()
	frame, cookie := web.FrameOf(ctx), h.cookie(r)
	if h.Demo {
		frame.Banners = append(frame.Banners, demoBanner)
	}
	if access.RequireSignIn(ctx) == nil {
		environments, err := h.Fleet.Environments(ctx)
		logFailure(r, err)
		frame.Environments = environments
		if name := environmentOf(r); err == nil && !slices.Contains(environments, name) && access.RequireIn(ctx, access.Operator, name) == nil {
			frame.Banners = append(frame.Banners, web.EmptyEnvironmentBanner(name))
		}
		freezes, err := h.Fleet.Freezes(ctx)
		logFailure(r, err)
		for _, freeze := range freezes {
			if freeze.Covers(environmentOf(r)) {
				frame.Banners = append(frame.Banners, web.FreezeBanner(freeze))
			}
		}
		if err := h.Fleet.RunnerProblem(); err != nil {
			frame.Banners = append(frame.Banners, web.Banner{Look: web.Look{Tone: web.Bad, Icon: "circle-alert", Label: "Nothing can be rolled out."}, Text: err.Error()})
		}
	}
	if frame.Flash, _ = cookie.Values[flashValue].(string); frame.Flash != "" {
		delete(cookie.Values, flashValue)
		logFailure(r, cookie.Save(r, w))
	}
}
