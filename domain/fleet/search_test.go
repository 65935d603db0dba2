package fleet

import (
	"reflect"
	"regexp"
	"strings"
	"testing"

	"rollcall/domain/fault"
)

var searchTerm = regexp.MustCompile(`(?:"[^"]*"|[^" \t\r\n])+`)

// A search is terms with spaces between them. Double quotes keep spaces in a term, and all else is text.
func FuzzMachineQuery(f *testing.F) {
	for _, text := range []string{
		"Web 2001:db8::1 SET:Shop state:failed is:held", `label:rack="a 4" group:db var:port=80 "fact:os=Debian*"`, `a\b #1 ""`,
		`"open`, "is:lost", "state:", `var:motd="it's #1"`, `"C:\Program Files"`,
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		terms := searchTerm.FindAllString(string([]rune(text)), -1)
		want, _ := MachineQuery{}.parse()
		refused := strings.Count(text, `"`)%2 == 1 || len(terms) > 100
		for _, term := range terms {
			refused = want.add(strings.ReplaceAll(term, `"`, "")) != nil || refused
		}
		got, err := MachineQuery{Text: text}.parse()
		if refused != fault.Is(err, fault.Invalid) || !refused && !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave %#v and %v, want %#v or a refusal (%t)", text, got, err, want, refused)
		}
	})
}
