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
	}) (paging.Page[*rollout.Rollout], error) {
		return a.Fleet.Rollouts(ctx, in.nodeSet(), in.page())
	})
	answer(a, http.StatusOK, "GET "+rolloutPath, "Read one rollout", func(ctx context.Context, in *Numbered) (*rollout.Rollout, error) {
		return a.Fleet.Rollout(ctx, in.nodeSet(), in.Version)
	})
	route(a, http.StatusOK, "GET "+rolloutPath+"/log", "Read its log so far, as plain text", a.streamed("text/plain; charset=utf-8", a.writeLog))
	route(a, http.StatusOK, "GET "+rolloutPath+"/events", `Follow it as server-sent events: "log" for each line, "rollout" for each change, and "end"`,
		a.streamed("text/event-stream", a.writeEvents))
}

// streamed reads the rollout first, so that a refusal still gets its status.
func (a *api) streamed(mediaType string, write func(context.Context, http.ResponseWriter, *logRequest) error) func(context.Context, *logRequest) (*huma.StreamResponse, error) {
	return func(ctx context.Context, in *logRequest) (*huma.StreamResponse, error) {
		_, err := a.Fleet.Log(ctx, in.nodeSet(), in.Version, fleet.LogQuery{Limit: 1})
		return &huma.StreamResponse{Body: func(call huma.Context) {
			_, w := humachi.Unwrap(call)
			w.Header().Set("Content-Type", mediaType)
			w.Header().Set("X-Accel-Buffering", "no")
			if err := write(ctx, w, in); err != nil && ctx.Err() == nil {
				a.Logger.WarnContext(ctx, "a stream broke off", "error", err)
				panic(http.ErrAbortHandler) // or the client would take what it has for the whole
			}
		}}, err
	}
}

func (a *api) writeLog(ctx context.Context, w http.ResponseWriter, in *logRequest) error {
	log, err := a.Fleet.WholeLog(ctx, in.nodeSet(), in.Version, in.query())
	if err != nil {
		return err
	}
	return log(w)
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
