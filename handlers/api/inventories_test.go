package api_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/dialect"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
)

// After a save the hosts are still in memory, and after a restart they come from the database.
func TestADownloadIsTheSameAfterASaveAndAfterARestart(t *testing.T) {
	t.Parallel()
	var nodes []string
	for i := 700; i > 0; i-- {
		nodes = append(nodes, fmt.Sprintf("web-%d: {groups: [rack%d], vars: {weight: %[1]d.5, disks: [], none: null, more: {z: 1, a: [é]}}}", i, i%7))
	}
	s := servertest.Start(t)
	s.Apply(documenttest.YAML(document.KindNodeSet, "web", "template: {vars: {port: 80}}, nodes: {"+strings.Join(nodes, ", ")+"}"))
	s.Do("PUT /nodesets/web/nodes/web-350", "vars: {edited: true}").Want(http.StatusOK)
	downloads := func() map[string]string {
		texts := map[string]string{}
		for _, format := range dialect.Formats() {
			texts[format.Name] = s.Do("GET /inventory?format="+format.Name, "").Want(http.StatusOK).Body
		}
		return texts
	}
	saved := downloads()
	s.Restart()
	if diff := cmp.Diff(saved, downloads()); diff != "" {
		t.Errorf("(-saved +restarted):\n%s", diff)
	}
	if yaml := saved["yaml"]; strings.Count(yaml, "weight:") != 699 || !strings.Contains(yaml, "edited: true") {
		t.Errorf("want 699 hosts as they were and one edited, got:\n%s", yaml)
	}
}

func TestARefusedDownloadSendsNoneOfTheFile(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(documenttest.YAML(document.KindNodeSet, "web", `nodes: {a: {}, z: {vars: {raw: !unsafe "{{ x }}"}}}`))
	if refusal := s.Do("GET /inventory?format=ini", "").Want(http.StatusUnprocessableEntity, "z.raw").Body; strings.Contains(refusal, "[web]") {
		t.Errorf("the refusal has part of the file: %s", refusal)
	}
}
