package e2e

import (
	"net/http"
	"testing"

	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/rollout"
)

// saveRelease saves a node set that has no playbook, and so needs no hosts.
func saveRelease(s *servertest.Server, release, nodes string) {
	s.T.Helper()
	s.Apply(documenttest.YAML(document.KindNodeSet, "web", "template: {vars: {release: "+release+"}}, nodes: {"+nodes+"}"))
}

func TestADialogThatHasGoneStaleShowsTheNewDecision(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	saveRelease(s, "one", "web-1: {}, web-2: {}, web-3: {}")
	s.RollOut("web", rollout.Succeeded)
	saveRelease(s, "two", "web-1: {}, web-2: {}")
	p := signIn(t, s, "admin")
	p.open("/nodesets/web")
	p.press("Roll out")
	p.sees(p.front(), "2 reconfigured", `+ "two"`, "This does not remove web-3.")

	saveRelease(s, "three", "web-1: {}, web-2: {}")
	s.Do("PUT /machines/web-2/hold", `{"reason": "new fan"}`).Want(http.StatusNoContent)
	p.tolerate("status of 412")
	p.press("Roll out to 2 machines")
	p.sees(p.front(), "Nothing was started.", "1 reconfigured, 1 skipped", `+ "three"`, "new fan")
	p.audit()
	s.Do("GET /nodesets/web/rollouts/2", "").Want(http.StatusNotFound)

	p.press("Roll out to 1 machine")
	p.sees(p.panel("What it changes"), "1 reconfigured, 1 skipped", `+ "three"`, "new fan", "This does not remove web-3.")
	if states := servertest.States(s.Await("web", 2, rollout.Succeeded)); states != "web-2=skipped web-1=done" {
		t.Errorf("the rollout has %s", states)
	}
	p.reads("Succeeded")
	p.audit()

	p.follow("web")
	p.press("Roll out")
	p.press("Forget web-3")
	p.reads("web-3 is forgotten")
}

func TestTickingEarlierSecretsDecidesAgain(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	for _, value := range []string{"first-not-real", "second-not-real"} {
		s.Apply(documenttest.YAML(document.KindSecret, "db", "values: {password: "+value+"}"),
			documenttest.YAML(document.KindNodeSet, "web", "template: {varsFrom: [{secret: db}]}, nodes: {web-1: {}}"))
		s.RollOut("web", rollout.Succeeded)
	}
	p := signIn(t, s, "admin")
	p.open("/nodesets/web/rollouts/2")
	p.press("Roll back")
	p.sees(p.front(), "would run no machine")
	p.click(p.field("Also go back to the secret values of that time"))
	p.sees(p.front(), "1 reconfigured", "password")
	p.click(within(p.role("dialog", "Roll web back?"), "button", "Roll back"))
	p.reads("Rollback 3 of web", "with the secret values of that time")
}

func TestChoosingWhereToRollBackTo(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	for _, release := range []string{"zero", "one", "two"} {
		saveRelease(s, release, "web-1: {}")
		s.RollOut("web", rollout.Succeeded)
	}
	p := signIn(t, s, "admin")
	p.open("/nodesets/web")
	p.press("Roll back")
	p.sees(p.front(), `− "two"`, `+ "one"`)
	p.choose("Go back to", "Rollout 1, just now by admin")
	p.sees(p.front(), `+ "zero"`)
	p.audit()
	p.click(within(p.role("dialog", "Roll web back?"), "button", "Roll back"))
	p.sees(p.panel("What it changes"), `− "two"`, `+ "zero"`)
	if back := s.Await("web", 4, rollout.Succeeded); back.Rollback.ToVersion != 1 {
		t.Errorf("it went back to %d", back.Rollback.ToVersion)
	}

	p.press("Roll back")
	p.sees(p.front().GetByRole("alert"))
	p.must(expect.Locator(within(p.front(), "button", "Roll back")).ToHaveCount(0))
	p.audit()
}
