package benchmark

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"rollcall/store/pgtest"
)

// Each finds as many machines in a fleet of any size, or fills a page in both.
var (
	filters = []string{
		"set:set9", "state:ready", "state:new", "state:failed", "is:current", "is:outdated", "is:held", "is:drifted", "is:unreachable",
		"label:rack", "label:rack=4", "group:late", "127.1.3.200",
	}
	sorts = []string{"name", "-name", "set", "-set", "state", "-state", "address", "-address"}
)

// BenchmarkFilters100000Against1000 loads the list of machines, with its count.
func BenchmarkFilters100000Against1000(b *testing.B) {
	postgres := pgtest.Start(b)
	for _, database := range []struct {
		name string
		url  func(testing.TB) string
	}{{"SQLite", func(testing.TB) string { return "" }}, {"PostgreSQL", postgres.NewDatabase}} {
		b.Run(database.name, func(b *testing.B) {
			large, small := servingLabelled(b, database.url(b), 100_000), servingLabelled(b, database.url(b), 1000)
			measure := func(name, query string) {
				b.Run(name, func(b *testing.B) { compare(b, briskly(large, "/machines?"+query), briskly(small, "/machines?"+query)) })
			}
			for _, filter := range filters {
				measure(filter, "q="+url.QueryEscape(filter))
			}
			for _, sort := range sorts {
				measure("sort="+sort, "sort="+sort)
			}
		})
	}
}

func briskly(load func(path string), path string) work {
	return func() cost {
		load(path)
		took := timed(func() {
			for range loadsPerRound {
				load(path)
			}
		})()
		return cost{seconds: took.seconds / loadsPerRound}
	}
}

// servingLabelled returns a browser on ten node sets. What is rare comes last by name, where a scan would find it last.
func servingLabelled(b *testing.B, database string, hosts int) (load func(path string)) {
	var documents strings.Builder
	for host := range hosts {
		if set := host * 10 / hosts; host%(hosts/10) == 0 {
			group := map[bool]string{false: "early", true: "late"}[set == 9]
			fmt.Fprintf(&documents, "---\napiVersion: rollcall/v1\nkind: NodeSet\nmetadata: {name: set%d}\nspec:\n  template: {groups: [%s]}\n  nodes:\n", set, group)
		}
		fmt.Fprintf(&documents, "    host-%d: {address: 127.%d.%d.%d, labels: {rack: \"%d\"}}\n", host, 1+host>>16, host>>8&255, host&255, host%10)
	}
	s := serve(b, b.TempDir(), "--database", database, "--rate-limit", "0")
	s.Do("POST /apply", documents.String()).Want(http.StatusOK)
	s.Do("POST /nodesets/set9/baseline", "").Want(http.StatusOK)
	s.Do(fmt.Sprintf("PUT /machines/host-%d/hold", hosts-1), `{"reason": "measured"}`).Want(http.StatusNoContent)
	return s.browser()
}
