package paging

import (
	"cmp"
	"strconv"
)

// Slice makes a page of a list that is in memory and has no key. Its cursor is a position.
func Slice[T any](items []T, request Request) (Page[T], error) {
	after, err := request.After()
	if err != nil {
		return Page[T]{}, err
	}
	start, err := strconv.Atoi(cmp.Or(after, "0"))
	if err != nil || start < 0 {
		return Page[T]{}, errCursor
	}
	return Cut(request, items[min(start, len(items)):], len(items), func(T) string { return strconv.Itoa(start + request.Size()) }), nil
}
