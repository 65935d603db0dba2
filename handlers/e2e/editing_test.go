package e2e

import (
	"net/http"
	"testing"
)

func TestAMistakeShowsAtItsFieldAndItsLine(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	applyFile(s, "shop.yaml")
	p := signIn(t, s, "admin")
	p.open("/nodesets/web/edit")

	p.fill("Port of web-1", "70000")
	p.must(expect.Locator(p.field("Port of web-1")).ToHaveAccessibleDescription("70000 is not a port; use 1 to 65535"))
	p.press("Remove workers")
	p.press("Save")
	p.sees(p.panel("Preview"), "1 error", "spec.nodes.web-1.ssh.port")
	p.audit()

	p.press("YAML")
	editor := p.role("textbox", "Document as YAML")
	p.sees(editor, "# The shop's front.", "http_port: 8080 # behind the balancer", "port: 70000")
	p.sees(p.page.Locator(".cm-lintRange-error").First(), "web-1")
	p.audit()
	p.click(p.panel("Preview").GetByRole("button").First())
	p.keys("ArrowLeft", "ArrowLeft", "Backspace")
	p.sees(p.panel("Preview"), "2 reconfigured", "vars.workers", "7000")

	p.press("Form")
	p.must(expect.Locator(p.field("Port of web-1")).ToHaveValue("7000"))
	p.press("Save")
	p.reads("Saved.", "version 2")
}

func TestTwoEditorsLoseNothing(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	applyFile(s, "shop.yaml")
	addUser(s, "colleague", "operator")
	first, second := signIn(t, s, "colleague"), signIn(t, s, "admin")
	first.open("/nodesets/web/edit")
	second.open("/nodesets/web/edit")
	second.fill("Value of workers", "16")
	second.sees(second.panel("Preview"), "+ 16")
	first.fill("Value of http_port", "8443")
	first.press("Save")
	first.reads("Saved.")

	second.press("Save")
	second.sees(second.panel("Preview"), "colleague saved version 2 while you were editing")
	second.sees(second.role("group", "Their change"), "http_port: 8443")
	second.sees(second.role("group", "Your change"), "workers: 16")
	second.audit()
	second.press("Combine both changes")
	second.must(expect.Locator(second.field("Value of http_port")).ToHaveValue("8443"))
	second.press("Save")
	second.reads("version 3")
	s.Do("GET /nodesets/web", "").Want(http.StatusOK, `"http_port":8443`, `"workers":16`)
}

func TestWhatWasTypedOutlastsTheSessionAndTheConnection(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	applyFile(s, "shop.yaml")
	p := signIn(t, s, "admin")
	p.tolerate(`status of 401|ERR_INTERNET_DISCONNECTED|htmx:sendError`)
	p.open("/varsets/common/edit")

	p.must(p.page.Context().SetOffline(true))
	p.fill("Value of timezone", "Asia/Seoul")
	p.reads("The server cannot be reached")
	p.must(p.page.Context().SetOffline(false))
	// No preview may be outstanding, or the sign-in could open over the field as it is filled.
	p.fill("Value of http_port", "8443")
	p.sees(p.panel("Preview"), "Asia/Seoul", "8443")
	p.must(p.page.Context().ClearCookies())
	p.fill("Value of http_port", "81")
	p.sees(p.role("dialog", "Your session has ended"))
	p.enterCredentials("admin")
	p.must(expect.Locator(p.page.GetByRole("dialog")).ToHaveCount(0))

	p.press("Save")
	p.sees(p.panel("Document"), "timezone: Asia/Seoul", "http_port: 81")
}

func TestADialogOutlastsTheSessionAndAnAnswerThatIsNotTheDashboards(t *testing.T) {
	t.Parallel()
	line := startRelay(t, startServer(t))
	p := newPerson(t, line.URL)
	p.tolerate(`status of (401|429|502)|Status Error Code 502`)
	p.open("/rollouts")
	p.enterCredentials("admin")
	p.reads("No rollouts yet")
	p.press("Freeze or lift")
	p.fill("Reason", "Year-end accounts")

	for _, refusal := range []refusal{{http.StatusTooManyRequests, "application/problem+json"}, {http.StatusBadGateway, "text/html"}} {
		line.refusal.Store(&refusal)
		p.evaluate(`dispatchEvent(new Event("online"))`) // which hides the banner
		p.press("Freeze the fleet")
		p.reads("The server cannot be reached")
		p.must(expect.Locator(p.page.GetByText("not a page")).ToHaveCount(0))
	}
	line.refusal.Store(nil)

	p.must(p.page.Context().ClearCookies())
	p.press("Freeze the fleet")
	p.enterCredentials("admin")
	p.must(expect.Locator(p.role("dialog", "Your session has ended")).ToHaveCount(0))
	p.press("Freeze the fleet")
	p.reads("The fleet is frozen.", "Year-end accounts")
}

func TestActingOnASelection(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	applyFile(s, "shop.yaml")
	p := signIn(t, s, "admin")
	p.follow("Machines")

	p.fill("Search machines", "var:timezone=UTC")
	p.must(p.page.WaitForURL("**/machines?q=var%3Atimezone%3DUTC"))
	p.click(p.role("checkbox", "Select all on this page"))
	p.click(p.role("checkbox", "Select web-1"))
	p.sees(p.role("group", "Selection"), "2 selected")
	p.audit()
	p.press("Hold")
	p.fill("Reason", "Disk swap")
	p.press("Hold")
	p.reads("2 machines now on hold")
	if s.Machine("db-1").Hold == nil || s.Machine("web-2").Hold == nil || s.Machine("web-1").Hold != nil {
		t.Error("the machines on hold are not db-1 and web-2")
	}

	p.follow("Machines")
	p.click(p.role("checkbox", "Select web-1"))
	p.press("Roll out")
	p.sees(p.role("dialog", "Roll out: 1 machine"), "1 added, 1 untouched")
	p.press("Roll out to 1 machine")
	p.reads("Rollout 1 of web", "1 done")
}
