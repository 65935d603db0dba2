package store_test

import (
	"strings"
	"testing"

	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
	"rollcall/store"
)

func testLogPages(t *testing.T, db *store.Store) {
	s, lines := newSite(t, db), make([]rollout.Line, 40)
	for i := range lines {
		lines[i] = rollout.Line{Machine: "h1", Text: strings.Repeat("é", 15_000)} // of two bytes each
	}
	lines[2].Text = strings.Repeat("x", 2<<20) // larger than any page
	s.store(newRecord(rollout.Succeeded), lines...)

	var followed []int
	for progress, err := range s.Follow(s.ctx, web, 1, fleet.LogQuery{}) {
		check(err)
		followed = append(followed, len(progress.Lines))
	}
	equal(t, followed, []int{2, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1})

	var resumed strings.Builder
	check(must(s.WholeLog(s.ctx, web, 1, fleet.LogQuery{Machine: "h1", After: 33}))(&resumed))
	equal(t, strings.Count(resumed.String(), "\n"), 7)

	newest := must(s.Log(s.ctx, web, 1, fleet.LogQuery{OnlyNewest: true}))
	equal(t, []int{len(newest), newest[0].Sequence}, []int{1, 40})
	equal(t, len(must(s.Log(s.ctx, web, 1, fleet.LogQuery{OnlyNewest: true, After: 40}))), 0)

	var searched []int
	found := must(paging.All(func(request paging.Request) (paging.Page[rollout.Line], error) {
		page, err := s.SearchLog(s.ctx, web, 1, fleet.LogSearch{Text: "h1"}, request)
		searched = append(searched, len(page.Items))
		return page, err
	}))
	equal(t, searched, []int{34, 3, 1, 2})
	for i, line := range found {
		equal(t, line.Sequence, 40-i)
	}
}
