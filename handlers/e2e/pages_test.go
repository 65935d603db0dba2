package e2e

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"rollcall/cmd/rollcall/demo"
	"rollcall/cmd/rollcall/server"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
)

// startDemo starts the server of "rollcall demo", which has something of every feature.
func startDemo(t *testing.T) *servertest.Server {
	t.Helper()
	s := startServer(t, func(config *server.Config) {
		config.Demo, config.ImagePaths = true, []string{demo.MirrorFolder(config.Data)}
	})
	sample, err := demo.Start(s.Config.Data)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		s.Stop()
		sample.Close()
	})
	if err := sample.Populate(t.Context(), s.Fleet); err != nil {
		t.Fatal(err)
	}
	return s
}

// sortOf is the same for pages that differ only in what they are about.
func sortOf(path string) string {
	switch parts := strings.Split(strings.TrimPrefix(path, "/"), "/"); {
	case parts[0] == "new":
		return "new"
	case len(parts) > 2 && parts[2] == "versions":
		return "versions"
	case len(parts) > 1:
		parts[1] = "*"
		for i := 3; i < len(parts); i += 2 {
			parts[i] = "*"
		}
		return strings.Join(parts, "/")
	}
	return path
}

// offTheBeatenPath are the pages to which the first of each sort has no link.
var offTheBeatenPath = []string{
	"/search?q=e", "/needs", "/account/tokens", "/users/colleague", "/varsets/common/versions", "/nodesets/checkout/versions", "/nodesets/checkout/versions/1",
	"/nodesets/checkout/compare", "/nodesets/checkout/rollouts/1/machines/checkout-1", "/nodesets/simulated-pool/classes", "/nodesets/simulated-storage/disks",
}

func TestEveryPageIsAccessible(t *testing.T) {
	t.Parallel()
	s := startDemo(t)
	addUser(s, "colleague", "viewer")
	s.Apply(documenttest.YAML(document.KindJobTemplate, "restart", "playbook: web"))
	s.Do("PUT /webhooks/ci", `{"url": "`+s.BaseURL+`/healthz"}`).Want(http.StatusOK)
	p := newPerson(t, s.BaseURL)
	reset, err := url.Parse(servertest.Decode[access.ResetLink](s.Do("POST /users/colleague/reset-link", "").Want(http.StatusCreated)).URL)
	p.must(err)
	p.open(reset.RequestURI())
	p.audit()
	p.open("/")
	p.audit()
	p.enterCredentials("admin")
	p.reads("Fleet map")

	seen := map[string]bool{"/": true}
	for _, path := range offTheBeatenPath {
		seen[sortOf(path)] = true
	}
	for queue := append([]string{"/"}, offTheBeatenPath...); len(queue) > 0; queue = queue[1:] {
		p.open(queue[0])
		p.skipToContent()
		p.audit()
		for link := range strings.SplitSeq(p.evaluate(`[...document.querySelectorAll("a[href^='/']:not([download])")].map(a => a.getAttribute("href")).join(" ")`), " ") {
			address, err := url.Parse(link)
			p.must(err)
			if sort := sortOf(address.Path); !seen[sort] && !strings.HasPrefix(address.Path, "/api/") {
				seen[sort], queue = true, append(queue, address.EscapedPath())
			}
		}
	}
	if routes := p.unaudited(); len(routes) > 0 {
		t.Errorf("no link led to %v; add them to offTheBeatenPath", routes)
	}

	p.tolerate("status of 404")
	p.open("/machines/nobody")
	p.reads("Not found", "nobody")
	p.audit()
}
