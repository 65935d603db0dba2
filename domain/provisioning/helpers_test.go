package provisioning_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"rollcall/domain/dialect"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/provisioning"
	"rollcall/domain/revision"
	"rollcall/domain/source"
)

func doc(kind, name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: rollcall/v1, kind: %s, metadata: {name: %s}, spec: {%s}}\n", kind, name, spec)
}

// world is compiled documents.
type world struct {
	t         *testing.T
	revisions map[string]*revision.Revision
	catalogue provisioning.Catalogue
	// err and warnings are those of compiling.
	err      error
	warnings string
}

func compileWith(t *testing.T, input revision.Input, texts ...string) *world {
	t.Helper()
	var report fault.Report
	input.Documents, input.Digest, input.Placeholders = document.Set{}, strings.ToUpper, true
	for _, doc := range dialect.Read([]source.File{{Name: "test.yaml", Content: []byte(strings.Join(texts, "\n---\n"))}}, dialect.Options{}, &report) {
		input.Documents[doc.Key()] = doc
	}
	revisions, _ := revision.Compile(input, &report)
	w := &world{t: t, revisions: map[string]*revision.Revision{}, catalogue: input.Catalogue, err: report.Err(), warnings: fmt.Sprint(report.Warnings())}
	for _, compiled := range revisions {
		// A server describes machines from what it has stored.
		stored := new(provisioning.Set)
		reencode(t, compiled.Provisioning, stored)
		compiled.Provisioning, w.revisions[compiled.Key().Name] = stored, compiled
		for i, host := range compiled.Inventory.Hosts {
			compiled.Inventory.Hosts[i] = nil
			reencode(t, host, &compiled.Inventory.Hosts[i])
		}
	}
	return w
}

func compile(t *testing.T, texts ...string) *world {
	t.Helper()
	w := compileWith(t, revision.Input{}, texts...)
	if w.err != nil {
		t.Fatal(w.err)
	}
	return w
}

func refusal(t *testing.T, texts ...string) string {
	t.Helper()
	return fmt.Sprint(compileWith(t, revision.Input{}, texts...).err)
}

func reencode(t *testing.T, from, to any) {
	t.Helper()
	encoded, err := json.Marshal(from)
	if err == nil {
		err = json.Unmarshal(encoded, to)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func (w *world) machine(name string) revision.Machine {
	w.t.Helper()
	for _, compiled := range w.revisions {
		for _, host := range compiled.Inventory.Hosts {
			if host.Name == name {
				return revision.Machine{Revision: compiled, Host: host}
			}
		}
	}
	w.t.Fatalf("there is no machine %s", name)
	return revision.Machine{}
}

func (w *world) describe(name string) (provisioning.Description, error) {
	w.t.Helper()
	machine := w.machine(name)
	return machine.Provisioning.Describe(machine.Host, provisioning.Controller{UUID: "CONTROLLER"}, w.catalogue)
}

func (w *world) info(name string) *provisioning.Info {
	w.t.Helper()
	description, err := w.describe(name)
	if err != nil {
		w.t.Fatal(err)
	}
	return description.Info
}

// expect compares the fields that want has, as JSON. Null also stands for an absent field.
func expect(t *testing.T, got any, want string) {
	t.Helper()
	var gotFields, wantFields map[string]any
	reencode(t, got, &gotFields)
	reencode(t, json.RawMessage(want), &wantFields)
	for name, wanted := range wantFields {
		if !reflect.DeepEqual(gotFields[name], wanted) {
			t.Errorf("%s = %v\nwant %v", name, gotFields[name], wanted)
		}
	}
}

func expectText(t *testing.T, got any, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(fmt.Sprint(got), want) {
			t.Errorf("no %q in %v", want, got)
		}
	}
}
