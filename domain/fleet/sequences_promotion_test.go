package fleet_test

import (
	"fmt"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
)

// downstream is the model of a node set that is promoted from the sequence's own. It is never rolled out.
type downstream struct {
	release string
	exists  bool
}

var production = document.KindNodeSet.Key("production", modelSet)

// sharing moves a node set's release to a VarSet, if the sequence has a promotion. The first save adds the other set.
func (s *sequence) sharing(set, release string) string {
	if s.next == nil {
		return set
	}
	set = strings.Replace(set, fmt.Sprintf("vars: {release: %q}, varsFrom: [", release), "varsFrom: [{varSet: app}, ", 1)
	set += documenttest.YAML(document.KindVarSet, "app", "vars: {release: "+release+"}")
	if !s.next.exists {
		s.next.exists = true
		set += documenttest.YAML(document.KindNodeSet, "web, environment: production",
			"nodes: {p1: {}}, template: {varsFrom: [{varSet: app}]}, promotion: {from: default/web}")
	}
	return set
}

// promote expects the release at the end of the good line and no other, whatever has been saved, tried or rolled back.
func (s *sequence) promote() {
	s.tell("promote")
	s.checkPromoted()
	_, err := s.Promote(s.Ctx, production)
	if len(s.line) == 0 || s.line[len(s.line)-1].Release == s.next.release {
		s.same("the answer with nothing to promote", fault.CodeOf(err), fault.Conflict)
		return
	}
	s.Must(err)
	s.next.release = s.line[len(s.line)-1].Release
	s.checkPromoted()
}

func (s *sequence) checkPromoted() {
	compiled, err := s.Inventory(s.Ctx, fleet.InventoryQuery{Environment: production.Environment, NodeSet: production.Name})
	s.Must(err)
	set := compiled.Sets[0]
	s.same("the promoted release", set.Vars(set.Hosts[0])[0].Value.Text(), s.next.release)
}
