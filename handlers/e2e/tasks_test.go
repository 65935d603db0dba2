package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/playwright-community/playwright-go"

	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document"
	"rollcall/domain/rollout"
)

// The tests here are what an operator must be able to do without the manual, and without writing YAML.

func (p *person) upload(to playwright.Locator, name, content string) {
	p.t.Helper()
	p.must(to.SetInputFiles([]playwright.InputFile{{Name: name, MimeType: "text/plain", Buffer: []byte(content)}}))
}

func addUser(s *servertest.Server, name, role string) {
	s.T.Helper()
	s.Do("POST /users", fmt.Sprintf(`{"name": %q, "password": %q, "role": %q}`, name, password, role)).Want(http.StatusCreated)
}

func applyFile(s *servertest.Server, name string) {
	s.T.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		s.T.Fatal(err)
	}
	s.Apply(string(text))
}

func TestFromAnEmptyServerToARollout(t *testing.T) {
	t.Parallel()
	s, hosts := startServer(t), sshtest.Start(t, "app-1", "app-2", "app-3")
	p := signIn(t, s, "admin")
	p.audit()

	p.follow("Add an SSH key")
	p.fill("Content of privateKey", hosts.PrivateKey)
	p.press("Save")
	p.reads("privateKey: \"" + document.Mask)

	p.open("/")
	p.follow("Add a playbook")
	p.upload(p.field("Or take it from a file:"), "site.yml", "- hosts: all\n  gather_facts: false\n  tasks:\n    - raw: echo {{ inventory_hostname }} > greeting\n")
	p.sees(p.role("textbox", "Playbook text"), "greeting")
	p.press("Save")
	p.reads("Nothing uses it")

	p.open("/")
	p.follow("Add hosts")
	p.fill("Name", "app")
	p.click(p.page.GetByText("Paste many hosts at once"))
	var pasted strings.Builder
	for _, name := range []string{"app-1", "app-2", "app-3"} {
		fmt.Fprintf(&pasted, "%s\t127.0.0.1\t%d\n", name, hosts.Host(name).Port)
	}
	p.fill("Pasted hosts", pasted.String())
	p.press("Add them to the table")
	p.must(expect.Locator(p.field("Address of app-3")).ToHaveValue("127.0.0.1"))
	p.press("Add playbook")
	p.fill("Name of new playbook", "site")
	p.fill("SSH key", "ssh-key")
	p.sees(p.panel("Preview"), "3 added")
	p.press("Save")

	p.press("Test connection")
	p.press("Test 3 machines")
	p.reads("Connection test 1 of app", "3 done", "Succeeded")
	p.follow("app")
	p.sees(p.row("app-3"), "Out of date", "Reachable", "Never run")
	p.press("Roll out")
	p.press("Roll out to 3 machines")
	p.reads("Rollout 2 of app", "3 done")
	if got := hosts.Read("app-3", "greeting"); got != "app-3\n" {
		t.Errorf("app-3 has the greeting %q", got)
	}
}

func TestDroppingAnInventory(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	p := signIn(t, s, "admin")
	p.follow("Import")
	files := p.page.GetByLabel("Drop files here")

	p.upload(files, "hosts.yml", "all:\n  hosts: [web-1\n")
	p.sees(p.panel("Preview"), "hosts.yml · line", "not valid YAML")
	p.upload(files, "hosts.yml", "web:\r\n  hosts:\r\n    web-[1:3]:\r\n  vars:\r\n    release: 1.10\r\n")
	p.sees(p.panel("Preview"), "3 added", "warning", "hosts.yml · line 5", "Ansible reads 1.10 as the number 1.1; put it in quotes")
	p.audit()
	s.Do("GET /machines/web-1", "").Want(http.StatusNotFound)

	p.press("Confirm import")
	p.reads("Imported")
	p.sees(p.role("table", "Machines"), "web-1", "web-3")
}

func TestWhyAVariableHasItsValueByKeyboard(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	applyFile(s, "shop.yaml")
	p := signIn(t, s, "admin")
	p.reads()

	p.keys("/")
	p.must(p.page.Keyboard().Type("192.0.2.77"))
	p.sees(p.role("search", "Everything"), "web-2")
	p.audit()
	p.keys("ArrowDown", "Enter")
	p.sees(p.row("http_port"), "9090", "node set web (this machine's vars)", "overrides 8080 from node set web (template)", "overrides 80 from variable set common")
	p.sees(p.row("db_password"), document.Mask, "secret database")

	p.tabTo(within(p.row("timezone"), "link", "variable set common"))
	p.keys("Enter")
	p.must(expect.Locator(p.field("Value of timezone")).ToBeFocused())
}

