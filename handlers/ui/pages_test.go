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
	"rollcall/domain/rollout"
)

const (
	largestPage   = 200_000
	largestAssets = 100_000
)

var (
	link  = regexp.MustCompile(`<(?:a [^>]*href|button [^>]*hx-get)="(/[^"#]*)`)
	asset = regexp.MustCompile(`"(/static/[^"#]*)`)
	// particulars are what makes one page of a sort differ from the next.
	particulars = regexp.MustCompile(`\d+|=[^&]*`)
)

// crawl visits one of each sort of page that can be reached from the overview.
func (v *visitor) crawl(visit func(path string, page answer)) {
	v.t.Helper()
	seen := map[string]bool{"/": true}
	for queue := []string{"/"}; len(queue) > 0; queue = queue[1:] {
		page := v.get(queue[0])
		if queue[0] == "/" && page.status == http.StatusSeeOther { // to an environment in which they have rights
			page = v.get(page.header.Get("Location"))
		}
		if page.header.Get("Content-Disposition") != "" {
			continue
		}
		visit(queue[0], page)
		for _, found := range link.FindAllStringSubmatch(page.body, -1) {
			path := html.UnescapeString(found[1])
			if sort := particulars.ReplaceAllString(path, ""); !seen[sort] && strings.Count(path, "=") <= 1 && !strings.HasPrefix(path, "/api/") {
				seen[sort], queue = true, append(queue, path)
			}
		}
	}
}

func TestEveryLinkLeadsToAPageThatKeepsTextAsText(t *testing.T) {
	t.Parallel()
	const markup, secret = `<img src=x>`, "hunter2-hunter2"
	s := startServer(t)
	s.Apply(
		documenttest.YAML(document.KindSecret, "db", "values: {password: "+secret+"}"),
		documenttest.YAML(document.KindGroup, `"a/b `+markup+`"`, `vars: {motd: "`+markup+`"}`),
		documenttest.YAML(document.KindNodeSet, "web", `template: {groups: ["a/b `+markup+`"], varsFrom: [{secret: db}]}, nodes: {"odd/50%?#`+markup+`": {labels: {note: "`+markup+`"}}}`),
		documenttest.YAML(document.KindNodeSet, "db, environment: staging", "nodes: {db-1: {}}"),
	)
	s.RollOut("web", rollout.Succeeded)
	pages := 0
	signIn(t, s, "admin").crawl(func(path string, page answer) {
		pages++
		// A button asks for a dialog, and may be refused: a selection is empty here, and a secret in use.
		if page.status != http.StatusOK && !strings.HasPrefix(path, "/selection/") && !strings.Contains(path, "/delete") {
			t.Errorf("%s answered %d", path, page.status)
		}
		if strings.Contains(page.body, markup) || strings.Contains(page.body, secret) {
			t.Errorf("%s has markup or a secret in it", path)
		}
	})
	if pages < 50 {
		t.Errorf("found only %d pages", pages)
	}
}

func largeFleet(machines int) string {
	var text strings.Builder
	text.WriteString("apiVersion: rollcall/v1\nkind: NodeSet\nmetadata: {name: web}\nspec:\n  template:\n    networks: [{name: lan}]\n    vars:\n      port: 80\n  nodes:\n")
	for i := range machines {
		fmt.Fprintf(&text, "    web-%05d.example.test: {vars: {slot: %d}}\n", i, i)
	}
	return text.String()
}

func TestPagesStaySmallWithTenThousandMachines(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.Apply(documenttest.YAML(document.KindNetwork, "lan", "subnets: [{name: main, cidr: 198.18.0.0/16, ranges: [{start: 198.18.0.10, end: 198.18.99.0}]}]"), largeFleet(10_000))
	s.RollOut("web", rollout.Succeeded)
	v := signIn(t, s, "admin")
	small := func(path string, page answer) {
		if len(page.body) > largestPage {
			t.Errorf("%s has %d bytes", path, len(page.body))
		}
	}

	form := v.get("/nodesets/web/edit?view=yaml&node=web-05000.example.test").fields()
	form.Set("text", strings.NewReplacer("port: 80", "port: 81", "slot: 5000", "slot: spare").Replace(form.Get("text")))
	preview := v.want(v.post("/nodesets/web/edit/preview", form), http.StatusOK, "10,000 reconfigured, 0 untouched", "Reconfigure 9,999", "spare")
	small("the preview", preview)
	form["plan"], form["reviewed"] = preview.fields()["plan"], preview.fields()["reviewed"]
	v.want(v.post("/nodesets/web/edit", form), http.StatusSeeOther)
	v.crawl(small)
}

func TestScriptsAndStylesAreSmallAndKept(t *testing.T) {
	t.Parallel()
	v := signIn(t, startServer(t), "admin")
	sizes := map[string]int{}
	for _, found := range asset.FindAllStringSubmatch(v.get("/machines").body, -1) {
		file := v.want(v.send(http.MethodGet, found[1], nil, "Accept-Encoding", "gzip"), http.StatusOK)
		if sizes[found[1]] = len(file.body); !strings.Contains(file.header.Get("Cache-Control"), "immutable") {
			t.Errorf("%s is not kept", found[1])
		}
	}
	total := 0
	for _, size := range sizes {
		total += size
	}
	if t.Log(sizes); len(sizes) < 2 || total > largestAssets {
		t.Errorf("a page loads %d bytes", total)
	}
}

func TestAnUnknownAddressGetsAPageThatLinksToNoOtherHost(t *testing.T) {
	t.Parallel()
	v := signIn(t, startServer(t), "admin")
	v.want(v.get("//example.test/page"), http.StatusNotFound, "There is no page at this address", `href="/example.test/page"`)
}
