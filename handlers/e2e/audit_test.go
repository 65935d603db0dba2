package e2e

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/playwright-community/playwright-go"
)

const (
	axePath = "../../static/node_modules/axe-core/axe.min.js"
	// Only colours differ between light and dark, so the second run checks no more than those.
	runAxe = `async options => (await axe.run({resultTypes: ["violations"], ...options})).violations.flatMap(violation =>
		violation.nodes.slice(0, 3).map(node => violation.id + " at " + node.html.slice(0, 200) + ": " + node.failureSummary)).join("\n")`
	measureOverflow = `document.documentElement.scrollWidth - document.documentElement.clientWidth`
)

// slips are what a careless template or a bare error would write.
var slips = regexp.MustCompile(`(?m)(^| )1 (more )?(are|were|have|machines|hosts|VMs)\b|[Bb]atch 0\b|context (deadline exceeded|canceled)`)

// audit checks the page as it stands: axe-core finds nothing, light or dark, wide
// or on a phone, and there it does not scroll sideways.
func (p *person) audit() {
	p.t.Helper()
	p.must(p.page.WaitForLoadState())
	if p.evaluate(`typeof axe`) == "undefined" {
		source, err := os.ReadFile(axePath)
		p.must(err)
		p.evaluate(string(source) + ";0")
	}
	p.audited = append(p.audited, p.evaluate(`location.pathname`))
	if slip := slips.FindString(p.evaluate(`document.body.innerText`)); slip != "" {
		p.t.Errorf("%s reads %q", p.page.URL(), slip)
	}
	size := *p.page.ViewportSize()
	p.runAxe("light", nil)
	p.must(p.page.EmulateMedia(playwright.PageEmulateMediaOptions{ColorScheme: playwright.ColorSchemeDark}))
	p.runAxe("dark", map[string]any{"runOnly": []string{"color-contrast", "link-in-text-block"}})
	p.resize(phone)
	if overflow := p.evaluate(measureOverflow); overflow != "0" {
		p.t.Errorf("%s scrolls sideways by %s px on a phone", p.page.URL(), overflow)
	}
	p.runAxe("phone", map[string]any{"runOnly": []string{"button-name", "link-name", "scrollable-region-focusable", "empty-table-header"}})
	p.must(p.page.EmulateMedia(playwright.PageEmulateMediaOptions{ColorScheme: playwright.ColorSchemeLight}))
	p.must(p.page.SetViewportSize(size.Width, size.Height))
}

// skipToContent checks on a page that was just opened that keys lead past the navigation, and that the focus shows there.
func (p *person) skipToContent() {
	p.t.Helper()
	if p.evaluate(`document.activeElement === document.body`) == "true" { // or else a field has taken the focus
		p.keys("Tab", "Enter", "Tab")
	}
	const shows = `!document.querySelector("main :is(a, button, input)") || document.activeElement.matches("main :focus-visible")`
	if p.evaluate(shows) != "true" {
		p.t.Errorf("on %s, skipping to the content leads to %.200s", p.page.URL(), p.evaluate(`document.activeElement.outerHTML`))
	}
}

func (p *person) runAxe(view string, options map[string]any) {
	p.t.Helper()
	violations, err := p.page.Evaluate(runAxe, options)
	if p.must(err); violations != "" {
		p.t.Errorf("axe-core on %s (%s):\n%s", p.page.URL(), view, violations)
	}
	p.photograph(view)
}

// photograph keeps a picture of what was audited, for a test that is run with -artifacts.
func (p *person) photograph(view string) {
	p.t.Helper()
	if flag.Lookup("test.artifacts").Value.String() != "true" {
		return
	}
	earlier, _ := filepath.Glob(filepath.Join(p.t.ArtifactDir(), "*-"+view+".png"))
	path := filepath.Join(p.t.ArtifactDir(), fmt.Sprintf("%02d-%s.png", len(earlier), view))
	_, err := p.page.Screenshot(playwright.PageScreenshotOptions{Path: &path, FullPage: new(true)})
	p.must(err)
}
