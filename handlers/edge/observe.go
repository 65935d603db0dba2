package edge

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"rollcall/domain/access"
)

const requestIDHeader = "X-Request-Id"

var usableID = regexp.MustCompile(`^[-\w.]{1,64}$`)

type requestIDKey struct{}

// Observe gives each request an id, or keeps the one that it came with, and
// logs and measures it. The query is never logged, since it may hold a sign-in code.
func Observe(logger *slog.Logger, registry prometheus.Registerer) func(http.Handler) http.Handler {
	durations := promauto.With(registry).NewHistogramVec(prometheus.HistogramOpts{
		Name: "rollcall_http_request_duration_seconds", Help: "How long requests took, by route and status.",
	}, []string{"route", "status"})
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			id := r.Header.Get(requestIDHeader)
			if !usableID.MatchString(id) {
				id = strings.ToLower(rand.Text()[:16])
			}
			w.Header().Set(requestIDHeader, id)
			ctx, start := context.WithValue(r.Context(), requestIDKey{}, id), time.Now()
			recorder := middleware.NewWrapResponseWriter(w, r.ProtoMajor)
			next.ServeHTTP(recorder, r.WithContext(ctx))

			status, took := cmp.Or(recorder.Status(), http.StatusOK), time.Since(start)
			durations.WithLabelValues(routeOf(r, status), strconv.Itoa(status)).Observe(took.Seconds())
			level := slog.LevelInfo
			if r.Method == http.MethodGet && status < http.StatusBadRequest { // live pages and probes would drown the rest
				level = slog.LevelDebug
			}
			logger.Log(ctx, level, "request", "method", r.Method, "path", r.URL.Path, "status", status, "took", took, "client", access.ClientOf(ctx))
		})
	}
}

// routeOf returns one of a fixed number of labels, whatever a client sends.
func routeOf(r *http.Request, status int) string {
	pattern := chi.RouteContext(r.Context()).RoutePattern()
	if pattern == "" || status == http.StatusMethodNotAllowed {
		return "other"
	}
	return r.Method + " " + pattern
}

// WithRequestIDs returns a handler that adds its request's id to each record.
func WithRequestIDs(handler slog.Handler) slog.Handler { return requestIDHandler{handler} }

type requestIDHandler struct{ slog.Handler }

func (h requestIDHandler) Handle(ctx context.Context, record slog.Record) error {
	if id, ok := ctx.Value(requestIDKey{}).(string); ok {
		record = record.Clone()
		record.AddAttrs(slog.String("request", id))
	}
	return h.Handler.Handle(ctx, record)
}

func (h requestIDHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return requestIDHandler{h.Handler.WithAttrs(attrs)}
}

func (h requestIDHandler) WithGroup(name string) slog.Handler {
	return requestIDHandler{h.Handler.WithGroup(name)}
}
