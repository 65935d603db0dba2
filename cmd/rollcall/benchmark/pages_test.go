package benchmark

import (
	"net/http"
	"strings"
	"testing"
	"time"
)

// loadsPerRound evens out what one load of a few milliseconds cannot.
const loadsPerRound = 20

var pages = []struct{ name, path string }{
	{"overview", "/"},
	{"list", "/machines"},
	{"address", "/machines?q=127.1.3.200"},
	{"name", "/machines?q=host-00077"},
	{"machine", "/machines/host-000777"},
}

// loading is the mean cost of loading a page, at a person's pace, until there has been enough of that.
func loading(load func(path string), path string, enough func(loads int) bool) (mean cost) {
	loads := 0
	for ; !enough(loads); loads++ {
		time.Sleep(50 * time.Millisecond)
		mean.seconds += timed(func() { load(path) })().seconds
	}
	mean.seconds /= float64(loads)
	return mean
}

func idly(load func(path string), path string) work {
	return func() cost { return loading(load, path, func(loads int) bool { return loads == loadsPerRound }) }
}

func BenchmarkPages100000Against1000(b *testing.B) {
	eachShape(b, func(b *testing.B, shape func(int) fleet) {
		large, small := serving(b, shape(100_000)).browser(), serving(b, shape(1000)).browser()
		for _, page := range pages {
			b.Run(page.name, func(b *testing.B) { compare(b, idly(large, page.path), idly(small, page.path)) })
		}
	})
}

// Each apply changes every machine of a set of 10,000.
func BenchmarkPagesDuringAnApply(b *testing.B) {
	s, documents := serving(b, oneSet(10_000)), read(b, oneSet(10_000).documents(b))
	load := s.browser()
	for _, page := range pages {
		b.Run(page.name, func(b *testing.B) {
			compare(b, func() cost {
				documents = strings.ReplaceAll(documents, "var_00: ", "var_00: 1")
				status := make(chan int, 1)
				go func() { status <- s.Do("POST /apply", documents).Status }()
				mean := loading(load, page.path, func(int) bool { return len(status) > 0 })
				if answered := <-status; answered != http.StatusOK {
					b.Fatalf("the apply answered %d", answered)
				}
				return mean
			}, idly(load, page.path))
		})
	}
}
