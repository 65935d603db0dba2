package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/playwright-community/playwright-go"

	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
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

func TestAClashMustBeDecided(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	set := func(template, web1, web2 string) string {
		return documenttest.YAML(document.KindNodeSet, "web", "template: {"+template+"}, nodes: {web-1: {"+web1+"}, web-2: {"+web2+"}}")
	}
	secret := func(values string) string {
		return documenttest.YAML(document.KindSecret, "db", "values: {"+values+"}")
	}
	s.Apply(set("", "address: 192.0.2.1", "address: 192.0.2.2"), secret("user: old-user, password: old-password, token: old-token"))
	p := signIn(t, s, "admin")
	side := func(field, label string) playwright.Locator {
		return p.role("group", field).GetByRole("radio", playwright.LocatorGetByRoleOptions{Name: label})
	}

	p.open("/nodesets/web/edit")
	s.Apply(set("ssh: {port: 2222}", "address: 192.0.2.11, vars: {role: front}", "address: 192.0.2.12"))
	p.fill("SSH user", "deploy")
	p.fill("Address of web-1", "192.0.2.21")
	p.press("Remove web-2")
	p.sees(p.role("group", "spec.nodes.web-1.address"), "192.0.2.21", "192.0.2.11")
	p.sees(p.role("group", "spec.nodes.web-2"), "Removed", "192.0.2.12")
	p.click(side("spec.nodes.web-1.address", "Keep yours"))
	p.press("Combine both changes")
	p.sees(p.role("group", "spec.nodes.web-2"), "Choose one of these first")
	p.audit()
	s.Apply(set("ssh: {port: 2200}", "address: 192.0.2.11, vars: {role: front}", "address: 192.0.2.12"))
	p.must(expect.Locator(side("spec.nodes.web-2", "Keep yours")).ToBeFocused())
	p.keys("ArrowDown", "Tab", "Enter")
	p.sees(p.panel("Preview"), "saved version 3 while you were editing", "No change of yours clashes")
	p.press("Combine both changes")
	p.must(expect.Locator(p.field("SSH port")).ToHaveValue("2200"))
	p.press("Save")
	p.reads("version 4")
	s.Do("GET /nodesets/web", "").Want(http.StatusOK, `"user":"deploy","port":2200`, `"address":"192.0.2.21","vars":{"role":"front"}`, "192.0.2.12")

	p.open("/secrets/db/edit")
	s.Apply(secret("user: their-user, password: their-password, token: old-token"))
	p.click(p.field("Content of password"))
	p.must(p.page.Keyboard().Type("newpass"))
	p.sees(p.role("group", "spec.values.password"), "as you typed it", "new in version 2")
	if shown := p.evaluate(`document.querySelector("#preview").innerHTML`); strings.Contains(shown, "newpass") || strings.Contains(shown, "their-") {
		t.Errorf("the clash shows a value:\n%s", shown)
	}
	p.audit()
	p.click(side("spec.values.password", "Keep yours"))
	p.press("Combine both changes")
	p.must(expect.Locator(p.role("button", "Combine both changes")).ToHaveCount(0))
	p.press("Save")
	p.reads("version 3")
	s.Do("GET /secrets/db?reveal=true", "").Want(http.StatusOK, `"user":"their-user","password":"newpass","token":"old-token"`)
}

func TestFormsTakeWhatPeopleType(t *testing.T) {
	t.Parallel()
	const name, address = "checkout-frontend-01.eu-west.example.test", "2001:db8:1234:5678:9abc:def0:1234:5678"
	s := startServer(t)
	s.Apply(
		documenttest.YAML(document.KindNetwork, "lan", "subnets: [{name: main, cidr: 192.0.2.0/24, ranges: [{start: 192.0.2.10, end: 192.0.2.19}]}]"),
		documenttest.YAML(document.KindImageStream, "app", "tags: {stable: {ref: 'registry.example.test/shop/app:1'}}"),
		documenttest.YAML(document.KindNodeSet, "db", "nodes: {db-1: {networks: [{name: lan}], address: 192.0.2.10}}"),
		documenttest.YAML(document.KindNodeSet, "web", "nodes: {web-1: {}, "+name+": {address: '"+address+"', labels: {rack: a-12, owner: payments}}}"),
	)
	p := signIn(t, s, "admin")
	p.resize(1280)
	p.tolerate("status of 422")

	p.open("/nodesets/web/edit")
	for _, variable := range [][2]string{{"dns=1.1.1.1,8.8.8.8", ""}, {"motd", "hello, world"}, {"x", "{{ y }}/path"}} {
		p.press("Add variable to web-1")
		p.fill("Name of new variable of web-1", variable[0])
		p.fill("Value of new variable of web-1", variable[1])
	}
	for typed, warning := range map[string]string{"999.1.1.1": "not an IP address", "root@host": "put the user in ssh.user", "192.0.2.10": "also the address of db-1"} {
		p.fill("Address of web-1", typed)
		p.sees(p.panel("Preview"), warning)
	}
	if cut := p.evaluate(`[...document.querySelectorAll(".rows :is(input, textarea)")].filter(c => c.scrollWidth > c.clientWidth + 1).map(c => c.value).join()`); cut != "" {
		t.Errorf("cells cut off %s", cut)
	}
	p.audit()
	p.press("Save")
	p.reads("version 2")
	s.Do("GET /nodesets/web", "").Want(http.StatusOK, `"vars":{"dns":"1.1.1.1,8.8.8.8","motd":"hello, world","x":"{{ y }}/path"}`)

	p.open("/networks/lan/edit")
	p.fill("Gateway of subnet 1", "192.0.2.10")
	p.sees(p.panel("Preview"), "db-1 gives up 192.0.2.10, and gets 192.0.2.11")
	p.audit()
	p.press("Save")
	p.reads("version 2")

	p.open("/imagestreams/app")
	p.fill("Tag", "stabel")
	p.fill("Image or VM template", "not an image !!")
	p.press("Plan the move")
	p.sees(p.role("dialog", "That did not work"), "neither an image nor")
	p.press("Close")
	p.fill("Image or VM template", "registry.example.test/shop/app:2")
	p.press("Plan the move")
	p.sees(p.role("dialog", "Move app:stabel?"), "makes a new tag", `did you mean "stable"?`)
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
