package api

import (
	"context"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humachi"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/paging"
	"rollcall/domain/stream"
	"rollcall/handlers/download"
)

const mediaJSON = "application/json"

// route registers a handler whose result says more than a body: see reply and file.
func route[In, Out any](a *api, status int, pattern, summary string, handle func(context.Context, *In) (*Out, error)) {
	method, path, _ := strings.Cut(pattern, " ")
	operation := huma.Operation{
		OperationID:   strings.ToLower(method) + strings.NewReplacer("/", "-", "{", "by-", "}", "").Replace(path),
		Method:        method,
		Path:          path,
		Summary:       summary,
		Tags:          strings.Split(path, "/")[1:2],
		DefaultStatus: status,
		// A misspelt ?environment= must not change the default one.
		RejectUnknownQueryParameters: method != http.MethodGet,
	}
	huma.Register(a.huma, operation, func(ctx context.Context, in *In) (out *Out, err error) {
		if err = prepare(ctx, in); err == nil {
			out, err = handle(ctx, in)
		}
		if err != nil {
			return nil, a.problemOf(ctx, err)
		}
		return out, nil
	})
	if input, hasBody := any(new(In)).(bodyReader); hasBody {
		item := a.huma.OpenAPI().Paths[path]
		map[string]*huma.Operation{http.MethodPost: item.Post, http.MethodPut: item.Put}[method].RequestBody = input.describe(a.huma.OpenAPI().Components.Schemas)
	}
}

// prepare checks what many inputs have in common, and reads their body.
func prepare(ctx context.Context, in any) error {
	if scoped, hasEnvironment := in.(interface{ check() error }); hasEnvironment {
		if err := scoped.check(); err != nil {
			return err
		}
	}
	if input, hasBody := in.(bodyReader); hasBody {
		return input.read(ctx.Value(requestKey{}).(*http.Request))
	}
	return nil
}

// reply is a JSON response.
type reply[T any] struct{ Body T }

// answer registers a handler that returns a JSON body.
func answer[In, Out any](a *api, status int, pattern, summary string, handle func(context.Context, *In) (Out, error)) {
	route(a, status, pattern, summary, func(ctx context.Context, in *In) (*reply[Out], error) {
		body, err := handle(ctx, in)
		repeatWarning(ctx, &body)
		return &reply[Out]{body}, err
	})
}

// act registers a handler that answers 204.
func act[In any](a *api, pattern, summary string, handle func(context.Context, *In) error) {
	route(a, http.StatusNoContent, pattern, summary, func(ctx context.Context, in *In) (*struct{}, error) { return nil, handle(ctx, in) })
}

// file is a response that is saved, not shown.
type file = huma.StreamResponse

func newFile(mediaType, name string, content stream.Output) *file {
	return &file{Body: func(call huma.Context) {
		r, w := humachi.Unwrap(call)
		download.File{Name: name, MediaType: mediaType, Content: content}.ServeHTTP(w, r)
	}}
}

// The parts that inputs share. They are exported because huma reads no other embedded field.
type (
	// InEnvironment is the parameter ?environment=.
	InEnvironment struct {
		Environment string `query:"environment" default:"default"`
	}
	// Named is something with a name in an environment.
	Named struct {
		InEnvironment
		Name string `path:"name"`
	}
	// Paged is the parameters of a list.
	Paged struct {
		Limit  int    `query:"limit" minimum:"0" doc:"100 by default, and at most 10,000."`
		Cursor string `query:"cursor" doc:"The next of the page before."`
	}
)

func (in InEnvironment) check() error {
	if err := document.CheckEnvironment(in.Environment); err != nil {
		return fault.New(fault.Invalid, "%.80q cannot be an environment: %v.", in.Environment, err)
	}
	return nil
}

func (in Named) nodeSet() document.Key { return document.KindNodeSet.Key(in.Environment, in.Name) }

func (in Paged) page() paging.Request { return paging.Request{Limit: in.Limit, Cursor: in.Cursor} }

// whole makes a list that is never long look like the others.
func whole[T any](items []T, err error) (paging.Page[T], error) {
	return paging.Page[T]{Items: append([]T{}, items...), Total: len(items)}, err
}
