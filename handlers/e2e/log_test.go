package e2e

import (
	"os"
	"strings"
	"testing"

	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
)

// gated waits before each task but the first, until the test writes a file.
var gated = documenttest.YAML(document.KindPlaybook, "site", `inline: "[{hosts: all, gather_facts: false, tasks: [
  {name: First, raw: 'echo the needle'},
  {name: Second, raw: 'until test -e second; do sleep 0.1; done; echo hay'},
  {name: Third, raw: 'until test -e third; do sleep 0.1; done'}]}]"`)

func TestALogFollowsLiveAndResumes(t *testing.T) {
	t.Parallel()
	s, hosts := startServer(t), sshtest.Start(t, "web-1")
	s.Apply(hosts.SecretYAML(), gated, webSet(hosts, ""))
	line := startRelay(t, s)
	p := newPerson(t, line.URL)
	p.tolerate(`net::ERR_|htmx:(sseError|sendError)|Event`)
	s.Begin("web")
	p.open("/nodesets/web/rollouts/1")
	p.enterCredentials("admin")

	p.click(p.panel("Log").GetByText("First"))
	p.sees(p.panel("Log"), "web-1 changed the needle")
	p.audit()

	line.cut.Store(true)
	line.CloseClientConnections()
	p.reads("The server cannot be reached")
	hosts.Write("web-1", "second", "")
	servertest.Eventually(t, "the second task", func() bool { return strings.Contains(s.Do("GET /nodesets/web/rollouts/1/log", "").Body, "[Second]") })
	line.cut.Store(false)
	p.sees(p.panel("Log"), "Second", "the needle") // which is still unfolded
	p.must(expect.Locator(p.page.GetByText("The server cannot be reached")).ToBeHidden())
	hosts.Write("web-1", "third", "")
	p.reads("Succeeded", "Third")

	p.fill("Search the log", "NEEDLE")
	p.keys("Enter")
	p.must(expect.Locator(p.panel("Log").GetByRole("mark")).ToHaveText("needle"))
	p.must(expect.Locator(p.panel("Log")).Not().ToContainText("Second"))

	download, err := p.page.ExpectDownload(func() error { return p.role("link", "Download the log").Click() })
	p.must(err)
	path, err := download.Path()
	p.must(err)
	if text, err := os.ReadFile(path); err != nil || !strings.Contains(string(text), "web-1 changed [Second] hay") {
		t.Errorf("downloaded %s: %v\n%s", download.SuggestedFilename(), err, text)
	}
}
