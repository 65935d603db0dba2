package document

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"rollcall/domain/calendar"
	"rollcall/domain/fault"
	"rollcall/domain/source"
)

// DefaultCheckTimeout is how long a machine has to pass a check that gives no timeout.
const DefaultCheckTimeout = time.Minute

// Guards are the parts of a Policy that make a rollout safe to leave alone.
type Guards struct {
	// Canary is how many machines go first, in a batch of their own.
	Canary Amount `json:"canary,omitzero"`
	// Checks must pass on every machine of a batch before the next starts.
	Checks []Check `json:"checks,omitempty"`
	// Soak is how long a batch must stay healthy before the next starts.
	Soak Duration `json:"soak,omitzero"`
	// OnFailure is stop, which is the default, or rollback.
	OnFailure string `json:"onFailure,omitempty"`
	// Rehearse is none, which is the default, or required.
	Rehearse string `json:"rehearse,omitempty"`
	// OnSurprise is pause, which is the default, or continue.
	OnSurprise string `json:"onSurprise,omitempty"`
	// Approval is none, which is the default, required or ifChanges.
	Approval string           `json:"approval,omitempty"`
	Windows  calendar.Windows `json:"windows,omitempty"`
	// After names the node sets whose rollouts go first.
	After []string `json:"after,omitempty"`
}

// RollsBack reports whether a failed rollout is followed by one of the last good revision.
func (g *Guards) RollsBack() bool { return strings.EqualFold(g.OnFailure, "rollback") }

// NeedsApproval reports whether a rollout waits for a second person, unless WaivesApproval lets it off.
func (g *Guards) NeedsApproval() bool {
	return strings.EqualFold(g.Approval, "required") || g.WaivesApproval()
}

// WaivesApproval reports whether a rollout needs none if its rehearsal finds it harmless.
func (g *Guards) WaivesApproval() bool { return strings.EqualFold(g.Approval, "ifChanges") }

// Rehearses reports whether a rollout must be rehearsed first.
func (g *Guards) Rehearses() bool {
	return strings.EqualFold(g.Rehearse, "required") || g.WaivesApproval()
}

// PausesOnSurprise reports whether a rollout stops before its next batch when it has done what its rehearsal did not foresee.
func (g *Guards) PausesOnSurprise() bool { return !strings.EqualFold(g.OnSurprise, "continue") }

func (g *Guards) validate(at source.Place, report *fault.Report) {
	if g.OnFailure != "" && !g.RollsBack() && !strings.EqualFold(g.OnFailure, "stop") {
		report.Errorf(at.Field("onFailure"), "%.80q is no answer to a failure; use stop or rollback", g.OnFailure)
	}
	if g.Approval != "" && !g.NeedsApproval() && !strings.EqualFold(g.Approval, "none") {
		report.Errorf(at.Field("approval"), "%.80q is no approval rule; use ifChanges, required or none", g.Approval)
	}
	if g.Rehearse != "" && !strings.EqualFold(g.Rehearse, "required") && !strings.EqualFold(g.Rehearse, "none") {
		report.Errorf(at.Field("rehearse"), "%.80q is no rule for rehearsals; use required or none", g.Rehearse)
	}
	if g.OnSurprise != "" && g.PausesOnSurprise() && !strings.EqualFold(g.OnSurprise, "pause") {
		report.Errorf(at.Field("onSurprise"), "%.80q is no answer to a surprise; use pause or continue", g.OnSurprise)
	}
	for i, check := range g.Checks {
		check.validate(at.Field("checks").Index(i), report)
	}
	for i, window := range g.Windows {
		checkWindow(window, at.Field("windows").Index(i), report)
	}
	checkNames(g.After, checkNodeSetName, at.Field("after"), report)
}

