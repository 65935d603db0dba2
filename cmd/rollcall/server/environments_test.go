package server_test

import (
	"net/http"
	"strings"
	"testing"

	"rollcall/domain/document"
)

func TestAMistypedEnvironmentIsNoEmptyFleet(t *testing.T) {
	t.Parallel()
	s := scopedFleet(t)
	newUser(s, "wide", "operator")
	s.Do("GET /machines?environment=hushd", "").Want(http.StatusOK, `"total":0`, `did you mean \"hushed\"`)
	if header := s.Do("GET /inventory?environment=hushd", "").Header.Get("Warning"); !strings.Contains(header, "no environment") {
		t.Errorf("an inventory warns %q", header)
	}
	if answer := s.Do("GET /machines?environment=hushed", ""); answer.Header.Get("Warning") != "" || strings.Contains(answer.Body, "warnings") {
		t.Errorf("an environment that exists is warned of: %v", answer)
	}
	b := newBrowser(s).signIn("wide")
	for _, path := range []string{"/", "/machines", "/nodesets", "/rollouts", "/groups", "/needs"} {
		b.want(http.StatusNotFound, "did you mean", "GET "+path+"?environment=hushd")
	}
	b.want(http.StatusOK, "Welcome to Rollcall", "GET /?environment=fresh&new=true")
	b.want(http.StatusOK, "There is no environment fresh yet", "GET /new/nodesets?environment=fresh")
}

func TestSomeoneWithOneEnvironmentLandsThereAndKnowsOfTheRest(t *testing.T) {
	t.Parallel()
	s := scopedFleet(t)
	token, b := newUser(s, "narrow", "viewer:absent operator:hushed"), newBrowser(s)
	b.want(http.StatusOK, "Environment: hushed", "POST /sign-in", "name", "narrow", "password", password)
	b.want(http.StatusOK, "hush-2", "GET /machines")
	b.want(http.StatusOK, "2 documents that you cannot see", "GET /varsets/common")
	token.Do("GET /varsets/common/used-by", "").Want(http.StatusOK, `"total":0`, "2 documents that you cannot see")
}

func TestAPlanNamesTheDefaultEnvironmentToo(t *testing.T) {
	t.Parallel()
	s := scopedFleet(t)
	newUser(s, "wide", "operator")
	s.Apply(doc(document.KindVarSet, "own", "vars: {port: 80}"))
	if _, dialog := newBrowser(s).signIn("wide").do("GET /varsets/own/versions/1/restore?environment=hushed"); !strings.Contains(dialog, "web in default") {
		t.Errorf("the plan is %s", dialog)
	}
}
