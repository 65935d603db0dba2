package ui

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
	"rollcall/domain/stream"
	"rollcall/handlers/download"
	"rollcall/web"
)

const (
	logPageSize = 100
	// mostComparedLive is how many machines' changes a page still works out at every refresh.
	mostComparedLive = 1000
	// eventGap bounds how often a live page fetches itself.
	eventGap = 500 * time.Millisecond
)

func (h *handler) rolloutRoutes(r chi.Router) {
	const one = "/nodesets/{name}/rollouts/{version}"
	r.Get("/rollouts", h.page(h.rolloutsPage))
	r.Get("/nodesets/{name}/rollouts", h.tab(document.KindNodeSet, "Rollouts", h.rolloutsTab))
	r.Get(one, h.page(h.rolloutPage))
	r.Get(one+"/events", h.rolloutEvents)
	r.Get(one+"/log", h.file(h.downloadLog))
	r.Post(one+"/pause", h.control(h.Fleet.Pause))
	r.Post(one+"/resume", h.control(h.Fleet.Resume))
	r.Post(one+"/cancel", h.control(h.Fleet.Cancel))
	h.starts(r, one+"/retry", starter{readRetry, h.retryDialog})
	r.Post(one+"/approve", func(w http.ResponseWriter, r *http.Request) {
		h.control(func(ctx context.Context, set document.Key, version int) (*rollout.Rollout, error) {
			return h.Fleet.Approve(ctx, set, version, r.FormValue("revision"))
		})(w, r)
	})
}

// control serves a button of a rollout's page.
func (h *handler) control(act func(context.Context, document.Key, int) (*rollout.Rollout, error)) http.HandlerFunc {
	return h.action(func(r *http.Request) (done, error) {
		version, err := numberOf(param(r, "version"))
		if err != nil {
			return done{}, err
		}
		changed, err := act(r.Context(), setOf(r), version)
		if err != nil {
			return done{}, err
		}
		return done{to: web.RolloutURL(r.Context(), changed)}, nil
	})
}

func (h *handler) rolloutsPage(r *http.Request) (templ.Component, error) {
	sets, err := h.Fleet.Statuses(r.Context(), environmentOf(r))
	if err != nil {
		return nil, err
	}
	var latest []*rollout.Rollout
	for _, set := range sets {
		if set.Latest != nil {
			latest = append(latest, set.Latest)
		}
	}
	page, err := cutRanked(r, latest, func(r *rollout.Rollout) string { return r.NodeSet }, activeThenNewest)
	return web.RolloutsPage(page), err
}

func activeThenNewest(r *rollout.Rollout) string {
	if r.Phase.Active() {
		return ""
	}
	return sortable(math.MaxInt64 - r.CreatedAt.UnixMilli())
}

// sortable writes a number that is not negative so that texts sort as numbers do.
func sortable(number int64) string { return fmt.Sprintf("%019d", number) }

// queuedBehind returns a node set's other rollouts and jobs that have not ended, oldest first.
func (h *handler) queuedBehind(ctx context.Context, latest *rollout.Rollout) ([]*rollout.Rollout, error) {
	if latest == nil || !latest.Phase.Active() {
		return nil, nil
	}
	newest, err := h.Fleet.RolloutSummaries(ctx, latest.Key(), paging.Request{Limit: pageSize})
	queued := slices.DeleteFunc(newest.Items, func(other *rollout.Rollout) bool { return !other.Phase.Active() || other.Version == latest.Version })
	slices.Reverse(queued)
	return queued, err
}

func (h *handler) rolloutsTab(r *http.Request, subject web.Subject) (templ.Component, error) {
	if path := strings.TrimSpace(r.FormValue("path")); path != "" {
		rollouts, err := h.Fleet.RolloutsChanging(r.Context(), subject.Key, path, pageOf(r))
		return web.RolloutsOfSet(subject.Key, rollouts), err
	}
	rollouts, err := h.Fleet.RolloutSummaries(r.Context(), subject.Key, pageOf(r))
	return web.RolloutsOfSet(subject.Key, rollouts), err
}

