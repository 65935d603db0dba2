package ui_test

import (
	"io/fs"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"rollcall/docs"
)

var manualLink = regexp.MustCompile(`(?:href|src)="(/manual[^"#]*)?(?:#([^"]+))?"`)

func TestTheManualsIndexLeadsToEveryPageHeadingAndPicture(t *testing.T) {
	t.Parallel()
	v := signIn(t, startServer(t), "admin")
	bodies := map[string]string{"/manual": v.want(v.get("/manual"), http.StatusOK, "Tutorial").body}
	for queue := []string{"/manual"}; len(queue) > 0; queue = queue[1:] {
		for _, link := range manualLink.FindAllStringSubmatch(bodies[queue[0]], -1) {
			path, anchor := link[1], link[2]
			if path == "" {
				path = queue[0]
			}
			if bodies[path] == "" {
				bodies[path], queue = v.want(v.get(path), http.StatusOK).body, append(queue, path)
			}
			if found := strings.Count(bodies[path], ` id="`+anchor+`"`); anchor != "" && found != 1 {
				t.Errorf("%s links to %s#%s, which %d elements have", queue[0], path, anchor, found)
			}
		}
	}
	pages, _ := fs.Glob(docs.Files(), "*.md") // the patterns are well formed
	pictures, _ := fs.Glob(docs.Files(), "images/*")
	for _, file := range append(pages, pictures...) {
		if name := strings.TrimSuffix(file, ".md"); name != docs.Index && bodies["/manual/"+name] == "" {
			t.Errorf("nothing leads to %s", file)
		}
	}
	v.want(v.get("/manual/nothing"), http.StatusNotFound, "The manual has no page")
	v.want(v.get("/manual/images/nothing.png"), http.StatusNotFound)
}