func TestASharedVariableShowsAllThatItTouches(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	applyFile(s, "shop.yaml")
	p := signIn(t, s, "admin")
	p.follow("Variable sets")
	p.follow("common")
	p.sees(p.panel("Used by"), "web", "db", "staging")
	p.follow("Edit")

	p.fill("Value of timezone", "Europe/Berlin")
	p.sees(p.panel("Preview"), "4 reconfigured, 1 untouched", "In 3 node sets. Saving starts no rollout.")
	p.sees(p.role("group", "NodeSet web"), "web-1, web-2", `− "UTC"`, `+ "Europe/Berlin"`)
	p.sees(p.role("group", "NodeSet db"), "Reconfigure 1 db-1")
	p.sees(p.role("group", "NodeSet web in staging"), "web-1")
	p.audit()
	s.Do("GET /machines/db-1/vars", "").Want(http.StatusOK, `"UTC"`)

	p.press("Save")
	p.sees(p.panel("Document"), "timezone: Europe/Berlin # where the logs are read")
	s.Do("GET /machines/db-1/vars", "").Want(http.StatusOK, `"Europe/Berlin"`)
}

func TestRetryingWhatFailedByKeyboard(t *testing.T) {
	t.Parallel()
	s, hosts := startServer(t), sshtest.Start(t, "web-1", "web-2")
	hosts.Write("web-2", "full", "")
	s.Apply(hosts.SecretYAML(), site, webSet(hosts, ""))
	s.RollOut("web", rollout.Failed)
	p := signIn(t, s, "admin")

	p.tabTo(p.role("link", "Rollout 1 of web failed"))
	p.keys("Enter")
	p.sees(p.panel("Failures"), "web-2", "Check the disk", "No space left on device")
	p.must(expect.Locator(p.panel("Failures")).ToBeInViewport(playwright.LocatorAssertionsToBeInViewportOptions{Ratio: new(1.0)}))
	p.audit()

	p.must(os.Remove(filepath.Join(hosts.Host("web-2").Folder, "full")))
	p.tabTo(p.role("button", "Retry"))
	p.keys("Enter")
	p.tabTo(p.role("button", "Retry 1 machine"))
	p.keys("Enter")
	p.reads("2 done", "Succeeded")
	if first, second := hosts.Read("web-1", "runs"), hosts.Read("web-2", "runs"); first != "run\n" || second != "run\n" {
		t.Errorf("the hosts ran %q and %q, want one run each", first, second)
	}
}

func TestApprovingOnAPhone(t *testing.T) {
	t.Parallel()
	s, hosts := startServer(t), sshtest.Start(t, "web-1")
	s.Apply(hosts.SecretYAML(), site, webSet(hosts, ""))
	s.RollOut("web", rollout.Succeeded)
	s.Apply(strings.Replace(webSet(hosts, "  rollout: {approval: required}\n"), "8080", "9090", 1))
	waiting := s.Begin("web")
	addUser(s, "reviewer", "approver")
	p := signIn(t, s, "reviewer")
	p.resize(phone)

	p.follow(fmt.Sprintf("Rollout %d of web is waiting", waiting.Version))
	p.sees(p.panel("What it changes"), "1 reconfigured", "vars.http_port", "− 8080", "+ 9090")
	p.must(expect.Locator(p.role("button", "Cancel")).ToHaveCount(0))
	p.audit()
	p.press("Approve")
	p.sees(p.role("dialog", "Approve this rollout?"), "1 machine of web")
	p.press("Approve rollout")
	p.reads("approved by reviewer", "1 done")
	if got := hosts.Read("web-1", "port"); got != "9090\n" {
		t.Errorf("the port is %q, want 9090", got)
	}

	p.press("Menu")
	p.follow("Machines")
	p.sees(p.row("web-1"), "Up to date")
}

func TestRestoringWhatWasChangedYesterday(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	today := time.Now().UTC().Truncate(24 * time.Hour).Add(time.Minute)
	s.SetClock(today.AddDate(0, 0, -7))
	applyFile(s, "shop.yaml")
	addUser(s, "night-shift", "operator")
	colleague := signIn(t, s, "night-shift")
	s.SetClock(today.AddDate(0, 0, -1))
	colleague.open("/varsets/common/edit")
	colleague.fill("Value of timezone", "Mars/Olympus")
	colleague.press("Save")
	colleague.reads("Saved.")
	s.SetClock(time.Now())

	p := signIn(t, s, "admin")
	p.follow("Changes")
	p.fill("Day (UTC)", today.AddDate(0, 0, -1).Format(time.DateOnly))
	p.press("Filter")
	p.must(expect.Locator(p.page.GetByRole("row")).ToHaveCount(2))
	p.sees(p.row("common"), "night-shift")
	p.follow("Version 2 of common")
	p.choose("Compared with", "version 1")
	p.press("Compare")
	p.must(p.page.WaitForURL("**/versions/2?against=1"))
	p.sees(p.panel("Version 2"), "− timezone: UTC", "+ timezone: Mars/Olympus")
	p.audit()

	p.press("Restore version 1")
	p.sees(p.role("dialog", "Restore version 1?"), "4 reconfigured")
	p.press("Restore")
	p.reads("Restored version 1", "version 3")
	s.Do("GET /machines/db-1/vars", "").Want(http.StatusOK, `"UTC"`)
}
