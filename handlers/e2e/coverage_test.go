package e2e

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"rollcall/domain/document"
)

const routesPath = "../../cmd/rollcall/server/testdata/routes.txt"

var (
	getRoute = regexp.MustCompile(`(?m)^GET (/\S*)`)
	// anyPart is what stands in a route for a part of a path.
	anyPart = regexp.MustCompile(`\{\w+\}|KINDS|SHARED|SCOPED`)

	// These routes are for programs, or give files, streams, redirects and parts of pages.
	noPage = regexp.MustCompile(`^/(api/|static/|healthz|readyz|metrics|sso|export)|(\.csv|/download|/events|/log|/report|\{file\}|\{picture\})$`)
	// A dialog is audited by the test that uses it.
	dialogRoute = regexp.MustCompile(`^/(freeze|new/users|selection/.*)$|/(delete|disable|hand-over|owner|restore|removals|replace|move|retry|run/\{template\}` +
		`|roll-out|rollback|rehearse|scale|baseline|drift|dry-run|probe|job|promote|resume-triggers|unpause)$`)
	// These need an empty server, Git, a rehearsal, an import or a serial console, whose own tests audit them.
	notInDemo = regexp.MustCompile(`^/setup$|^/repositories/\{name\}/plan$|/rehearsals/\{id\}|^/import/result$|/console$`)
)

// unaudited returns the routes of the demo's pages that this person has not audited.
func (p *person) unaudited() (routes []string) {
	p.t.Helper()
	listed, err := os.ReadFile(routesPath)
	p.must(err)
	var kinds []string
	for _, kind := range document.Kinds() {
		kinds = append(kinds, kind.Plural())
	}
	for _, match := range getRoute.FindAllStringSubmatch(string(listed), -1) {
		route := match[1]
		pattern := anyPart.ReplaceAllStringFunc(route, func(part string) string {
			if part[0] == '{' {
				return "[^/]+"
			}
			return "(" + strings.Join(kinds, "|") + ")"
		})
		excused := noPage.MatchString(route) || dialogRoute.MatchString(route) || notInDemo.MatchString(route)
		if !excused && !slices.ContainsFunc(p.audited, regexp.MustCompile("^"+pattern+"$").MatchString) {
			routes = append(routes, route)
		}
	}
	return routes
}
