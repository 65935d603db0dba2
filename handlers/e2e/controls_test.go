package e2e

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/playwright-community/playwright-go"

	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/rollout"
)

func TestPausingResumingAndCancelling(t *testing.T) {
	t.Parallel()
	s, hosts := startServer(t), sshtest.Start(t, "web-1", "web-2", "web-3")
	s.Apply(hosts.SecretYAML(), webSet(hosts, "  rollout: {batchSize: 1}\n"), documenttest.YAML(document.KindPlaybook, "site",
		`inline: "[{hosts: all, gather_facts: false, tasks: [{raw: 'echo yes >> started; until test -e finish; do sleep 0.1; done'}]}]"`))
	awaitStart := func(host string) {
		servertest.Eventually(t, "Ansible on "+host, func() bool { return hosts.Read(host, "started") != "" })
	}
	s.Begin("web")
	p := signIn(t, s, "admin")
	p.open("/nodesets/web/rollouts/1")
	awaitStart("web-1")

	p.press("Pause")
	p.sees(p.role("dialog", "Pause this rollout?"), "1 running machine will finish", "2 pending machines will not start")
	p.pressAndReload("Pause rollout")
	hosts.Write("web-1", "finish", "")
	p.sees(p.panel("Progress"), "Paused by admin", "1 done", "2 pending")
	if hosts.Read("web-2", "started") != "" {
		t.Error("web-2 started during the pause")
	}

	p.press("Resume")
	p.sees(p.role("dialog", "Resume this rollout?"), "2 pending machines will run", "1 finished machine will not run again")
	p.pressAndReload("Resume rollout")
	awaitStart("web-2")
	p.sees(p.panel("Progress"), "1 running")

	p.press("Cancel")
	p.sees(p.role("dialog", "Cancel this rollout?"), "1 running machine will be stopped", "1 pending machine will not start", "1 finished machine will keep")
	p.audit()
	p.pressAndReload("Cancel rollout")
	p.sees(p.panel("Progress"), "Cancelled by admin")
	s.Await("web", 1, rollout.Cancelled)
	if !s.Machine("web-1").UpToDate || s.Machine("web-2").UpToDate {
		t.Error("web-1 is not the only machine that is up to date")
	}
	if first, last := hosts.Read("web-1", "started"), hosts.Read("web-3", "started"); first != "yes\n" || last != "" {
		t.Errorf("web-1 has %q and web-3 %q, want one start and none", first, last)
	}
}

func TestADryRunFindsDriftAndOneButtonCorrectsIt(t *testing.T) {
	t.Parallel()
	s, hosts := startServer(t), sshtest.Start(t, "web-1", "web-2")
	s.Apply(hosts.SecretYAML(), webSet(hosts, ""), documenttest.YAML(document.KindPlaybook, "site",
		`inline: "[{hosts: all, gather_facts: false, tasks: [{name: Greet, lineinfile: {path: '{{ host_dir }}/motd', regexp: ., line: 'welcome to {{ http_port }}'}}]}]"`))
	hosts.Write("web-1", "motd", "welcome to 8080\n")
	hosts.Write("web-2", "motd", "go away\n")
	s.Do("POST /nodesets/web/baseline", "").Want(http.StatusOK)
	p := signIn(t, s, "admin")
	p.open("/nodesets/web")

	p.press("Dry run")
	p.sees(p.role("dialog", "Make a dry run of web?"), "Run on 2", "web-1, web-2")
	p.audit()
	p.press("Check 2 machines")
	p.reads("Dry run 1 of web", "Succeeded")
	p.sees(p.role("link", "web-2 Drifted"))
	p.sees(p.role("link", "web-1 Done"))
	p.click(p.panel("Log").GetByText("Greet"))
	p.sees(p.panel("Log"), "-go away", "+welcome")
	if got := hosts.Read("web-2", "motd"); got != "go away\n" {
		t.Errorf("the dry run left %q", got)
	}

	p.follow("web")
	p.sees(p.row("web-2"), "Drifted")
	// An edit that nobody has rolled out is no part of the correction.
	s.Apply(strings.Replace(webSet(hosts, ""), "8080", "9090", 1))
	p.press("Correct drift")
	p.sees(p.role("dialog", "Correct the drift of web?"), "1 reconfigured, 1 untouched", "web-2")
	p.must(expect.Locator(p.front()).Not().ToContainText("9090"))
	p.audit()
	p.press("Bring back 1 machine")
	p.reads("Rollout 2 of web", "Succeeded")
	if states, motd := servertest.States(s.Await("web", 2, rollout.Succeeded)), hosts.Read("web-2", "motd"); states != "web-2=done" || motd != "welcome to 8080\n" {
		t.Errorf("the rollout has %s, and web-2 has %q", states, motd)
	}
}

func TestTheFocusStaysWithARowThatARefreshMoves(t *testing.T) {
	t.Parallel()
	s, set := startServer(t), func(name string) string {
		return documenttest.YAML(document.KindNodeSet, name, "nodes: {"+name+"-1: {}}")
	}
	s.Apply(set("web10"))
	p := signIn(t, s, "admin")
	link := func(name string) playwright.Locator { return within(p.panel("Fleet map"), "link", name) }
	p.tabTo(link("web10"))
	s.Apply(set("web2"))
	p.sees(link("web2"))
	p.must(expect.Locator(link("web10")).ToBeFocused())
	p.keys("Enter")
	p.sees(p.role("heading", "web10"))
}

func TestALivePageFollowsTheRolloutAndTheSession(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.Apply(documenttest.YAML(document.KindNodeSet, "web", "nodes: {web-1: {}}, rollout: {approval: required}"))
	s.Begin("web")
	p := signIn(t, s, "admin")
	p.open("/nodesets/web/rollouts/1")
	p.tabTo(p.role("button", "Pause"))

	// Someone else pauses first. The key that was meant to pause must not resume.
	s.Do("POST /nodesets/web/rollouts/1/pause", "").Want(http.StatusOK)
	p.sees(p.role("button", "Resume"))
	p.must(expect.Locator(p.role("button", "Resume")).Not().ToBeFocused())
	p.must(expect.Locator(p.role("button", "Pause")).ToHaveCount(0))

	// The page turns its Resume button into Retry, which must then do nothing of what Resume did.
	s.Do("POST /nodesets/web/rollouts/1/cancel", "").Want(http.StatusOK)
	p.press("Retry")
	_, err := p.page.ExpectResponse(regexp.MustCompile("/events"), func() error { return p.role("button", "Retry 1 machine").Click() })
	p.must(err)

	p.tolerate(`status of 401|MIME type|htmx:sseError|Event`)
	p.evaluate(`fetch("/sign-out", {method: "POST"}).then(answer => answer.status)`)
	p.sees(p.role("dialog", "Your session has ended"))
}
