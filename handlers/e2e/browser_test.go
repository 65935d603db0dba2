package e2e

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/playwright-community/playwright-go"

	"rollcall/cmd/rollcall/server"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/driver/ansible"
)

const (
	password = "not-a-real-password"
	// patience is in milliseconds, and long, because a test must pass on a busy machine.
	patience = 120_000
	phone    = 390
)

var (
	chromium playwright.Browser
	expect   = playwright.NewPlaywrightAssertions(patience)
)

func TestMain(m *testing.M) {
	ansible.Supervise()
	driver, err := playwright.Run()
	if err != nil {
		log.Fatalf("start Playwright (make test installs it): %v", err)
	}
	path, err := exec.LookPath("chromium-headless-shell")
	if err != nil {
		path, err = exec.LookPath("chromium")
	}
	if err == nil {
		chromium, err = driver.Chromium.Launch(playwright.BrowserTypeLaunchOptions{ExecutablePath: &path, Args: []string{
			"--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		}})
	}
	code := 1
	if err != nil {
		log.Printf("start Chromium (make test installs it): %v", err)
	} else {
		code = m.Run()
	}
	if err := driver.Stop(); err != nil {
		log.Printf("stop Playwright: %v", err)
	}
	os.Exit(code)
}

// startServer starts a server that has the user admin.
func startServer(t *testing.T, options ...func(*server.Config)) *servertest.Server {
	t.Helper()
	return servertest.Start(t, append(options, func(config *server.Config) { config.AdminPassword = password })...)
}

// person is someone at a browser of their own, who finds controls by role and label.
// Their test fails if the console shows anything, or a page asks another host for anything.
type person struct {
	t    *testing.T
	page playwright.Page
	base string
	// audited are the paths of the pages that have been audited.
	audited []string

	mu         sync.Mutex
	complaints []string
	tolerated  *regexp.Regexp
}

func newPerson(t *testing.T, baseURL string) *person {
	t.Helper()
	p := &person{t: t, base: baseURL}
	var err error
	p.page, err = chromium.NewPage(playwright.BrowserNewPageOptions{
		BaseURL: &baseURL, Viewport: &playwright.Size{Width: 1440, Height: 900}, ReducedMotion: playwright.ReducedMotionReduce,
		IgnoreHttpsErrors: new(true), // a test server's certificate is its own
	})
	p.must(err)
	p.page.SetDefaultTimeout(patience)
	p.page.OnConsole(func(message playwright.ConsoleMessage) { p.complain("the console says: " + message.Text()) })
	p.page.OnPageError(func(err error) { p.complain("a script failed: " + err.Error()) })
	p.page.OnRequest(func(request playwright.Request) {
		if !strings.HasPrefix(request.URL(), baseURL+"/") {
			p.complain("a page asked for " + request.URL())
		}
	})
	t.Cleanup(p.leave)
	return p
}

// signIn returns someone who is signed in, at the overview.
func signIn(t *testing.T, s *servertest.Server, name string) *person {
	t.Helper()
	p := newPerson(t, s.BaseURL)
	p.open("/")
	p.enterCredentials(name)
	p.sees(p.role("button", "Signed in as "+name))
	return p
}

func (p *person) enterCredentials(name string) {
	p.t.Helper()
	p.fill("User name", name)
	p.fill("Password", password)
	p.press("Sign in")
}

// superseded is what htmx logs when it drops a preview for a newer one. A request that fails logs its own event too.
var superseded = regexp.MustCompile(`^the console says: htmx:(sendAbort|afterRequest)\b`)

func (p *person) complain(complaint string) {
	if superseded.MatchString(complaint) {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.tolerated == nil || !p.tolerated.MatchString(complaint) {
		p.complaints = append(p.complaints, complaint)
	}
}

// tolerate is for a test that has a request refused or cut off, which Chromium itself reports.
func (p *person) tolerate(pattern string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tolerated = regexp.MustCompile(pattern)
}

func (p *person) leave() {
	if p.t.Failed() {
		outline, _ := p.page.Locator("main").AriaSnapshot(playwright.LocatorAriaSnapshotOptions{Timeout: new(5000.0)})
		p.t.Logf("%s shows:\n%.3000s", p.page.URL(), outline)
	}
	p.mu.Lock()
	for _, complaint := range p.complaints {
		p.t.Error(complaint)
	}
	p.mu.Unlock()
	// Closing only the page can hang while it navigates.
	if err := p.page.Context().Close(); err != nil {
		p.t.Error(err)
	}
}

func (p *person) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *person) open(path string) {
	p.t.Helper()
	_, err := p.page.Goto(path)
	p.must(err)
}

func (p *person) resize(width int) {
	p.t.Helper()
	p.must(p.page.SetViewportSize(width, 844))
}

// role finds what has a role and exactly this name.
func (p *person) role(role playwright.AriaRole, name string) playwright.Locator {
	return within(p.page.Locator("body"), role, name)
}

func within(scope playwright.Locator, role playwright.AriaRole, name string) playwright.Locator {
	return scope.GetByRole(role, playwright.LocatorGetByRoleOptions{Name: name, Exact: new(true)})
}

// panel finds a titled part of the page.
func (p *person) panel(title string) playwright.Locator { return p.role("region", title) }

// row finds the row of a table that has a text.
func (p *person) row(text string) playwright.Locator {
	return p.page.GetByRole("row").Filter(playwright.LocatorFilterOptions{HasText: text})
}

// front is the dialog that is open, or else the page.
func (p *person) front() playwright.Locator {
	return p.page.Locator("dialog:modal, body:not(:has(dialog:modal))")
}

// field finds the last control with a label, which in a table is the newest row's.
func (p *person) field(label string) playwright.Locator {
	return p.front().GetByLabel(label, playwright.LocatorGetByLabelOptions{Exact: new(true)}).
		And(p.page.Locator(":is(input, textarea, select, [contenteditable]):visible")).Last()
}

func (p *person) fill(label, text string) {
	p.t.Helper()
	p.must(p.field(label).Fill(text))
}

func (p *person) choose(label, option string) {
	p.t.Helper()
	_, err := p.field(label).SelectOption(playwright.SelectOptionValues{Labels: &[]string{option}})
	p.must(err)
}

func (p *person) click(what playwright.Locator) {
	p.t.Helper()
	p.must(what.Click())
}

// press clicks a button, in the dialog if one is open.
func (p *person) press(button string) {
	p.t.Helper()
	p.click(within(p.front(), "button", button))
}

// pressAndReload is for a button of a live page, which may show the outcome before it is loaded again.
func (p *person) pressAndReload(button string) {
	p.t.Helper()
	_, err := p.page.ExpectEvent("load", func() error { return within(p.front(), "button", button).Click() })
	p.must(err)
}

// follow clicks the first link of a name, and waits for its page.
func (p *person) follow(link string) {
	p.t.Helper()
	p.click(p.role("link", link).First())
	p.must(p.page.WaitForLoadState())
}

// sees waits until something is visible, and has each of the texts.
func (p *person) sees(what playwright.Locator, texts ...string) {
	p.t.Helper()
	p.must(expect.Locator(what).ToBeVisible())
	for _, text := range texts {
		p.must(expect.Locator(what).ToContainText(text, playwright.LocatorAssertionsToContainTextOptions{UseInnerText: new(true)}))
	}
}

// reads waits until the page has each of the texts, and its scripts.
func (p *person) reads(texts ...string) {
	p.t.Helper()
	p.sees(p.page.Locator("body"), texts...)
	p.must(p.page.WaitForLoadState())
}

func (p *person) keys(keys ...string) {
	p.t.Helper()
	for _, key := range keys {
		p.must(p.page.Keyboard().Press(key))
	}
}

// tabTo presses Tab until something has the focus, which must then show.
func (p *person) tabTo(what playwright.Locator) {
	p.t.Helper()
	p.sees(what)
	const mostStops = 100
	for range mostStops {
		focused, err := what.Evaluate(`element => element.matches(":focus-visible")`, nil)
		if p.must(err); focused == true {
			return
		}
		p.keys("Tab")
	}
	p.t.Fatalf("%d presses of Tab did not reach %v", mostStops, what)
}

func (p *person) evaluate(script string) string {
	p.t.Helper()
	result, err := p.page.Evaluate(script)
	p.must(err)
	return fmt.Sprint(result)
}
