package api_test

import (
	"net/http"
	"strings"
	"testing"

	"rollcall/cmd/rollcall/servertest"
)

func TestARequestDoesNotStrayIntoAnotherEnvironmentInSilence(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	for _, parameter := range []string{"env", "enviroment", "Environment"} {
		s.Do("GET /inventory?"+parameter+"=staging", "").Want(http.StatusUnprocessableEntity, "did you mean")
	}
	s.Do("GET /inventory?environment=staging&_=1", "").Want(http.StatusOK)

	set := `{apiVersion: rollcall/v1, kind: NodeSet, metadata: {name: web, environment: production}, spec: {nodes: {web-1: {}}}}`
	s.Do("POST /plan?environment=staging", set).Want(http.StatusOK, "goes to environment production, not to staging")
	s.Do("POST /plan?environment=production", set).Want(http.StatusOK, `"warnings":[]`)
	s.Do("POST /plan", set).Want(http.StatusOK, `"warnings":[]`)
}

func TestAListOfDocumentsCanBeEditedAndApplied(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(doc("VarSet", "a", `vars: {id: 9007199254740993}`), doc("VarSet", "b", `vars: {port: 80}`))
	list := s.Do("GET /varsets", "").Want(http.StatusOK).Body
	s.Do("POST /plan", list).Want(http.StatusOK, `"documents":[]`, `"warnings":[]`)
	s.Do("POST /apply", strings.Replace(list, `"port":80`, `"port":81`, 1)).Want(http.StatusOK, `"name":"b","action":"update"`)
	s.Do("POST /plan", s.Do("GET /varsets?limit=1", "").Body).Want(http.StatusOK, "only 1 of 2 documents")
}

func TestHeadAnswersAsGetDoes(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(doc("VarSet", "a", `vars: {port: 80}`))
	want(t, "ETag", s.Do("HEAD /varsets/a", "").Want(http.StatusOK).Header.Get("ETag"), `"1"`)
	s.Do("HEAD /varsets/b", "").Want(http.StatusNotFound)
	s.As("wrong").Do("HEAD /varsets/a", "").Want(http.StatusUnauthorized)
}

func TestAMachinesSecretVariablesAreRevealedOnlyOnRequest(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(doc("Secret", "shared", `values: {password: the-hidden-one}`), doc("Secret", "own", `values: {password: the-winning-one}`),
		doc("NodeSet", "web", `template: {varsFrom: [{secret: shared}]}, nodes: {web-1: {varsFrom: [{secret: own}]}}`))
	s.Do("GET /machines/web-1/vars?reveal=true", "").Want(http.StatusOK, `"password":{"value":"the-winning-one"`, `"shadowed":[{"value":"the-hidden-one"`)
	for _, request := range []string{"GET /machines/web-1/vars", "GET /inventory"} {
		if body := s.Do(request, "").Want(http.StatusOK).Body; strings.Contains(body, "-one") {
			t.Errorf("%s shows a secret: %s", request, body)
		}
	}
}

func TestAPlanWarnsOfLikelySlipsInNetworks(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(doc("Network", "lan", strings.Replace(lan, "ranges:", "gateway: 192.0.2.1, ranges:", 1)))
	for spec, warning := range map[string]string{
		`template: {managementNetwork: lam, networks: [{name: lan}]}, nodes: {a: {}}`: `network \"lam\" is not among`,
		`template: {networks: [{name: lan}]}, nodes: {a: {managementNetwork: wan}}`:   `network \"wan\" is not among`,
		`nodes: {a: {networks: [{name: lan, address: 192.0.2.1}]}}`:                   "the gateway of subnet main",
		`template: {managementNetwork: LAN, networks: [{name: lan}]}, nodes: {a: {}}`: `"warnings":[]`,
	} {
		s.Do("POST /plan", doc("NodeSet", "web", spec)).Want(http.StatusOK, warning)
	}
}
