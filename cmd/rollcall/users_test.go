package main

import (
	"net/http"
	"testing"

	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
)

func TestAccountsAndEnvironmentsFromTheCommandLine(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	const uses = "template: {varsFrom: [{varSet: common}]}, nodes: {a: {}}"
	s.Apply(documenttest.YAML(document.KindVarSet, "common", ""),
		documenttest.YAML(document.KindNodeSet, "web", uses+`, schedules: [{cron: "0 0 29 2 *", probe: true}]`),
		documenttest.YAML(document.KindNodeSet, "web, environment: staging", uses))
	s.Do("POST /users", "{name: first, password: correct horse, grants: ['operator:default']}").Want(http.StatusCreated)
	s.Do("POST /users", "{name: admin, password: correct horse, role: admin}").Want(http.StatusCreated)

	s.rollcall("user hand-over admin first", 0)
	s.rollcall("user reset-link first", 0, s.BaseURL+"/reset?code=")
	s.rollcall("user disable first", 0, "first is disabled", "Schedule 0 0 29 2 * of web in default. It runs as first, who is disabled.")
	s.rollcall("needs", 0, "A schedule of web has stopped")
	s.rollcall("user enable first", 0, "in the environment default")
	s.rollcall("user list", 0, "operator:default")
	s.rollcall("audit -o csv --since 1h -q disable", 0, "ROLLCALL_ADMIN_TOKEN,disable user,first")

	s.write("common.yaml", documenttest.YAML(document.KindVarSet, "common", "vars: {port: 80}"))
	s.rollcall("plan -f ~/common.yaml --environment staging", 0, "NodeSet web in default", "NodeSet web in staging")
	s.rollcall("get machines --environment stagin", 0, `warning: There is no environment "stagin"`)
	s.rollcall("freeze --reason holidays --environments default,staging", 0, "froze default and staging")
	s.rollcall("freeze lift --environments staging", 0, "froze default until")
	s.rollcall("freeze lift", 0, "not frozen")
}
