package api_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
)

// Node sets without playbooks roll out at once, so these tests need no Ansible.

const followsApp = `triggers: {configChange: true, images: [{from: "app:stable", to: [image], automatic: true}]}`

func appStream(ref string) string {
	return doc("ImageStream", "app", `tags: {stable: {ref: "`+ref+`"}}`)
}

// follower is a node set with one machine, an image variable and the given fields.
func follower(name string, fields ...string) string {
	return doc("NodeSet", name, fmt.Sprintf(`template: {images: {image: ""}, varsFrom: [{varSet: common, optional: true}]}, nodes: {%s-1: {}}, %s`, name, strings.Join(fields, ", ")))
}

func moveStable(s *servertest.Server, ref string) {
	s.T.Helper()
	s.Do("PUT /imagestreams/app/tags/stable", `{"ref": "`+ref+`"}`).Want(http.StatusOK, ref)
}

func imageOn(s *servertest.Server, machine string) string {
	s.T.Helper()
	return servertest.Get[map[string]struct{ Value any }](s.Client, "/machines/"+machine+"/vars")["image"].Value.(string)
}

// causesOf gives a node set's rollouts, oldest first, as "cause,cause cause".
func causesOf(s *servertest.Server, set string) string {
	s.T.Helper()
	var all []string
	for _, r := range servertest.Get[paging.Page[rollout.Rollout]](s.Client, "/nodesets/"+set+"/rollouts").Items {
		var causes []string
		for _, cause := range r.Causes {
			causes = append(causes, strings.TrimSuffix(cause.Type+"="+cause.From, "="))
		}
		all = append([]string{strings.Join(causes, ",")}, all...)
	}
	return strings.Join(all, " ")
}

func TestSavingStartsWhatThePlanSays(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	first := appStream("app:1") + doc("VarSet", "common", `vars: {port: 80, tls: true}`) + follower("web", followsApp) + follower("idle")
	plan := servertest.Decode[fleet.Plan](s.Do("POST /plan", first).Want(http.StatusOK))
	want(t, "who starts", []bool{plan.NodeSets[0].StartsRollout, plan.NodeSets[1].StartsRollout}, []bool{false, true})
	s.Do("POST /apply", first, "If-Match", plan.ID).Want(http.StatusOK)
	s.Await("web", 1, rollout.Succeeded)
	s.Do("GET /machines/web-1/vars", "").Want(http.StatusOK, "app:1", "ImageStream")

	s.Apply(first)
	s.Apply(doc("VarSet", "common", `vars: {tls: yes, port: 0x50}`))
	s.Do("POST /nodesets/web/instantiate", "").Want(http.StatusNoContent)
	s.Apply(doc("VarSet", "common", `vars: {port: 81}`))
	s.Await("web", 2, rollout.Succeeded)
	want(t, "the plan of an edited tag", summary(s.Apply(appStream("app:2"))), "web/web-1 reconfigure vars.image")
	s.Await("web", 3, rollout.Succeeded)

	want(t, "causes", causesOf(s, "web"), "ImageChange=app:stable ConfigChange ImageChange=app:stable")
	want(t, "causes without triggers", causesOf(s, "idle"), "")
	s.Do("GET /nodesets/web/rollouts/3/difference?from=1", "").Want(http.StatusOK, `"reasons":["vars.image","vars.port","vars.tls"]`)
	s.Do("GET /nodesets/web", "").Want(http.StatusOK, `"image":""`)
	s.Do("DELETE /imagestreams/app", "").Want(http.StatusConflict, "NodeSet web")
}

func TestTagMoveReachesEveryFollowerAcrossARestart(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(appStream("app:1"), follower("web", followsApp), follower("busy", followsApp, `rollout: {soak: 1h, checks: [{tcp: "`+strings.TrimPrefix(s.BaseURL, "http://")+`"}]}`))
	s.Await("web", 1, rollout.Succeeded)
	s.AwaitThat("busy", 1, "soak", func(r rollout.Rollout) bool { return r.Wait != nil })

	moveStable(s, "app:2")
	moveStable(s, "app:3")
	s.Restart()
	want(t, "the image while a rollout is under way", imageOn(s, "busy-1"), "app:1")
	s.Do("POST /nodesets/busy/instantiate", "").Want(http.StatusConflict)
	s.Do("POST /nodesets/busy/rollouts/1/cancel", "").Want(http.StatusOK)
	servertest.Eventually(t, "both sets to get the image", func() bool { return imageOn(s, "busy-1") == "app:3" && imageOn(s, "web-1") == "app:3" })
	want(t, "both moves are judged together", causesOf(s, "busy"), "ImageChange=app:stable ImageChange=app:stable")

	s.Apply(doc("ImageStream", "app", `tags: {stable: {ref: "app:1"}, other: {}}`))
	history := servertest.Get[paging.Page[fleet.Move]](s.Client, "/imagestreams/app/tags/stable/history").Items
	want(t, "history after the same ref is applied again", fmt.Sprint(len(history), history[0].Ref, history[0].Via, history[2].Via), "3app:3requestdocument")
}

