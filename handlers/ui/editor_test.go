package ui_test

import (
	"net/http"
	"strings"
	"testing"

	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
)

var (
	commonVars = documenttest.YAML(document.KindVarSet, "common", "vars: {zone: east}")
	webSet     = documenttest.YAML(document.KindNodeSet, "web", "template: {varsFrom: [{varSet: common}], vars: {port: 80}}, nodes: {web-1: {}}")
)

func TestASaveThatStartsARolloutMustHaveBeenReviewed(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.Apply(commonVars, webSet)
	v := signIn(t, s, "admin")
	form := v.get("/nodesets/web/edit?view=yaml").fields()
	form.Set("text", strings.Replace(form.Get("text"), "nodes:", "triggers: {configChange: true}, nodes:", 1))

	review := v.want(v.post("/nodesets/web/edit", form), http.StatusOK, "Nothing is saved yet", "Saving starts a rollout").fields()
	s.Do("GET /nodesets/web/rollouts", "").Want(http.StatusOK, `"total":0`)

	form["plan"], form["reviewed"] = review["plan"], review["reviewed"]
	s.Apply(strings.Replace(commonVars, "east", "west", 1))
	review = v.want(v.post("/nodesets/web/edit", form), http.StatusOK, "Something else has changed").fields()
	form["plan"] = review["plan"]
	v.want(v.post("/nodesets/web/edit", form), http.StatusSeeOther)
	s.Do("GET /nodesets/web/rollouts", "").Want(http.StatusOK, `"total":1`)
}

func TestARolloutShipsWhatWasShown(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.Apply(commonVars, webSet)
	v := signIn(t, s, "admin")
	shown := v.get("/nodesets/web/roll-out").fields()
	s.Apply(strings.Replace(commonVars, "east", "west", 1))
	v.want(v.post("/nodesets/web/roll-out", shown), http.StatusPreconditionFailed, "has changed since")
	s.Do("GET /nodesets/web/rollouts", "").Want(http.StatusOK, `"total":0`)
}

func TestANewDocumentReplacesNone(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.Apply(commonVars)
	v := signIn(t, s, "admin")
	v.want(v.post("/new/varsets", v.get("/new/varsets?view=yaml&name=common").fields()), http.StatusOK, "there is a variable set common already")
	s.Do("GET /varsets/common", "").Want(http.StatusOK, "east")
}

func TestRestoringASecretBringsBackItsValue(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.Apply(documenttest.YAML(document.KindSecret, "db", "values: {password: first-value}"))
	s.Apply(documenttest.YAML(document.KindSecret, "db", "values: {password: second-value}"))
	v := signIn(t, s, "admin")
	v.want(v.post("/secrets/db/delete", nil), http.StatusSeeOther)
	v.want(v.get("/secrets/db/versions"), http.StatusOK, "Restore version 2")
	v.want(v.post("/secrets/db/versions/1/restore", v.get("/secrets/db/versions/1/restore").fields()), http.StatusSeeOther)
	s.Do("GET /secrets/db?reveal=true", "").Want(http.StatusOK, "first-value")
	if strings.Contains(v.want(v.get("/secrets/db/versions/3"), http.StatusOK).body, "Restore version 3") {
		t.Error("the deletion is offered as a version to restore")
	}
}
