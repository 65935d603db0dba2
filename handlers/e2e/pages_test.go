package e2e

import (
	"net/url"
	"strings"
	"testing"

	"rollcall/cmd/rollcall/demo"
	"rollcall/cmd/rollcall/server"
	"rollcall/cmd/rollcall/servertest"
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
		if len(parts) > 3 {
			parts[3] = "*"
		}
		return strings.Join(parts, "/")
	}
	return path
}

func TestEveryPageIsAccessible(t *testing.T) {
	t.Parallel()
	p := newPerson(t, startDemo(t).BaseURL)
	p.open("/")
	p.audit()
	p.enterCredentials("admin")
	p.reads("Fleet map")

	seen := map[string]bool{"/": true}
	for queue := []string{"/", "/search?q=web"}; len(queue) > 0; queue = queue[1:] {
		p.open(queue[0])
		p.audit()
		for link := range strings.SplitSeq(p.evaluate(`[...document.querySelectorAll("a[href^='/']:not([download])")].map(a => a.getAttribute("href")).join(" ")`), " ") {
			address, err := url.Parse(link)
			p.must(err)
			if sort := sortOf(address.Path); !seen[sort] && !strings.HasPrefix(address.Path, "/api/") {
				seen[sort], queue = true, append(queue, address.EscapedPath())
			}
		}
	}
	if len(seen) < 30 {
		t.Errorf("found only %d sorts of page", len(seen))
	}

	p.tolerate("status of 404")
	p.open("/machines/nobody")
	p.reads("Not found", "nobody")
	p.audit()
}
