package main

import (
	"net/http"
	"path/filepath"
	"testing"

	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/rollout"
)

func TestRunStartsATemplate(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.Apply(documenttest.YAML(document.KindPlaybook, "restart", "inline: '- hosts: all'"),
		documenttest.YAML(document.KindJobTemplate, "restart", "playbook: restart, approval: required, parameters: [{name: grace, type: integer, max: 9}, {name: note}]"),
		documenttest.YAML(document.KindNodeSet, "web", "jobTemplates: [restart], nodes: {a: {}, b: {}}"))
	s.write("note", "\ufeffa=b\r\n")
	s.rollcall("run", 0, "restart", "grace (a whole number of at most 9)")
	s.rollcall("run web", 1, "name a template")
	s.rollcall("run web restart -p grace=10", 1, "parameters.grace", "at most 9")
	s.rollcall("run web restart --limit b -p grace=3 --parameter-file note="+filepath.Join(s.folder, "note"), 0, "approves")
	s.Do("GET /nodesets/web/rollouts/1", "").Want(http.StatusOK, `"parameters":{"grace":3,"note":"a=b"}`, `"limit":["b"]`)
}

func TestPromotePrintsWhatItTakes(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	app := func(release string) string {
		return documenttest.YAML(document.KindVarSet, "app", "vars: {release: "+release+"}")
	}
	const shared = "template: {varsFrom: [{varSet: app}]}, nodes: {a: {}}"
	s.Apply(app("one"), documenttest.YAML(document.KindNodeSet, "web", shared),
		documenttest.YAML(document.KindNodeSet, "web, environment: production", "promotion: {from: default/web}, "+shared))
	s.Apply(app("two"))
	s.rollcall("promote web --environment production", 1, "has not been rolled out")
	s.RollOut("web", rollout.Succeeded)
	s.rollcall("promotions", 0, "default/web → production/web", "VarSet app")
	s.rollcall("promote web --environment production --dry-run", 0, "version 1 → version 2")
	s.rollcall("promote web --environment production --plan other", 1, "no longer the one that was reviewed")
	s.rollcall("promote web --environment production", 0, `"one" → "two"`, "To roll it out")
}