func checkWindow(window calendar.Window, at source.Place, report *fault.Report) {
	switch {
	case window.From == nil && window.To == nil && len(window.Days) > 0: // whole days
	case window.From == nil:
		report.Errorf(at.Field("from"), `say when the window opens, such as "22:00"`)
	case window.To == nil:
		report.Errorf(at.Field("to"), `say when the window closes, such as "04:00"`)
	case time.Duration(*window.From) == 24*time.Hour:
		report.Errorf(at.Field("from"), `a window cannot open as its day ends; write "00:00" and the next day`)
	case *window.From == *window.To:
		report.Errorf(at.Field("to"), `the window closes as it opens; for a whole day, write "00:00" to "24:00"`)
	}
}

// Check tests a machine's health in one of three ways. In HTTP and TCP, {address},
// {name} and {vars.NAME} stand for the machine's own.
type Check struct {
	// HTTP is a URL that must answer with a status from 200 to 399.
	HTTP string `json:"http,omitempty"`
	// TCP is a HOST:PORT that must accept a connection. A port alone is on {address}.
	TCP      string `json:"tcp,omitempty"`
	Playbook string `json:"playbook,omitempty"`
	// Timeout is how long the machine has to pass.
	Timeout Duration `json:"timeout,omitzero"`
}

func (c Check) String() string {
	switch {
	case c.HTTP != "":
		return "HTTP check " + c.HTTP
	case c.TCP != "":
		return "TCP check " + c.TCP
	default:
		return "playbook check " + c.Playbook
	}
}

var placeholder = regexp.MustCompile(`\{[^{}]*\}`)

// Target returns the URL or the HOST:PORT to check on one machine. variable
// gives the text of one of its variables, and whether it has that.
func (c Check) Target(name, address string, variable func(name string) (string, bool)) (string, error) {
	pattern := c.HTTP + c.TCP
	if _, err := strconv.Atoi(c.TCP); err == nil {
		pattern = "{address}:" + c.TCP
	}
	if strings.Contains(address, ":") && !strings.Contains(pattern, "[{address}]") {
		address = "[" + address + "]"
	}
	var problem error
	target := placeholder.ReplaceAllStringFunc(pattern, func(written string) string {
		switch field := strings.Trim(written, "{}"); {
		case field == "address":
			return address
		case field == "name":
			return url.PathEscape(name)
		case strings.HasPrefix(field, "vars."):
			text, found := variable(strings.TrimPrefix(field, "vars."))
			if !found {
				problem = fmt.Errorf("%s has no value for %s; give it that variable", name, written)
			}
			return url.PathEscape(text)
		default:
			problem = fmt.Errorf("%.80s stands for nothing; use {address}, {name} or {vars.NAME}", written)
			return ""
		}
	})
	return target, problem
}

func (c Check) validate(at source.Place, report *fault.Report) {
	switch ways := [...]bool{c.HTTP != "", c.TCP != "", c.Playbook != ""}; ways {
	case [...]bool{true, false, false}:
		if err := c.checkTarget(checkURL); err != nil {
			report.Errorf(at.Field("http"), "%v", err)
		}
	case [...]bool{false, true, false}:
		if err := c.checkTarget(checkHostPort); err != nil {
			report.Errorf(at.Field("tcp"), "%v", err)
		}
	case [...]bool{false, false, true}:
		checkName(c.Playbook, checkSimpleName, at.Field("playbook"), report)
	default:
		report.Errorf(at, "give exactly one of http, tcp and playbook")
	}
}

// checkTarget tries the target on a made-up machine, whose every variable could be a port.
func (c Check) checkTarget(check func(target string) error) error {
	target, err := c.Target("machine", "192.0.2.1", func(string) (string, bool) { return "80", true })
	if err != nil {
		return err
	}
	return check(target)
}

func checkURL(target string) error {
	if parsed, err := url.Parse(target); err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" {
		return errors.New(`expected a URL such as "http://{address}:8080/healthz"`)
	}
	return nil
}

func checkHostPort(target string) error {
	host, port, _ := net.SplitHostPort(target)
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || host == "" {
		return errors.New(`expected a port, or a host and a port such as "{address}:5432"`)
	}
	return nil
}
