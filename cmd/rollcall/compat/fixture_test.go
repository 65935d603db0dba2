package compat

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var renew = flag.Bool("renew", false, "record today's code as the release")

// released returns a fixture. With -renew, today's text becomes the fixture first.
func released(name, today string) string {
	path := filepath.Join("testdata", name)
	if *renew {
		check(os.WriteFile(path, []byte(today), 0o644))
	}
	return string(must(os.ReadFile(path)))
}

// wantLines expects every line of a fixture among today's.
func wantLines(t *testing.T, name string, today []string) {
	t.Helper()
	slices.Sort(today)
	fixture := released(name, strings.Join(today, "\n")+"\n")
	for line := range strings.SplitSeq(strings.TrimSpace(fixture), "\n") {
		if !slices.Contains(today, line) {
			t.Errorf("%q is gone", line)
		}
	}
}

// dependOn keeps go test from reusing a result once a folder changes. It cannot see what a child process reads.
func dependOn(folder string) { must(os.ReadDir(folder)) }

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](result T, err error) T {
	check(err)
	return result
}
