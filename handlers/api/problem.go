package api

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"rollcall/domain/fault"
)

const mediaProblem = "application/problem+json"

// problemsInDetail is how many problems the detail repeats, for clients that show nothing else.
const problemsInDetail = 20

var statuses = map[fault.Code]int{
	fault.Invalid:         http.StatusUnprocessableEntity,
	fault.NotFound:        http.StatusNotFound,
	fault.Conflict:        http.StatusConflict,
	fault.Stale:           http.StatusPreconditionFailed,
	fault.TooLarge:        http.StatusRequestEntityTooLarge,
	fault.Unauthenticated: http.StatusUnauthorized,
	fault.Forbidden:       http.StatusForbidden,
	fault.TooMany:         http.StatusTooManyRequests,
	fault.Unresolved:      http.StatusBadRequest,
}

// problem is an error as RFC 9457 has it.
type problem struct {
	Type     string          `json:"type"`
	Title    string          `json:"title"`
	Status   int             `json:"status"`
	Detail   string          `json:"detail"`
	Errors   []fault.Problem `json:"errors,omitempty"`
	Warnings []fault.Problem `json:"warnings,omitempty"`
}

// huma offers no other way to give its own errors, about parameters, the shape of ours.
func init() {
	huma.NewError = func(status int, message string, causes ...error) huma.StatusError {
		var problems []fault.Problem
		for _, cause := range causes {
			if detail, ok := errors.AsType[*huma.ErrorDetail](cause); ok {
				problems = append(problems, fault.Problem{Position: fault.Position{Field: detail.Location}, Message: detail.Message})
			}
		}
		return newProblem(status, message, problems...)
	}
}

func newProblem(status int, message string, problems ...fault.Problem) *problem {
	lines := []string{message}
	for _, listed := range problems[:min(len(problems), problemsInDetail)] {
		lines = append(lines, listed.String())
	}
	return &problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Detail: strings.Join(lines, "\n"), Errors: problems}
}

// problemOf shows a refusal, and only logs any other error.
func (a *api) problemOf(ctx context.Context, err error) *problem {
	if refusal, ok := errors.AsType[*fault.Error](err); ok && statuses[refusal.Code] != 0 {
		shown := newProblem(statuses[refusal.Code], refusal.Message, refusal.Problems...)
		shown.Warnings = refusal.Warnings
		return shown
	}
	if ctx.Err() == nil {
		a.Logger.ErrorContext(ctx, "a request failed", "error", err)
	}
	return newProblem(http.StatusInternalServerError, "The server could not do this; its log has the cause. Try again.")
}

func (p *problem) Error() string { return p.Detail }

func (p *problem) GetStatus() int { return p.Status }

func (*problem) ContentType(string) string { return mediaProblem }

func (p *problem) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", mediaProblem)
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p) // fails only if the client has gone
}
