// Package paging describes one page of a list. A cursor holds the key of the
// last item seen, so a list that changes between pages repeats and skips nothing.
package paging

import (
	"cmp"
	"encoding/base64"
	"strconv"

	"rollcall/domain/fault"
)

// The number of items on a page.
const (
	DefaultLimit = 100
	MaxLimit     = 10000
)

// Newest is above the number of every item in a newest-first list.
const Newest = 1<<31 - 1

// Request asks for a page.
type Request struct {
	Limit int
	// Cursor is the Next of the page before, or empty for the first.
	Cursor string
}

// Page is part of a list.
type Page[T any] struct {
	Items []T     `json:"items" nullable:"false"`
	Total int     `json:"total"`
	Next  *string `json:"next"`
	// Warnings say why the list may hold less than its reader expects.
	Warnings []string `json:"warnings,omitempty"`
}

// Warn adds a warning.
func (p *Page[T]) Warn(warning string) { p.Warnings = append(p.Warnings, warning) }

// ErrCursor refuses a cursor from which a list cannot go on.
var ErrCursor = fault.New(fault.Invalid, "The cursor is not one that this list gave out; leave it out to start from the first page.")

// Size returns how many items the page may hold.
func (r Request) Size() int {
	if r.Limit <= 0 {
		return DefaultLimit
	}
	return min(r.Limit, MaxLimit)
}

// After returns the key that the page starts after, or "".
func (r Request) After() (string, error) {
	key, err := base64.RawURLEncoding.DecodeString(r.Cursor)
	if err != nil {
		return "", ErrCursor
	}
	return string(key), nil
}

// Below returns the number that a newest-first page starts below.
func (r Request) Below() (int, error) {
	key, err := r.After()
	if key == "" {
		return Newest, err
	}
	number, err := strconv.Atoi(key)
	if err != nil {
		return 0, ErrCursor
	}
	return number, nil
}

// Cut makes a page of the items that follow the cursor. To tell whether there is
// another page, it needs one item more than the page holds.
func Cut[T any](request Request, items []T, total int, key func(T) string) Page[T] {
	page := Page[T]{Items: append([]T{}, items[:min(len(items), request.Size())]...), Total: total}
	if len(items) > request.Size() {
		page.Next = new(base64.RawURLEncoding.EncodeToString([]byte(key(page.Items[len(page.Items)-1]))))
	}
	return page
}

// Map returns the same page with each item converted.
func Map[From, To any](page Page[From], convert func(From) (To, error)) (Page[To], error) {
	converted := Page[To]{Items: make([]To, len(page.Items)), Total: page.Total, Next: page.Next}
	for i, item := range page.Items {
		var err error
		if converted.Items[i], err = convert(item); err != nil {
			return Page[To]{}, err
		}
	}
	return converted, nil
}

// Slice makes a page of a list that is in memory and has no key. Its cursor is a position.
func Slice[T any](items []T, request Request) (Page[T], error) {
	after, err := request.After()
	if err != nil {
		return Page[T]{}, err
	}
	start, err := strconv.Atoi(cmp.Or(after, "0"))
	if err != nil || start < 0 {
		return Page[T]{}, ErrCursor
	}
	return Cut(request, items[min(start, len(items)):], len(items), func(T) string { return strconv.Itoa(start + request.Size()) }), nil
}
