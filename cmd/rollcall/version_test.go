package main

import (
	"regexp"
	"runtime/debug"
	"testing"
)

func TestVersionNamesTheCommitHoweverItWasBuilt(t *testing.T) {
	t.Parallel()
	const unarchived = "$Format:%H$\n"
	clone := []debug.BuildSetting{{Key: "vcs.revision", Value: "cccccccccccccccc"}}
	for want, got := range map[string]string{
		"aaaaaaaaaaaa":       commitOf("aaaaaaaaaaaa", unarchived, clone),
		"bbbbbbbbbbbb":       commitOf("", "bbbbbbbbbbbbbbbb\n", clone),
		"cccccccccccc":       commitOf("", unarchived, clone),
		"cccccccccccc-dirty": commitOf("", unarchived, append(clone, debug.BuildSetting{Key: "vcs.modified", Value: "true"})),
		"unknown":            commitOf("", unarchived, nil),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if !regexp.MustCompile(`^\d+\.\d+\.\d+ \(commit `).MatchString(version()) {
		t.Errorf("the version is %q", version())
	}
}
