package machines

import (
	"reflect"
	"regexp"
	"strings"
	"testing"

	"rollcall/domain/fault"
	"rollcall/domain/fleet/state"
)

var searchTerm = regexp.MustCompile(`(?:"[^"]*"|[^" \t\r\n])+`)

// The grammar of a term, as the manual gives it. Filters and their fixed words are in any letter case.
var (
	filterTerm     = regexp.MustCompile(`(?s)^([^:]*):(.*)$`)
	knownState     = regexp.MustCompile(`^(new|ready|failed|unreachable|retiring)$`)
	knownCondition = regexp.MustCompile(`^(outdated|current|drifted|held|unreachable)$`)
)

// modelSearch shares no code with the parser. A search is terms with spaces between them.
// Double quotes keep spaces in a term, and all else is text.
func modelSearch(text string) (want state.Search, valid bool) {
	terms := searchTerm.FindAllString(string([]rune(text)), -1)
	want, valid = state.Search{Environment: "default", Order: "name"}, strings.Count(text, `"`)%2 == 0 && len(terms) <= 100
	asWritten := map[string]*[]string{"label": &want.Labels, "group": &want.Groups, "fact": &want.Facts, "var": &want.Vars}
	for _, term := range terms {
		term = strings.ReplaceAll(term, `"`, "")
		var filter, written string
		if parts := filterTerm.FindStringSubmatch(term); parts != nil {
			filter, written = strings.ToLower(parts[1]), parts[2]
		}
		lower := strings.ToLower(written)
		switch {
		case asWritten[filter] != nil:
			*asWritten[filter] = append(*asWritten[filter], written)
		case filter == "set":
			want.Sets = append(want.Sets, lower)
		case filter == "state":
			want.States, valid = append(want.States, state.MachineState(lower)), valid && knownState.MatchString(lower)
		case filter == "is":
			want.Conditions, valid = append(want.Conditions, state.Condition(lower)), valid && knownCondition.MatchString(lower)
		default:
			want.Words = append(want.Words, strings.ToLower(term))
		}
	}
	return want, valid
}

func FuzzMachineQuery(f *testing.F) {
	for _, text := range []string{
		"Web 2001:DB8::1 SET:Shop state:state.Failed is:HELD", `label:Rack="a 4" group:DB var:Port=80 "fact:os=Debian*"`, `a\b #1 ""`,
		`"open`, "is:lost", "state:", "state:held", `var:motd="it's #1"`, `"C:\Program Files"`, "set label var:url=http://a:80",
		"state:new state:ready state:unreachable state:retiring is:outdated is:current is:drifted is:unreachable",
		strings.Repeat("a ", 100), strings.Repeat("a ", 101),
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want, valid := modelSearch(text)
		got, err := MachineQuery{Text: text}.parse()
		switch {
		case !valid && !fault.Is(err, fault.Invalid):
			t.Errorf("%q gave %#v and %v, want a refusal", text, got, err)
		case valid && (err != nil || !reflect.DeepEqual(got, want)):
			t.Errorf("%q gave %#v and %v, want %#v", text, got, err, want)
		}
	})
}
