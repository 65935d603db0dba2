package web

import (
	"maps"
	"net/url"
	"slices"
	"strings"
	"testing"

	"rollcall/docs"
	"rollcall/domain/document"
)

func TestHelpLeadsToAPartOfTheManual(t *testing.T) {
	t.Parallel()
	for _, target := range slices.AppendSeq(slices.Collect(maps.Values(helpForSections)), maps.Values(helpForTabs)) {
		name, anchor, _ := strings.Cut(target, "#")
		if page, err := docs.Render(name, strings.Clone); err != nil {
			t.Error(err)
		} else if anchor != "" && !strings.Contains(page.HTML, ` id="`+anchor+`"`) {
			t.Errorf("the manual has no heading for %s", target)
		}
	}
	sections := slices.Concat(fleetSections[1:], adminSections) // the overview has the index
	for _, kind := range document.Kinds() {
		sections = append(sections, section{path: kind.Plural()})
	}
	for _, section := range sections {
		if helpForSections[section.path] == "" {
			t.Errorf("/%s has no part of the manual", section.path)
		}
	}
}

func TestHelpFollowsTheTabAndKeepsTheEnvironment(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ page, section, want string }{
		{"/", "", "/manual"},
		{"/nodesets/edit", "nodesets", "/manual/documents"},
		{"/nodesets/web/rehearsals/1", "nodesets", "/manual/rehearsal"},
		{"/nodesets/web/edit?environment=staging", "nodesets", "/manual/dashboard?environment=staging#editing"},
		{"/nodesets/gone/edit", "error", "/manual/troubleshooting"},
	} {
		address, err := url.Parse(c.page)
		if err != nil {
			t.Fatal(err)
		}
		if got := helpURL(WithFrame(t.Context(), &Frame{URL: address}), c.section); got != c.want {
			t.Errorf("help on %s is %s, want %s", c.page, got, c.want)
		}
	}
}
