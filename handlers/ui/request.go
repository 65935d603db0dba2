package ui

import (
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/go-chi/chi/v5"

	"rollcall/domain/fault"
	"rollcall/domain/paging"
	"rollcall/web"
)

const (
	pageSize = 50
	// largestAnonymousForm bounds what someone who is not signed in can send.
	largestAnonymousForm = 16 << 10
)

func environmentOf(r *http.Request) string { return web.Environment(r.Context()) }

func pageOf(r *http.Request) paging.Request {
	return paging.Request{Limit: pageSize, Cursor: r.URL.Query().Get("cursor")}
}

// param returns a part of the path. The router leaves it escaped when it holds a slash.
func param(r *http.Request, name string) string {
	part := chi.URLParam(r, name)
	if unescaped, err := url.PathUnescape(part); r.URL.RawPath != "" && err == nil {
		return unescaped
	}
	return part
}

// numberOf reads a version from a path or a form. One that is left out is 0.
func numberOf(text string) (int, error) {
	if text == "" {
		return 0, nil
	}
	number, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, fault.New(fault.NotFound, "%.40q is not a number; check the link.", text)
	}
	return int(number), nil
}

// readForm parses a posted form, so that one which is cut short is refused and
// not taken for one with empty fields. Uploads stay in memory: they may hold secrets.
func readForm(w http.ResponseWriter, r *http.Request, limit int64) error {
	r.Body = http.MaxBytesReader(w, r.Body, limit)
	err := r.ParseForm()
	if err == nil {
		err = r.ParseMultipartForm(limit)
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return fault.New(fault.TooLarge, "This is larger than the limit of %s; split it.", humanize.IBytes(uint64(limit)))
	}
	if err != nil && !errors.Is(err, http.ErrNotMultipart) {
		return fault.New(fault.Invalid, "The form could not be read (%v); send less at once, or try again.", err)
	}
	return nil
}

// cut returns the page that a request asks for, of a list by name that is all in memory.
func cut[T any](r *http.Request, items []T, name func(T) string) (paging.Page[T], error) {
	return cutRanked(r, items, name, nil)
}

// cutRanked is cut for a list that goes by rank, and only then by name.
func cutRanked[T any](r *http.Request, items []T, name, rank func(T) string) (paging.Page[T], error) {
	return paging.Order[T]{Name: name, Rank: rank}.Page(items, pageOf(r))
}

// wordsIn splits a field at commas and spaces.
func wordsIn(r *http.Request, field string) []string {
	return strings.FieldsFunc(r.PostFormValue(field), func(c rune) bool { return c == ',' || unicode.IsSpace(c) })
}

// dayOf reads the day that a list is filtered by, as its bounds. Without one, both are zero.
func dayOf(r *http.Request) (from, until time.Time, err error) {
	written := r.FormValue("day")
	if written == "" {
		return from, until, nil
	}
	if from, err = time.Parse(time.DateOnly, written); err != nil {
		return from, until, fault.New(fault.Invalid, "%.40q is not a day; write one such as 2026-01-31.", written)
	}
	return from, from.AddDate(0, 0, 1), nil
}
