package ui_test

import (
	"fmt"
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
)

func TestTheNextPageFollowsARowThatHasGone(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	apply := func(without string) {
		var vars []string
		for i := range 300 {
			if name := fmt.Sprintf("var_%03d", i); name != without {
				vars = append(vars, name+": 1")
			}
		}
		s.Apply(documenttest.YAML(document.KindNodeSet, "web", "nodes: {a: {vars: {"+strings.Join(vars, ", ")+"}}}"))
	}
	apply("")
	admin, variable := signIn(t, s, "admin"), regexp.MustCompile(`var_\d{3}`)
	first := admin.want(admin.get("/machines/a?var=var_"), http.StatusOK, "Next page").body
	next := html.UnescapeString(regexp.MustCompile(`href="([^"]*)">Next page`).FindStringSubmatch(first)[1])
	shown, want := variable.FindAllString(first, -1), variable.FindString(admin.get(next).body)
	last := shown[len(shown)-1]
	apply(last)
	if got := variable.FindString(admin.get(next).body); got != want || got <= last {
		t.Errorf("without %s the next page starts at %q, want %q", last, got, want)
	}
}
