package machineclass_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"rollcall/domain/machineclass"
)

func TestALongChangeKeepsBothEndsOfItsDifference(t *testing.T) {
	t.Parallel()
	same := strings.Repeat("é", 1<<20)
	change := machineclass.NewChange("", same+"one"+same+"two"+same, same+"six"+same+"ten"+same)
	for text, words := range map[string][]string{change.Before: {"éoneé", "étwoé"}, change.After: {"ésixé", "étené"}} {
		if !strings.Contains(text, words[0]) || !strings.Contains(text, words[1]) || strings.Count(text, "…") != 3 {
			t.Errorf("got %q, want it cut around %q", text, words)
		}
	}
}

func FuzzNewChange(f *testing.F) {
	long := strings.Repeat("a", 300)
	f.Add("short", "", "b", "")
	f.Add(long, "", "a", "")
	f.Add(long, "é", "è", long)
	f.Add("", "", strings.Repeat("𝄞", 100), "")
	f.Add(strings.Repeat("€", 99), long+"𝄞", "b"+strings.Repeat("𝄞", 77), strings.Repeat("€", 99))
	f.Fuzz(func(t *testing.T, head, one, other, tail string) {
		before, after := head+one+tail, head+other+tail
		change := machineclass.NewChange("", before, after)
		if max(len(change.Before), len(change.After)) > machineclass.LongestShown {
			t.Errorf("%q is too long", change)
		}
		// An ellipsis in the text can stand just where the other side is cut.
		if !strings.Contains(before+after, "…") && utf8.ValidString(before) && utf8.ValidString(after) {
			if (change.Before == change.After) != (before == after) || !utf8.ValidString(change.Before) || !utf8.ValidString(change.After) {
				t.Errorf("%q and %q give %q", before, after, change)
			}
		}
	})
}
