// Package web holds the dashboard's layouts, components and pages. It shows
// what it is given: it makes no queries and no decisions.
package web

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"rollcall/domain/document"
)

//go:generate go tool templ generate

// EnvironmentParameter names the environment in a URL, as it does in the API.
const EnvironmentParameter = "environment"

// Frame is what surrounds every page.
type Frame struct {
	// URL is the page's own, relative to the host.
	URL          *url.URL
	Environments []string
	Banners      []Banner
	// Flash reports what the action that led to the page did.
	Flash string
}

// Banner is a line above every page.
type Banner struct {
	Look
	Text string
	// Until is when what it tells of ends, unless it is zero.
	Until time.Time
}

type frameKey struct{}

// WithFrame returns a context in which pages can be rendered and URLs made.
func WithFrame(ctx context.Context, frame *Frame) context.Context {
	return context.WithValue(ctx, frameKey{}, frame)
}

// FrameOf returns the frame that WithFrame was given.
func FrameOf(ctx context.Context) *Frame { return ctx.Value(frameKey{}).(*Frame) }

// Environment returns the environment that the page is about.
func Environment(ctx context.Context) string {
	return cmp.Or(query(ctx, EnvironmentParameter), document.DefaultEnvironment)
}

func query(ctx context.Context, name string) string { return FrameOf(ctx).URL.Query().Get(name) }

// URL returns the address of a path in the page's environment. It escapes each segment.
func URL(ctx context.Context, segments ...string) string { return urlIn(Environment(ctx), segments...) }

func urlIn(environment string, segments ...string) string {
	escaped := make([]string, len(segments))
	for i, segment := range segments {
		escaped[i] = url.PathEscape(segment)
	}
	if environment == document.DefaultEnvironment {
		environment = ""
	}
	return With("/"+strings.Join(escaped, "/"), EnvironmentParameter, environment)
}

// DocumentURL returns the address of a document's page, or of a path below it.
func DocumentURL(ctx context.Context, key document.Key, below ...string) string {
	return urlIn(cmp.Or(key.Environment, Environment(ctx)), slices.Concat([]string{key.Kind.Plural(), key.Name}, below)...)
}

// With returns an address with parameters set, given as names and values in
// turn. An empty value removes its parameter.
func With(address string, pairs ...string) string {
	path, encoded, _ := strings.Cut(address, "?")
	parameters, _ := url.ParseQuery(encoded) // what cannot be parsed is left out
	for pair := range slices.Chunk(pairs, 2) {
		if parameters.Del(pair[0]); pair[1] != "" {
			parameters.Set(pair[0], pair[1])
		}
	}
	return strings.TrimSuffix(path+"?"+parameters.Encode(), "?")
}

// Here returns the page's own address, with parameters set as by With.
func Here(ctx context.Context, pairs ...string) string {
	// With two slashes at its start, the address would name another host.
	return With("/"+strings.TrimLeft(FrameOf(ctx).URL.RequestURI(), "/"), pairs...)
}