func (h *handler) rolloutPage(r *http.Request) (templ.Component, error) {
	version, err := numberOf(param(r, "version"))
	if err != nil {
		return nil, err
	}
	var view web.RolloutView
	if view.Rollout, err = h.Fleet.Rollout(r.Context(), setOf(r), version); err != nil {
		return nil, err
	}
	if view.Phase != rollout.Running || view.Count() <= mostComparedLive {
		shipment, err := h.Fleet.Shipment(r.Context(), setOf(r), version)
		if view.Shipment = &shipment; err != nil {
			return nil, err
		}
	}
	if err := h.addEffects(r, &view); err != nil {
		return nil, err
	}
	if view.Listed, err = listedMachines(r, view.Machines); err != nil {
		return nil, err
	}
	if view.Log, err = h.logOf(r, view.Rollout); err != nil {
		return nil, err
	}
	if view.Actions, err = gather(r, view.Rollout, h.rollbackButtons, runAgainButton); err != nil {
		return nil, err
	}
	view.Panels, err = gather(r, view.Rollout, parametersPanel, h.swapsPanel, h.guardsPanel)
	return web.RolloutPage(view), err
}

func listedMachines(r *http.Request, machines []rollout.Machine) (paging.Page[rollout.Machine], error) {
	positions := make(map[string]string, len(machines))
	for i, m := range machines {
		positions[m.Name] = sortable(int64(i))
	}
	if r.FormValue("only") != "" {
		machines = slices.DeleteFunc(slices.Clone(machines), func(m rollout.Machine) bool { return !notable(m) })
	}
	return cutRanked(r, machines, func(m rollout.Machine) string { return m.Name }, func(m rollout.Machine) string { return positions[m.Name] })
}

func notable(machine rollout.Machine) bool {
	return machine.Drifted || machine.State.Failure() || machine.State == rollout.StateRunning || machine.State == rollout.StateChecking
}

// logOf returns the log that a request asks for. By default that of a failed rollout is its first failure's.
func (h *handler) logOf(r *http.Request, shown *rollout.Rollout) (log web.Log, err error) {
	log.LogSearch = fleet.LogSearch{Output: r.FormValue("log") == "output", Machine: r.FormValue("machine"), Text: strings.TrimSpace(r.FormValue("find"))}
	if log.Machine == "" && r.FormValue("log") == "" && shown.Phase == rollout.Failed {
		if i := slices.IndexFunc(shown.Machines, func(m rollout.Machine) bool { return m.State.Failure() }); i >= 0 {
			log.Machine = shown.Machines[i].Subject()
		} else {
			log.Output = true
		}
	}
	log.Page, err = h.Fleet.SearchLog(r.Context(), shown.Key(), shown.Version, log.LogSearch, paging.Request{Limit: logPageSize, Cursor: r.FormValue("before")})
	return log, err
}

// rolloutEvents tells a page when to fetch itself again: at once, which makes up
// for a lost connection, and then at every change.
func (h *handler) rolloutEvents(w http.ResponseWriter, r *http.Request) {
	version, _ := numberOf(param(r, "version")) // the page wrote both numbers, and 0 is harmless
	after, _ := numberOf(r.FormValue("after"))
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	send := func(event string) error {
		fmt.Fprintf(w, "retry: 1000\nevent: %s\ndata:\n\n", event)
		return http.NewResponseController(w).Flush()
	}
	ended := false
	for progress, err := range h.Fleet.Follow(r.Context(), setOf(r), version, fleet.LogQuery{After: after, OnlyNewest: true}) {
		if err != nil {
			refusal := refusalOf(r, err)
			ended = refusal.Code == fault.NotFound || refusal.Code == fault.Forbidden
			break
		}
		if send("changed") != nil {
			return
		}
		ended = !progress.Rollout.Phase.Active()
		time.Sleep(eventGap)
	}
	// Whatever stopped the stream, such as the end of the session, the page learns of it by fetching itself.
	if send("changed") == nil && ended {
		_ = send("ended") // a browser that misses it connects again, and hears it then
	}
}

func (h *handler) downloadLog(r *http.Request) (download.File, error) {
	var log stream.Output
	version, err := numberOf(param(r, "version"))
	if err == nil {
		log, err = h.Fleet.WholeLog(r.Context(), setOf(r), version, fleet.LogQuery{Machine: r.FormValue("machine")})
	}
	return download.File{Name: fmt.Sprintf("%s-%d.log", param(r, "name"), version), MediaType: "text/plain; charset=utf-8", Content: log}, err
}
