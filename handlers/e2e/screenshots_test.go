//go:build screenshots

package e2e

import (
	"path/filepath"
	"testing"

	"github.com/playwright-community/playwright-go"

	"rollcall/domain/rollout"
)

// TestScreenshots writes the pictures of the README and the docs. Run it with "make screenshots".
func TestScreenshots(t *testing.T) {
	s := startDemo(t)
	p := signIn(t, s, "admin")
	shoot := func(name string) {
		_, err := p.page.Screenshot(playwright.PageScreenshotOptions{Path: new(filepath.Join("../../docs/images", name+".png"))})
		p.must(err)
	}
	p.must(p.page.SetViewportSize(1360, 850))
	for _, set := range []string{"web", "db", "simulated-pool"} {
		s.Await(set, 1, rollout.Succeeded)
	}

	s.Await("proxy", 1, rollout.Waiting)
	p.open("/nodesets/proxy/rollouts/1")
	shoot("rehearsal")
	p.open("/nodesets/web/edit")
	p.fill("Value of workers", "8")
	p.fill("Value of greeting", "Welcome to the winter sale")
	p.sees(p.panel("Preview"), "winter sale")
	shoot("editor")
	p.press("Save")
	p.reads("Saved.")

	s.Await("checkout", 3, rollout.Succeeded) // the rollback of a bad image
	p.open("/")
	shoot("overview")
	p.open("/machines/web-4?var=workers")
	shoot("machine")

	p.must(p.page.EmulateMedia(playwright.PageEmulateMediaOptions{ColorScheme: playwright.ColorSchemeDark}))
	p.open("/nodesets/checkout/rollouts/2")
	shoot("rollout")
}