func TestTwentyRequestsStartOneRollout(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(appStream("app:1"), follower("web", `triggers: {images: [{from: "app:stable", to: [image]}]}`, `rollout: {approval: required}`))
	s.Do("POST /nodesets/web/instantiate", "").Want(http.StatusBadRequest, "app:stable")

	statuses := make([]int, 20)
	var requests sync.WaitGroup
	for i := range statuses {
		requests.Go(func() { statuses[i] = s.Do("POST /nodesets/web/instantiate", `{"force": true}`).Status })
	}
	requests.Wait()
	counts := map[int]int{}
	for _, status := range statuses {
		counts[status]++
	}
	want(t, "answers", counts, map[int]int{http.StatusCreated: 1, http.StatusConflict: 19})
	want(t, "causes", causesOf(s, "web"), "Manual")
}

func TestManualTriggerWaitsForAPerson(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(doc("ImageStream", "app", `localRepository: mirror.test/app, tags: {stable: {ref: "origin.test/app:1"}}`),
		follower("web", `triggers: {images: [{from: "app:stable", to: [image]}]}`))
	s.RollOut("web", rollout.Succeeded)
	moveStable(s, "origin.test/app:2")
	s.Do("POST /nodesets/web/instantiate", "").Want(http.StatusNoContent)
	for version, body := range []string{`{"force": true, "latest": false}`, `{"force": true, "excludeTriggers": ["ImageChange"]}`} {
		s.Do("POST /nodesets/web/instantiate", body).Want(http.StatusCreated)
		s.Await("web", version+2, rollout.Succeeded)
		want(t, "the image after "+body, imageOn(s, "web-1"), "mirror.test/app:1")
	}
	s.RollOut("web", rollout.Succeeded)
	want(t, "the image", imageOn(s, "web-1"), "mirror.test/app:2")
	s.Do("POST /nodesets/web/instantiate", `{"excludeTriggers": ["ImageChanges"]}`).Want(http.StatusUnprocessableEntity, "ImageChange")
}

func TestPausedNodeSetGathersItsChanges(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(appStream("app:1"), follower("web", followsApp, "paused: true"))
	moveStable(s, "app:2")
	s.Do("POST /nodesets/web/instantiate", `{"force": true}`).Want(http.StatusUnprocessableEntity, "paused")
	want(t, "causes while paused", causesOf(s, "web"), "")
	s.Apply(follower("web", followsApp))
	s.Await("web", 1, rollout.Succeeded)
	want(t, "the image", imageOn(s, "web-1"), "app:2")
}

func TestNewerChangeSupersedesAWaitingRollout(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(appStream("app:1"), follower("web", followsApp))
	s.Await("web", 1, rollout.Succeeded)
	s.Apply(follower("web", followsApp, `rollout: {approval: required}`))
	moveStable(s, "app:2")
	moveStable(s, "app:3")
	s.Await("web", 2, rollout.Cancelled)
	s.Await("web", 3, rollout.Waiting)
	s.Do("GET /nodesets/web/rollouts/3/plan", "").Want(http.StatusOK, `app:1`, `app:3`)
	s.Do("POST /nodesets/web/rollouts/3/approve", "").Want(http.StatusForbidden, "author")
}

func TestTriggeredRolloutsKeepTheirOrder(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(appStream("app:1"), follower("app", followsApp, `rollout: {after: [db]}`), follower("db", followsApp, `rollout: {approval: required}`))
	want(t, "what app waits for", s.Await("app", 1, rollout.Waiting).Wait.For, rollout.ForNodeSet)
	s.Apply(follower("edge", `rollout: {after: [app]}`))
	s.Do("POST /apply", follower("db", `rollout: {after: [edge]}`)).Want(http.StatusUnprocessableEntity, "db after edge after app after db")
}

func TestTagsAreRefusedWithTheReason(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Do("POST /apply", follower("web", followsApp)).Want(http.StatusUnprocessableEntity, "spec.triggers.images[0].from")
	s.Do("POST /apply", doc("ImageStream", "app", `credentials: absent`)).Want(http.StatusUnprocessableEntity, "spec.credentials")
	s.Do("PUT /imagestreams/app/tags/stable", `{"ref": "app:1"}`).Want(http.StatusNotFound)
	s.Do("POST /apply", doc("ImageStream", "app", ``)+follower("web", followsApp)).Want(http.StatusOK, "has no image from app:stable")
	s.Do("PUT /imagestreams/app/tags/stable", `{}`).Want(http.StatusUnprocessableEntity, "ref")
	moveStable(s, "app:1")
	s.Await("web", 1, rollout.Succeeded)
	s.Do("DELETE /imagestreams/app/tags/stable", "").Want(http.StatusNoContent)
	s.Do("GET /imagestreams/app/tags/stable/history", "").Want(http.StatusNotFound)
	want(t, "the image after its tag is deleted", imageOn(s, "web-1"), "app:1")
}
