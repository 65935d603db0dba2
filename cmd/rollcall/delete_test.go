package main

import (
	"encoding/json"
	"net/http"
	"testing"

	"rollcall/domain/fleet"
)

func TestDeletingWhatFilesHold(t *testing.T) {
	t.Parallel()
	const (
		vars = "apiVersion: rollcall/v1\nkind: VarSet\nmetadata: {name: common}\nspec: {vars: {a: 1}}\n"
		web  = "apiVersion: rollcall/v1\nkind: NodeSet\nmetadata: {name: web}\nspec: {template: {varsFrom: [{varSet: common}]}, nodes: {web-1: {}}}\n"
	)
	s := newSession(t)
	s.write("all/vars.yaml", vars, "all/web.yaml", web, "inv/hosts", "[db]\ndb-1\n[db:vars]\nport=1\n", "more.csv", "name\ndb-2\n")
	s.rollcall("apply -f ~/all -f ~/inv", 0)

	s.rollcall("delete -f ~/all/vars.yaml -f ~/inv", 1, "VarSet common is in use by NodeSet web")
	s.rollcall("delete nodeset web --dry-run", 1, "--dry-run goes with -f")
	s.rollcall("delete nodeset web -f ~/all", 1, "either")
	s.rollcall("delete -f ~/all --plan stale", 1, "no longer the one that was reviewed")
	s.rollcall("delete -f ~/inv --environment staging", 0, "NodeSet inventory in staging does not exist", "No changes.")
	var plan fleet.Plan
	if err := json.Unmarshal([]byte(s.rollcall("delete -f ~/all --dry-run -o json", 0)), &plan); err != nil {
		t.Fatal(err)
	}
	s.rollcall("get nodesets", 0, "web", "inventory")
	s.rollcall("delete -f ~/all --plan "+plan.ID, 0, "- delete VarSet common", "- remove web-1", "Deleted 2 documents")
	s.Do("GET /varsets/common", "").Want(http.StatusNotFound)

	// A list takes away no host that it does not name.
	s.rollcall("apply -f ~/more.csv --name inventory --add", 0, "1 to create, 0 to replace, 0 to reconfigure, 0 to remove")
	s.rollcall("delete -f ~/more.csv --name inventory", 0, "NodeSet inventory stays", "- remove db-2", "0 to reconfigure, 1 to remove")
	s.rollcall("delete -f ~/inv", 0, "- delete NodeSet inventory", "- delete Group db")
}

func TestASecondListOfHostsLosesNone(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	s.write("first.csv", "name\na\nb\n", "new/hosts.csv", "name\nd\n")
	s.rollcall("apply -f ~/first.csv", 0, "+ create NodeSet hosts")
	s.write("racks.csv", "name;address;groups;city\r\nc;192.0.2.3;eu;Z\xfcrich\r\n")
	s.rollcall("apply -f ~/racks.csv", 1, "racks.csv:2", "--encoding", "windows-1252")
	s.rollcall("apply -f ~/racks.csv --encoding klingon", 1, `no encoding "klingon"`)
	s.rollcall("apply -f ~/racks.csv --encoding windows-1252", 0, "+ create NodeSet racks", `192.0.2.3  eu,racks  city="Zürich"`, "0 to remove")
	s.write("first.csv", "name\na\n")
	s.rollcall("apply -f ~/first.csv", 0, "~ update NodeSet hosts", "- remove b")
	s.rollcall("plan -f ~/new/hosts.csv", 0, "this replaces all of NodeSet hosts", "--add")
	s.rollcall("apply -f ~/new/hosts.csv --add", 0, "+ create d", "0 to remove")
}
