package e2e

import (
	"testing"

	"github.com/playwright-community/playwright-go"

	"rollcall/domain/rollout"
)

func TestMovingAPoolToANewImageZoneByZone(t *testing.T) {
	t.Parallel()
	s, vcenter := startPool(t)
	p := signIn(t, s, "admin")
	p.follow("web")
	p.follow("Edit")
	p.fill("Image version", "26.04")
	p.sees(p.panel("Preview"), "2 replaced, 0 untouched", "web-east-a-1, web-east-b-1", "pool.image", "− ubuntu 24.04", "+ ubuntu 26.04")
	p.press("Save")

	// Each new VM waits at its power button for the test, or for its end.
	next, ended := make(chan struct{}, 2), t.Context().Done()
	vcenter.Observe(func(method string) {
		if method == "PowerOnVM_Task" {
			select {
			case <-next:
			case <-ended:
			}
		}
	})
	p.press("Roll out")
	p.press("Roll out to 2 machines")
	p.sees(p.panel("What it changes"), "2 replaced", "+ ubuntu 26.04")
	zone := func(name string) playwright.Locator {
		return p.panel("Timeline").GetByRole("row").Filter(playwright.LocatorFilterOptions{HasText: "Zone " + name})
	}
	p.sees(zone("east-a"), "Running")
	p.sees(zone("east-b"), "Pending")
	next <- struct{}{}
	p.sees(zone("east-a"), "Done")
	p.sees(zone("east-b"), "Running")
	next <- struct{}{}
	p.sees(zone("east-b"), "Done")
	s.Await("web", 2, rollout.Succeeded)
	wantVMs(t, vcenter, "web-east-a-2/2 web-east-b-2/2")
}
