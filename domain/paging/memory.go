package paging

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"rollcall/domain/natural"
)

// Order sorts a list that is in memory in natural order, so that a page can start behind an item that has gone.
type Order[T any] struct {
	// Name is unique in the list.
	Name func(T) string
	// Rank, if it is set, comes before Name, which then must have no line break.
	Rank       func(T) string
	Descending bool
}

// place is where an item stands in an Order, as natural keys.
type place struct{ rank, name string }

func (o Order[T]) placeOf(item T) place {
	if o.Rank == nil {
		return place{name: natural.Key(o.Name(item))}
	}
	return place{natural.Key(o.Rank(item)), natural.Key(o.Name(item))}
}

func (o Order[T]) compare(a, b place) int {
	if o.Descending {
		a, b = b, a
	}
	return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.name, b.name))
}

// Page sorts the items, and returns those that a request asks for.
func (o Order[T]) Page(items []T, request Request) (Page[T], error) {
	items = natural.SortedBy(items, o.Name)
	if o.Rank != nil {
		items = natural.SortedBy(items, o.Rank)
	}
	if o.Descending {
		slices.Reverse(items)
	}
	rest := items
	if request.Cursor != "" {
		last, err := o.lastSeen(items, request)
		if err != nil {
			return Page[T]{}, err
		}
		for len(rest) > 0 && o.compare(o.placeOf(rest[0]), last) <= 0 {
			rest = rest[1:]
		}
	}
	return Cut(request, rest, len(items), func(item T) string {
		if o.Rank == nil {
			return o.Name(item)
		}
		return o.Name(item) + "\n" + o.Rank(item)
	}), nil
}

func (o Order[T]) lastSeen(items []T, request Request) (place, error) {
	after, err := request.After()
	if err != nil || o.Rank == nil {
		return place{name: natural.Key(after)}, err
	}
	if name, rank, ranked := strings.Cut(after, "\n"); ranked {
		return place{natural.Key(rank), natural.Key(name)}, nil
	}
	// The first release gave out only the name.
	i := slices.IndexFunc(items, func(item T) bool { return o.Name(item) == after })
	if i < 0 {
		return place{}, ErrCursor
	}
	return o.placeOf(items[i]), nil
}

// SliceBy is Slice for a list whose order cannot be told from its items, but whose items have keys without
// line breaks. Its cursor also names the items on both sides of the cut, and goes by either that is left.
func SliceBy[T any](items []T, request Request, key func(T) string) (Page[T], error) {
	after, err := request.After()
	if err != nil {
		return Page[T]{}, err
	}
	position, sides, named := strings.Cut(after, "\n")
	start, err := strconv.Atoi(cmp.Or(position, "0"))
	if err != nil || start < 0 {
		return Page[T]{}, ErrCursor
	}
	last, next, _ := strings.Cut(sides, "\n")
	if moved := start < 1 || start > len(items) || key(items[start-1]) != last; named && moved {
		if i := slices.IndexFunc(items, func(item T) bool { return key(item) == last }); i >= 0 {
			start = i + 1
		} else if i := slices.IndexFunc(items, func(item T) bool { return key(item) == next }); i >= 0 {
			start = i
		} else {
			start = max(start-1, 0)
		}
	}
	return Cut(request, items[min(start, len(items)):], len(items), func(last T) string {
		end := start + request.Size()
		return strconv.Itoa(end) + "\n" + key(last) + "\n" + key(items[end])
	}), nil
}
