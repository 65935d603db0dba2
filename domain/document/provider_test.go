package document_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/pool"
	"rollcall/domain/revision"
)

const (
	onVSphere = `vsphere: {url: "https://vcenter.example.test", credentials: account}`
	onToy     = "region: toy"
)

func cloud(spec string) string { return documenttest.YAML(document.KindCloud, "lab", spec) }

// driver fails with its name, to show that it was the one asked.
type driver string

func (d driver) Connect(context.Context, pool.Endpoint) (pool.Provider, error) {
	return nil, errors.New(string(d))
}

//nolint:paralleltest // it adds a provider
func TestTheDocumentChoosesTheProvider(t *testing.T) {
	document.AddToyProvider(t)

	t.Run("its driver is asked", func(t *testing.T) {
		drivers := pool.Connectors{document.ProviderVSphere: driver("vSphere's"), "toy": driver("the toy's")}
		for spec, want := range map[string]string{onVSphere: "vSphere's", onToy: "the toy's"} {
			read := documenttest.Read(cloud(spec), &fault.Report{})[document.KindCloud.Key("", "lab")]
			endpoint := pool.NewEndpoint(read.Spec.(*document.Cloud), "owner", strings.ToUpper)
			if _, err := drivers.Connect(t.Context(), endpoint); err.Error() != want {
				t.Errorf("%s went to %v, want %s", spec, err, want)
			}
		}
	})

	t.Run("its limits hold, and there is only one", func(t *testing.T) {
		for spec, want := range map[string]string{
			onToy + ", machineTypes: [{name: big, cpus: 1, memory: 16Gi}]": "more than the 8Gi that Toy allows",
			onToy + ", " + onVSphere: "a cloud has one provider",
		} {
			var report fault.Report
			documenttest.Read(cloud(spec), &report)
			documenttest.WantError(t, &report, want)
		}
	})

	t.Run("it fills the class", func(t *testing.T) {
		var report fault.Report
		text := cloud(onToy+", zones: [{name: a}], machineTypes: [{name: s, cpus: 1, memory: 1Gi}], images: [{name: i, template: t}]") +
			nodeSet("pool: {cloud: lab, zones: [a], image: {name: i}, min: 1}, template: {volumes: [{size: 1G}]}")
		input := inventory.Input{Documents: documenttest.Read(text, &report), Digest: strings.ToUpper}
		revisions, _ := revision.Compile(revision.Input{Input: input}, &report)
		if err := report.Err(); err != nil {
			t.Fatal(err)
		}
		compiled := revisions[0].Pool
		class := compiled.In("a").Class
		if class.Site().Places()[0] != "box-a" || class.Cards[0].PortGroup != "string" || class.DataDisks[0].Datastore != "top" {
			t.Errorf("the class lacks the toy's box, network or storage: %+v", class)
		}
		class.Settings = map[string]string{"box": "other"}
		if changes := compiled.Outdated(&class); len(changes) != 1 || changes[0].Field != "zone.box" {
			t.Errorf("a VM in another box is replaced for %v, want zone.box", changes)
		}
	})
}
