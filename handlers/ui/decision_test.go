package ui_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/rollout"
)

func TestASelectionStartsNothingIfOneOfItsDecisionsIsStale(t *testing.T) {
	t.Parallel()
	s := startSharedFleet(t)
	v := signIn(t, s, "admin")
	confirm := func() url.Values {
		form := url.Values{}
		for _, field := range hiddenField.FindAllStringSubmatch(v.want(v.get("/selection/roll-out?machine=web-1&machine=db-1"), http.StatusOK).body, -1) {
			form.Add(field[1], field[2])
		}
		return form
	}
	shown := confirm()
	s.Apply(documenttest.YAML(document.KindNodeSet, "web", "template: {networks: [{name: lan}]}, nodes: {web-1: {vars: {release: surprise}}}"))
	v.want(v.post("/selection/roll-out", shown), http.StatusPreconditionFailed, "Nothing was started.", "surprise")
	s.Do("GET /nodesets/db/rollouts/1", "").Want(http.StatusNotFound)
	v.want(v.post("/nodesets/web/roll-out", nil), http.StatusPreconditionFailed, "surprise")

	v.want(v.post("/selection/roll-out", confirm()), http.StatusSeeOther)
	s.Await("db", 1, rollout.Succeeded)
	s.Await("web", 2, rollout.Succeeded)

	saved, err := s.Fleet.Revision(access.WithActor(t.Context(), access.Actor{Name: "admin", Role: access.Admin}), document.KindNodeSet.Key("default", "web"), 0)
	if err != nil {
		t.Fatal(err)
	}
	v.want(v.post("/nodesets/web/roll-out", url.Values{"reviewed": {saved.Digest()}, "all": {""}}), http.StatusSeeOther)
	s.Await("web", 3, rollout.Succeeded)
}

func TestAJobQueuesAndItsApproverSeesThePlaybook(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.Apply(documenttest.YAML(document.KindPlaybook, "wipe", `inline: "[{hosts: all, tasks: [{debug: {msg: Wiping the cache}}]}]"`),
		documenttest.YAML(document.KindNodeSet, "web", "nodes: {web-1: {}}, rollout: {approval: required}"))
	starter, approver := signInWith(t, s, "starter", "operator"), signInWith(t, s, "second", "approver")
	starter.want(starter.post("/nodesets/web/roll-out", starter.get("/nodesets/web/roll-out").fields()), http.StatusSeeOther)
	job := url.Values{"playbook": {"wipe"}}
	starter.want(starter.post("/nodesets/web/job?review=only", job), http.StatusOK, "It will not start at once.")
	s.Do("GET /nodesets/web/rollouts/2", "").Want(http.StatusNotFound)
	starter.want(starter.post("/nodesets/web/job", job), http.StatusSeeOther)
	starter.want(starter.get("/nodesets/web"), http.StatusOK, "Rollout 1", "Queued", "Job 2")

	approver.want(approver.get("/nodesets/web/rollouts/2"), http.StatusOK, "Wiping the cache", "Approve rollout")
	approver.want(approver.post("/nodesets/web/rollouts/2/approve", nil), http.StatusSeeOther)
	approver.want(approver.get("/nodesets/web/rollouts/2"), http.StatusOK, "Its turn")
	approver.want(approver.get("/nodesets/web/rollouts/1"), http.StatusOK, "written by admin", "Approve rollout")
	for why, v := range map[string]*visitor{
		"you started it": starter, "you wrote part of it": signIn(t, s, "admin"), "the approver's role": signInWith(t, s, "guest", "viewer"),
	} {
		if page := v.want(v.get("/nodesets/web/rollouts/1"), http.StatusOK, why); strings.Contains(page.body, "Approve rollout") {
			t.Errorf("Approve is offered beside %q", why)
		}
	}
}
