package e2e

import (
	"net/http"
	"testing"
	"time"

	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/rollout"
)

func TestDisablingAUserWhoIsSignedIn(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	web := func(more string) string {
		return documenttest.YAML(document.KindNodeSet, "web, environment: staging", "nodes: {a: {}}"+more)
	}
	s.Apply(web(""))
	admin := signIn(t, s, "admin")
	admin.open("/users")
	admin.press("Add user")
	admin.fill("User name", "leaver")
	admin.fill("Password", password)
	admin.fill("The same again", password)
	admin.press("Add grant")
	admin.choose("Role of the grant", "operator")
	admin.choose("Where it holds", "web in staging")
	admin.audit()
	admin.press("Create user")
	admin.sees(admin.panel("What they can do"), "run jobs, on the node set web in staging.")
	admin.must(expect.Locator(admin.panel("What they can do").GetByRole("listitem")).ToHaveCount(1))

	leaver := signIn(t, s, "leaver")
	leaver.tolerate(`status of 401`)
	leaver.sees(leaver.panel("Needs you"), "1 machine of web out of date")
	leaver.open("/account")
	leaver.fill("Token name", "laptop")
	leaver.press("Create token")
	secret, err := leaver.page.Locator("#new-token").InnerText()
	leaver.must(err)
	token := s.As(secret)
	token.Apply(web(`, schedules: [{cron: "0 0 29 2 *", probe: true}]`))
	leaver.open("/")

	admin.open("/users/leaver")
	admin.audit()
	admin.press("Disable")
	admin.sees(admin.front(), "web in staging", "0 0 29 2 *")
	admin.choose("These run in their name", "Hand them to admin")
	admin.audit()
	admin.press("Disable user")
	admin.sees(admin.row("leaver"), "Disabled")

	leaver.sees(leaver.role("dialog", "Your session has ended"))
	leaver.enterCredentials("leaver")
	leaver.sees(leaver.front(), "leaver is disabled")
	token.Do("GET /machines", "").Want(http.StatusUnauthorized)
	s.Do("GET /nodesets/web/schedules?environment=staging", "").Want(http.StatusOK, `"author":"admin"`)
}

func TestAFreezeOfOneEnvironmentEndsInTheReadersZone(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.Apply(documenttest.YAML(document.KindNodeSet, "web, environment: staging", ""))
	p := signIn(t, s, "admin")
	browser, err := p.page.Context().NewCDPSession(p.page)
	p.must(err)
	_, err = browser.Send("Emulation.setTimezoneOverride", map[string]any{"timezoneId": "Asia/Tokyo"})
	p.must(err)
	p.open("/rollouts?environment=staging")
	p.press("Freeze or lift")
	p.sees(p.front(), "Asia/Tokyo")
	p.must(p.field("staging").Check())
	p.fill("Reason", "Year-end accounts")
	p.fill("Until", "2099-01-31T08:00")
	p.audit()
	p.press("Freeze")
	p.reads("The environment staging is frozen.", "8:00:00")

	freeze := servertest.Get[struct{ Freeze rollout.Freeze }](s.Client, "/freeze").Freeze
	if want := time.Date(2099, time.January, 30, 23, 0, 0, 0, time.UTC); !freeze.Until.Equal(want) || freeze.Covers("default") {
		t.Errorf("got %+v, want only staging until %v", freeze, want)
	}
}
