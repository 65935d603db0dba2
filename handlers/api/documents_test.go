package api_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rollcall/cmd/rollcall/server"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/audit"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
)

var doc = documenttest.YAML

const lan = `subnets: [{name: main, cidr: 192.0.2.0/24, ranges: [{start: 192.0.2.10, end: 192.0.2.99}]}]`

// summary gives a plan as "set/machine action reasons", a line each.
func summary(plan fleet.Plan) string {
	var lines []string
	for _, set := range plan.NodeSets {
		for _, machine := range set.Machines {
			lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s/%s %s %s", set.Name, machine.Name, machine.Action, strings.Join(machine.Reasons, ","))))
		}
	}
	return strings.Join(lines, "\n")
}

func want[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestAPlanNamesWhatASharedChangeReachesAndSavesNothing(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	created := s.Apply(
		doc("VarSet", "common", `vars: {port: 80}`),
		doc("NodeSet", "web", `template: {varsFrom: [{varSet: common}]}, nodes: {web-1: {}, web-2: {vars: {port: 81}}}`),
		doc("NodeSet", "db", `nodes: {db-1: {}}`),
		doc("NodeSet", "proxy", `sees: [web], nodes: {proxy-1: {}}`),
	)
	want(t, "first plan", summary(created), "db/db-1 create\nproxy/proxy-1 create\nweb/web-1 create\nweb/web-2 create")

	edit := doc("VarSet", "common", `vars: {port: 8080}`)
	plan := servertest.Decode[fleet.Plan](s.Do("POST /plan", edit).Want(http.StatusOK))
	want(t, "plan", summary(plan), "proxy/proxy-1 reconfigure sees.web\nweb/web-1 reconfigure vars.port")
	s.Do("GET /machines/web-1/vars", "").Want(http.StatusOK, `"port":{"value":80,"source":"VarSet common","shadowed":[]}`)

	s.Do("POST /apply", edit, "If-Match", "another").Want(http.StatusPreconditionFailed)
	s.Do("POST /apply", edit, "If-Match", plan.ID).Want(http.StatusOK)
	s.Do("GET /machines/web-2/vars", "").Want(http.StatusOK, `"value":81`, `"shadowed":[{"value":8080,"source":"VarSet common"}]`)
	s.Do("POST /apply", edit).Want(http.StatusOK, `"documents":[]`, `"nodeSets":[]`, `"warnings":[]`)
}

func TestAGroupReachesItsOldAndNewMembers(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(doc("NodeSet", "web", `nodes: {web-1: {groups: [edge]}, web-2: {}}`), doc("NodeSet", "db", `nodes: {db-1: {}}`))
	for _, step := range []struct{ spec, plan string }{
		{`children: [edge], vars: {x: 1}`, "web/web-1 reconfigure vars.x,groups"},
		{`hosts: [db-1], vars: {x: 1}`, "db/db-1 reconfigure vars.x,groups\nweb/web-1 reconfigure vars.x,groups"},
		{`hosts: [db-1], vars: {x: 2}`, "db/db-1 reconfigure vars.x"},
	} {
		want(t, step.spec, summary(s.Apply(doc("Group", "prod", step.spec))), step.plan)
	}
	s.Do("DELETE /groups/prod", "").Want(http.StatusNoContent)
	s.Do("GET /machines?q=group:prod", "").Want(http.StatusOK, `"total":0`)
}

func TestDocumentsHaveVersionsAndRefuseStaleEdits(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	first := s.Do("PUT /varsets/common", "# ours\n"+doc("VarSet", "common", `vars: {big: 9223372036854775807}`)).Want(http.StatusCreated, "9223372036854775807")
	etag := first.Header.Get("ETag")
	want(t, "ETag after sending the JSON back", s.Do("PUT /varsets/common", first.Body, "If-Match", etag).Want(http.StatusOK).Header.Get("ETag"), etag)
	s.Do("GET /varsets/common/source", "").Want(http.StatusOK, "# ours")

	s.Do("PUT /varsets/common", doc("VarSet", "common", `vars: {n: 2}`), "If-Match", etag).Want(http.StatusOK)
	s.Do("PUT /varsets/common", doc("VarSet", "common", `vars: {n: 3}`), "If-Match", etag).Want(http.StatusPreconditionFailed, "admin saved version 2")
	s.Do("DELETE /varsets/common", "", "If-Match", etag).Want(http.StatusPreconditionFailed)
	s.Do("PUT /varsets/common", doc("VarSet", "other", ``)).Want(http.StatusUnprocessableEntity, "metadata.name")
	s.Do("GET /varsets/common?version=1", "").Want(http.StatusOK, "big")

	s.Apply(doc("NodeSet", "web", `template: {varsFrom: [{varSet: common}]}`))
	s.Do("DELETE /varsets/common", "").Want(http.StatusConflict, "NodeSet web")
	s.Do("DELETE /nodesets/web", "").Want(http.StatusNoContent)
	s.Do("DELETE /varsets/common", "").Want(http.StatusNoContent)
	s.Do("GET /varsets/common", "").Want(http.StatusNotFound)
	s.Do("GET /varsets/common/versions", "").Want(http.StatusOK, `"total":3`, `"deleted":true`)

	var actions []string
	for _, entry := range servertest.Get[paging.Page[audit.Entry]](s.Client, "/audit").Items {
		actions = append(actions, entry.Action+" "+entry.Subject)
	}
	want(t, "audit log", actions, []string{"delete VarSet common", "delete NodeSet web", "create NodeSet web", "update VarSet common", "create VarSet common"})
}

func TestEditingANodeKeepsTheRestAsWritten(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply("apiVersion: rollcall/v1\nkind: NodeSet\nmetadata: {name: web}\nspec:\n  nodes:\n    # the old one\n    web-1: {}\n")
	s.Do("PUT /nodesets/web/nodes/a%2Fb%20c", `{"vars": {"mode": "0644"}}`).Want(http.StatusCreated)
	s.Do("PUT /nodesets/web/nodes/a%2Fb%20c", "vars: {mode: '0600'}").Want(http.StatusOK, "vars.mode")
	s.Do("PUT /nodesets/web/nodes/web-3", "adress: x").Want(http.StatusUnprocessableEntity, "address")
	s.Do("GET /machines/a%2Fb%20c/vars", "").Want(http.StatusOK, `"0600"`)
	s.Do("DELETE /nodesets/web/nodes/a%2Fb%20c", "").Want(http.StatusNoContent)
	s.Do("DELETE /nodesets/web/nodes/absent", "").Want(http.StatusNotFound)
	s.Do("GET /nodesets/web/source", "").Want(http.StatusOK, "    # the old one\n    web-1: {}\n")
}

func TestEnvironmentsAreApart(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(doc("NodeSet", "web", `nodes: {node1: {vars: {where: production}}}`))
	s.Do("POST /apply?environment=staging", doc("NodeSet", "web", `nodes: {node1: {vars: {where: staging}}}`)).Want(http.StatusOK)
	s.Do("POST /apply?enviroment=staging", doc("NodeSet", "web", ``)).Want(http.StatusUnprocessableEntity, "enviroment") //nolint:misspell // the point
	s.Do("GET /machines/node1/vars", "").Want(http.StatusOK, "production")
	if body := s.Do("GET /inventory?environment=staging", "").Want(http.StatusOK, "staging").Body; strings.Contains(body, "production") {
		t.Errorf("staging's inventory has production's host:\n%s", body)
	}
	s.Do("GET /environments", "").Want(http.StatusOK, `["default","staging"]`)
}

func TestBadInputIsRefusedAndNothingIsSaved(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	var bomb strings.Builder
	bomb.WriteString("a0: &a0 [x, x, x, x, x, x, x, x, x]\n")
	for i := 1; i < 12; i++ {
		fmt.Fprintf(&bomb, "a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	tiny := doc("Network", "tiny", `subnets: [{name: a, cidr: 192.0.2.0/24, ranges: [{start: 192.0.2.5, end: 192.0.2.5}]}]`)
	for body, complaint := range map[string]string{
		"a: [1,\nb: }": "not valid YAML",
		bomb.String():  "alias",
		tiny + doc("NodeSet", "web", `template: {networks: [{name: tiny}]}, nodes: {a: {}, b: {}}`): "no free address for b",
		doc("NodeSet", "web", `playbooks: [site]`):                                                  `"field":"spec.playbooks[0]","message":"Playbook site does not exist`,
		doc("NodeSet", "web", `nodez: {}`):                                                          `did you mean`,
	} {
		refusal := s.Do("POST /apply", doc("VarSet", "good", ``)+"---\n"+body).Want(http.StatusUnprocessableEntity, complaint, `"line":`)
		want(t, "content type", refusal.Header.Get("Content-Type"), "application/problem+json")
	}
	s.Do("POST /apply", "").Want(http.StatusUnprocessableEntity, "no documents")
	s.Do("PUT /freeze", strings.Repeat(" ", 9<<20), "Expect", "100-continue").Want(http.StatusRequestEntityTooLarge, "8.0 MiB")
	s.Do("POST /nodesets/web/instantiate", `{"froce": true}`).Want(http.StatusUnprocessableEntity, "force")
	for _, list := range []string{"varsets", "networks", "nodesets", "machines", "audit"} {
		s.Do("GET /"+list, "").Want(http.StatusOK, `{"items":[],"total":0,"next":null}`)
	}
}

func TestSecretsAreMaskedAndEncrypted(t *testing.T) {
	t.Parallel()
	const password = "hunter2-hunter2"
	s := servertest.Start(t, func(config *server.Config) { config.Database = "" }) // whose file is read below
	plan := s.Do("POST /apply", doc("Secret", "db", `values: {password: `+password+`}`)+
		doc("NodeSet", "web", `template: {varsFrom: [{secret: db}]}, nodes: {web-1: {}}`)).Want(http.StatusOK)
	masked := s.Do("GET /secrets/db", "").Want(http.StatusOK, "********")
	s.Do("PUT /secrets/db", masked.Body).Want(http.StatusOK)
	s.RollOut("web", rollout.Succeeded)
	changed := s.Do("POST /apply", doc("Secret", "db", `values: {password: new-`+password+`}`)).Want(http.StatusOK, "vars.password")

	var shown strings.Builder
	shown.WriteString(plan.Body + changed.Body + s.Do("GET /inventory", "").Want(http.StatusOK, "rollcall_withheld_secret").Body)
	for _, path := range []string{"/secrets", "/secrets/db/source?version=1", "/machines/web-1/vars", "/nodesets/web/pending", "/audit"} {
		shown.WriteString(s.Do("GET "+path, "").Want(http.StatusOK).Body)
	}
	s.Do("GET /machines?q=var:password=new-"+password, "").Want(http.StatusOK, `"total":0`)
	s.Do("GET /inventory?reveal=true", "").Want(http.StatusOK, ": new-"+password)
	s.Do("GET /nodesets/web/inventory?reveal=true&revision=1", "").Want(http.StatusOK, ": "+password)
	s.Do("GET /audit?limit=1", "").Want(http.StatusOK, "reveal secrets")

	s.Stop()
	files, _ := filepath.Glob(filepath.Join(s.Config.Data, "rollcall.db*"))
	for _, file := range files {
		content, _ := os.ReadFile(file)
		shown.WriteString(string(content))
	}
	if !strings.Contains(shown.String(), "SQLite format") || strings.Contains(shown.String(), password) {
		t.Errorf("the secret is in a response or in one of %v", files)
	}
}

func addressOf(s *servertest.Server, machine string) string {
	return s.Machine(machine).Addresses[0].IP.String()
}

func TestALeaseLastsAsLongAsItsMachine(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	set := func(name, nodes string) string {
		return doc("NodeSet", name, `template: {networks: [{name: lan}]}, nodes: {`+nodes+`}`)
	}
	s.Apply(doc("Network", "lan", lan), set("web", "b: {}, c: {}"))
	s.Do("POST /plan", set("web", "b: {}, c: {}, previewed: {}")).Want(http.StatusOK)
	want(t, "plan", summary(s.Apply(set("web", "a: {}, c: {}"))), "web/a create\nweb/b remove")
	want(t, "state of b", s.Machine("b").State, fleet.Retiring)
	want(t, "addresses", []string{addressOf(s, "a"), addressOf(s, "b"), addressOf(s, "c")}, []string{"192.0.2.12", "192.0.2.10", "192.0.2.11"})

	s.Do("POST /apply", set("db", "c: {}")).Want(http.StatusUnprocessableEntity, "apply both together")
	s.Do("DELETE /machines/c", "").Want(http.StatusConflict)
	s.Do("DELETE /machines/b", "").Want(http.StatusNoContent)
	want(t, "move", summary(s.Apply(set("web", "a: {}"), set("db", "c: {}, d: {}"))), "db/d create\ndb/c reconfigure groups")
	s.Restart()
	want(t, "addresses", []string{addressOf(s, "c"), addressOf(s, "d")}, []string{"192.0.2.11", "192.0.2.10"})
}

func TestConcurrentAppliesShareNoAddressAndLoseNoNode(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(doc("Network", "lan", lan), doc("NodeSet", "shared", `template: {networks: [{name: lan}]}`))
	var writers sync.WaitGroup
	for i := range 20 {
		writers.Go(func() {
			s.Apply(doc("NodeSet", fmt.Sprint("set", i), fmt.Sprintf(`nodes: {own%d: {networks: [{name: lan}]}}`, i)))
		})
		writers.Go(func() { s.Do(fmt.Sprint("PUT /nodesets/shared/nodes/node", i), "{}").Want(http.StatusCreated) })
	}
	writers.Wait()
	addresses := map[string]bool{}
	for _, machine := range servertest.Get[paging.Page[fleet.Machine]](s.Client, "/machines").Items {
		addresses[machine.Addresses[0].IP.String()] = true
	}
	want(t, "distinct addresses", len(addresses), 40)
}

func TestMachinesAreSearchedSortedAndPaged(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(
		doc("NodeSet", "web", `nodes: {Web_1: {address: "2001:db8::1", labels: {rack: "4"}}, web-2: {labels: {rack: "44", room: a b}, vars: {port: 80}}}`),
		doc("NodeSet", "db", `template: {groups: [data], vars: {port: 80}}, nodes: {x-1: {address: 192.0.2.7}}`),
	)
	s.RollOut("db", rollout.Succeeded)
	for query, names := range map[string]string{
		"": "Web_1 web-2 x-1", "q=WEB": "Web_1 web-2", "q=b_": "Web_1", "q=%25": "", "q=2001:db8": "Web_1", "q=192.0.2.7": "x-1",
		"q=set:web+label:rack=4": "Web_1", "q=label:rack": "Web_1 web-2", `q=label:room="a+b"`: "web-2", "q=group:data": "x-1",
		"q=state:ready": "x-1", "q=is:outdated": "Web_1 web-2", "q=var:port=80": "web-2 x-1", "sort=set": "x-1 Web_1 web-2", "sort=-name": "x-1 web-2 Web_1",
	} {
		var got []string
		for cursor := new(""); cursor != nil; {
			page := servertest.Get[paging.Page[fleet.Machine]](s.Client, "/machines?limit=1&cursor="+*cursor+"&"+query)
			for _, machine := range page.Items {
				got = append(got, machine.Name)
			}
			cursor = page.Next
			want(t, "total of "+query, page.Total, len(strings.Fields(names)))
		}
		want(t, query, strings.Join(got, " "), names)
	}
	s.Do("GET /machines?q=state:faild", "").Want(http.StatusUnprocessableEntity, "failed")
}

func TestOnlyTheDescriptionNeedsNoToken(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.As("").Do("GET /openapi.json", "").Want(http.StatusOK, `"/nodesets/{name}/instantiate"`, `"excludeTriggers"`)
	s.As("").Do("GET /machines", "").Want(http.StatusUnauthorized, "Bearer")
	s.As("wrong").Do("POST /apply", doc("VarSet", "x", ``)).Want(http.StatusUnauthorized)
	s.Do("GET /nothing", "").Want(http.StatusNotFound, `"status":404`)
}

func TestIfMatchTakesAListAndAStarCreatesNothing(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	set := doc("NodeSet", "web", `nodes: {a: {}}`)
	s.Do("PUT /nodesets/web", set, "If-Match", "*").Want(http.StatusPreconditionFailed, "does not exist")
	s.Do("PUT /nodesets/web", set, "If-Match", `"0"`).Want(http.StatusPreconditionFailed)
	s.Do("DELETE /nodesets/web", "", "If-Match", "*").Want(http.StatusNotFound)
	plan := servertest.Decode[fleet.Plan](s.Do("POST /plan", set).Want(http.StatusOK))
	s.Do("POST /apply", set, "If-Match", `"one", "other"`).Want(http.StatusPreconditionFailed)
	s.Do("POST /apply", set, "If-Match", `"other", "`+plan.ID+`"`).Want(http.StatusOK)
	s.Do("PUT /nodesets/web", set, "If-Match", "*").Want(http.StatusOK)
	s.Do("PUT /nodesets/web", set, "If-Match", `"1"`, "If-None-Match", "*").Want(http.StatusPreconditionFailed)
	s.Do("PUT /nodesets/web/nodes/b", `{}`, "If-Match", "*").Want(http.StatusPreconditionFailed, "no node")
	s.Do("PUT /nodesets/web/nodes/a", `{"vars": {"n": 1}}`, "If-Match", "*").Want(http.StatusOK)
	s.Do("PUT /nodesets/web", set, "If-Match", `"1", "3"`).Want(http.StatusPreconditionFailed, "version 2")
	s.Do("PUT /nodesets/web", set, "If-Match", `"1", W/"2"`).Want(http.StatusOK)
	s.Do("DELETE /nodesets/web", "", "If-Match", `"3","4"`).Want(http.StatusNoContent)
}
