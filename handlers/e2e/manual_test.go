package e2e

import "testing"

func TestHelpLeadsIntoTheManual(t *testing.T) {
	t.Parallel()
	p := signIn(t, startServer(t), "admin")
	p.open("/networks")
	p.tabTo(p.role("link", "Help"))
	p.keys("Enter")
	p.sees(p.page.Locator("h2:target"), "Addresses")
	p.audit()

	p.follow("Manual")
	p.follow("Tutorial")
	p.reads("Start the demo")
	p.audit()
	if shown := p.evaluate(`document.querySelector("article img").naturalWidth > 0`); shown != "true" {
		t.Error("the tutorial's picture did not load")
	}
}
