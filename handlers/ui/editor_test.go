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

func TestTwoEditsOfAFoldedNodeSetAreCombined(t *testing.T) {
	t.Parallel()
	s, saved := startServer(t), strings.Replace(largeFleet(60), "    networks: [{name: lan}]\n", "", 1)
	s.Apply(saved)
	v := signIn(t, s, "admin")
	form := v.get("/nodesets/web/edit?view=yaml&node=web-00030.example.test").fields()
	theirs := strings.NewReplacer("nodes:\n", "nodes:\n    first: {}\n", "slot: 30}", "slot: 30, rack: a}", "slot: 7}", "slot: seven}").Replace(saved)
	s.Apply(theirs)

	typed := form.Get("text")
	form.Set("text", typed+"  broken: [")
	v.want(v.post("/nodesets/web/edit", form), http.StatusOK, "not valid YAML")
	form.Set("text", strings.Replace(typed, "slot: 30", "slot: spare", 1))
	v.want(v.post("/nodesets/web/edit", form), http.StatusOK, "saved version 2", "No change of yours clashes")
	combined := v.want(v.post("/nodesets/web/edit/reopen?onto=2&view=yaml", form), http.StatusOK, "hold more nodes").fields()
	v.want(v.post("/nodesets/web/edit", combined), http.StatusSeeOther)
	s.Do("GET /nodesets/web/source", "").Want(http.StatusOK, strings.Replace(theirs, "slot: 30", "slot: spare", 1))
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
