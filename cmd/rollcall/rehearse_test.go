package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/rehearsal"
)

func TestRehearsingFromTheCommandLine(t *testing.T) {
	t.Parallel()
	s, hosts := newSession(t), sshtest.Start(t, "web-1")
	hosts.Write("web-1", "motd", "\x1b[2J``` <b>@all\n")
	s.Apply(hosts.SecretYAML(), documenttest.YAML(document.KindPlaybook, "site",
		`inline: "- {hosts: all, gather_facts: false, tasks: [{name: Greet, replace: {path: motd, regexp: '^.*all$', replace: hello}}]}"`))
	s.write("web.yaml", documenttest.YAML(document.KindNodeSet, "web", "playbooks: [site], nodes: "+hosts.NodesYAML()))

	s.rollcall("plan -f ~/web.yaml --rehearse --detailed-exitcode -o markdown", exitChanges,
		"### Plan", "+ create web-1", "**1 machine would change.**", "  ````diff\n  -␛[2J``` <b>@all\n  +hello\n  ````")
	s.Do("GET /nodesets/web", "").Want(http.StatusNotFound)
	if text := s.rollcall("rehearse web 1 --detailed-exitcode", exitChanges, "Nothing was changed.", "Greet  motd", "+ hello"); strings.Contains(text, "\x1b") {
		t.Errorf("a host's control code reached the terminal: %q", text)
	}
	s.rollcall("rehearse web 1 -o markdown", 0, "of an edit that is not saved")
	s.rollcall("rehearse web --sample some", 1, "--sample")

	s.rollcall("apply -f ~/web.yaml", 0)
	s.rollcall("rollout baseline web", 0)
	var idle rehearsal.Rehearsal
	if err := json.Unmarshal([]byte(s.rollcall("rehearse web --detailed-exitcode -o json", 0)), &idle); err != nil || idle.Summary != "No machine is out of date." {
		t.Errorf("with nothing out of date: %+v, %v", idle, err)
	}
	s.rollcall("freeze --reason sale", 0)
	s.rollcall("rehearse web --limit all --timeout 1s", exitTimedOut, "freeze")
	s.rollcall("rehearse web 3", 1, "was cancelled")
}

func TestALongPlanFitsAComment(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	var documents strings.Builder
	for i := range 700 {
		documents.WriteString(documenttest.YAML(document.KindVarSet, fmt.Sprintf("%s-%d", strings.Repeat("v", 55), i), "vars: {a: 1}"))
		documents.WriteString(documenttest.YAML(document.KindVarSet, fmt.Sprintf("%s-%d", strings.Repeat("w", 55), i), "vars: {a: 1}"))
	}
	s.write("many.yaml", documents.String())
	if comment := s.rollcall("plan -f ~/many.yaml -o markdown", 0, "more lines cut", "Plan: 1,400 documents"); len([]rune(comment)) > rehearsal.LongestComment {
		t.Errorf("the comment has %d characters", len(comment))
	}
}
