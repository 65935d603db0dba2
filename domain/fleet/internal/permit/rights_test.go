package permit_test

import (
	"strings"
	"testing"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fault"
	. "rollcall/domain/fleet/fleettest"
)

// saveWith applies documents as someone who has only the grants.
func saveWith(f *Fleet, grants string, documents ...string) error {
	parsed, err := access.ParseGrants(grants)
	f.Must(err)
	_, err = f.Apply(access.WithActor(f.Ctx, access.Actor{Name: "someone", Grants: parsed}), Edit(documents...))
	return err
}

func bare(name, spec string) string { return documenttest.YAML(document.KindNodeSet, name, spec) }

func TestASaveNeedsEachRightThatItUses(t *testing.T) {
	const (
		ofWeb = "viewer operator:default/web"
		ofAll = "operator"
	)
	for name, test := range map[string]struct{ edit, tooLittle, enough string }{
		"a role":                 {bare(Web, "nodes: {h1: {}, h2: {}}"), "viewer", ofWeb},
		"a node set's scope":     {bare("db", "nodes: {d1: {}, d2: {}}"), ofWeb, "viewer operator:default/db"},
		"an environment's scope": {bare("new", ""), "viewer operator:staging", "viewer operator:default"},
		"a playbook of another":  {strings.Replace(Playbook(Drain), "name: drain, ping", "name: Drain, ping", 1), ofWeb, ofAll},
		"writing a Secret":       {Password("second"), "operator secret:vcenter", "operator secret:db"},
		"attaching a Secret":     {Hosts(Web, "one", "h1"), ofAll, "operator secret:db"},
		"seeing a node set":      {bare(Web, "nodes: {h1: {}}, sees: [db]"), ofWeb, ofWeb + " operator:default/db"},
		"dropping approval":      {bare("guarded", "nodes: {g1: {}}"), ofAll, "operator approver"},
		"moving out of approval": {bare("guarded", approved) + bare(Web, "nodes: {h1: {}, g1: {}}"), ofAll, "operator approver"},
	} {
		t.Run(name, func(t *testing.T) {
			Run(t, func(f *Fleet) {
				f.Save(bare(Web, "nodes: {h1: {}}"), bare("db", "nodes: {d1: {}}, playbooks: [drain]"), bare("guarded", "nodes: {g1: {}}, "+approved))
				f.Refused(saveWith(f, test.tooLittle, test.edit), fault.Forbidden)
				f.Must(saveWith(f, test.enough, test.edit))
			})
		})
	}
}

func TestWhatANodeSetAlreadyUsesNeedsNoFurtherRight(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Save(bare("db", "nodes: {d1: {}}"), Hosts(Web, "one", "h1", "sees: [db]", approved))
		f.Must(saveWith(f, "viewer operator:default/web", Hosts(Web, "two", "h1", "sees: [db]", approved)))
	})
}
