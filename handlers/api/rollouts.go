package api

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"

	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
)

const rolloutPath = "/nodesets/{name}/rollouts/{version}"

// Numbered is one rollout of a node set.
type Numbered struct {
	Named
	Version int `path:"version"`
}

type logRequest struct {
	Numbered
	Machine string `query:"machine" doc:"Gives only that machine's lines."`
	After   int    `header:"Last-Event-ID" doc:"Resumes after that line."`
}

func (in *logRequest) query() fleet.LogQuery {
	return fleet.LogQuery{Machine: in.Machine, After: in.After}
}

func (a *api) rolloutRoutes() {
	answer(a, http.StatusOK, "GET /nodesets/{name}/rollouts", "List rollouts and jobs, newest first", func(ctx context.Context, in *struct {
		Named
		Paged
		Path string `query:"path" doc:"Lists only those that changed a path with this text in it, with counts in place of machines."`
	}) (paging.Page[*rollout.Rollout], error) {
		if in.Path != "" {
			return a.Fleet.RolloutsChanging(ctx, in.nodeSet(), in.Path, in.page())
		}
		return a.Fleet.Rollouts(ctx, in.nodeSet(), in.page())
	})
	answer(a, http.StatusOK, "GET "+rolloutPath, "Read one rollout", func(ctx context.Context, in *Numbered) (*rollout.Rollout, error) {
		return a.Fleet.Rollout(ctx, in.nodeSet(), in.Version)
	})
	route(a, http.StatusOK, "GET "+rolloutPath+"/log", "Read its log so far, as plain text", a.log)
	route(a, http.StatusOK, "GET "+rolloutPath+"/events", `Follow it as server-sent events: "log" for each line, "rollout" for each change, and "end"`, a.events)
}

func (a *api) log(ctx context.Context, in *logRequest) (*huma.StreamResponse, error) {
	log, err := a.Fleet.WholeLog(ctx, in.nodeSet(), in.Version, in.query())
	return a.streamed(ctx, "text/plain; charset=utf-8", func(w http.ResponseWriter) error { return log(w) }), err
}

// events reads the rollout first, so that a refusal still gets its status.
func (a *api) events(ctx context.Context, in *logRequest) (*huma.StreamResponse, error) {
	_, err := a.Fleet.Log(ctx, in.nodeSet(), in.Version, fleet.LogQuery{Limit: 1})
	return a.streamed(ctx, "text/event-stream", func(w http.ResponseWriter) error { return a.writeEvents(ctx, w, in) }), err
}

func (a *api) streamed(ctx context.Context, mediaType string, write func(http.ResponseWriter) error) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(call huma.Context) {
		_, w := humachi.Unwrap(call)
		w.Header().Set("Content-Type", mediaType)
		w.Header().Set("X-Accel-Buffering", "no")
		if err := write(w); err != nil && ctx.Err() == nil {
			a.Logger.WarnContext(ctx, "a stream broke off", "error", err)
			panic(http.ErrAbortHandler) // or the client would take what it has for the whole
		}
	}}
}

func (a *api) writeEvents(ctx context.Context, w http.ResponseWriter, in *logRequest) error {
	var last *rollout.Rollout
	for progress, err := range a.Fleet.Follow(ctx, in.nodeSet(), in.Version, in.query()) {
		if err != nil {
			return err
		}
		for _, line := range progress.Lines {
			if err := writeEvent(w, fmt.Sprintf("id: %d\nevent: log", line.Sequence), line); err != nil {
				return err
			}
		}
		last = progress.Rollout
		if err := writeEvent(w, "event: rollout", last); err != nil {
			return err
		}
		if err := http.NewResponseController(w).Flush(); err != nil {
			return err
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return writeEvent(w, "event: end", last)
}

func writeEvent(w io.Writer, head string, data any) error {
	encoded, err := json.Marshal(data)
	if err == nil {
		_, err = fmt.Fprintf(w, "%s\ndata: %s\n\n", head, encoded)
	}
	return err
}
