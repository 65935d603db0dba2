package paging_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"rollcall/domain/paging"
)

func TestTheNextPageFollowsTheLastWhateverHasGone(t *testing.T) {
	t.Parallel()
	itself, number := func(item string) string { return item }, func(item string) string { return item[1:] }
	type pager func([]string, paging.Request) (paging.Page[string], error)
	byName, ranked := paging.Order[string]{Name: itself}.Page, paging.Order[string]{Name: itself, Rank: number}.Page
	reversed := paging.Order[string]{Name: itself, Rank: number, Descending: true}.Page
	unsorted := func(items []string, request paging.Request) (paging.Page[string], error) {
		return paging.SliceBy(items, request, itself)
	}
	for name, test := range map[string]struct {
		page                pager
		before, after, want string
	}{
		"by name":                  {byName, "a b c d e", "a d e", "d e"},
		"by rank":                  {ranked, "e1 d2 b3 c3 a4", "e1 c3 a4", "c3 a4"},
		"reversed":                 {reversed, "a4 b4 c3 b3 e1", "a4 b3 e1", "b3 e1"},
		"the last seen has moved":  {ranked, "a1 b2 c3 d4", "c0 a1 b2 d4", "d4"},
		"unsorted, unchanged":      {unsorted, "e a d b c", "e a d b c", "b c"},
		"unsorted, an earlier one": {unsorted, "e a d b c", "a d b c", "b c"},
		"unsorted, the whole page": {unsorted, "e a d b c", "b c", "b c"},
		"unsorted, both sides":     {unsorted, "e a d b c", "e a c", "c"},
		"unsorted, twins":          {unsorted, "a a a a b", "a a a a b", "a b"},
	} {
		first, err := test.page(strings.Fields(test.before), paging.Request{Limit: 3})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		second, err := test.page(strings.Fields(test.after), paging.Request{Cursor: *first.Next})
		if got := strings.Join(second.Items, " "); got != test.want {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, test.want)
		}
	}
	position := paging.Request{Cursor: base64.RawURLEncoding.EncodeToString([]byte("2"))}
	if page, err := unsorted(strings.Fields("e a d"), position); strings.Join(page.Items, " ") != "d" {
		t.Errorf("a cursor that is only a position gave %v and %v", page.Items, err)
	}
}
