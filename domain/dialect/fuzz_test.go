package dialect_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rollcall/domain/dialect"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/revision"
	"rollcall/domain/source"
)

// Whatever any reader accepts can be compiled and stored. The seeds have every kind and every foreign format.
func FuzzEveryDialect(f *testing.F) {
	for _, pattern := range []string{"../document/schema/testdata/*.yaml", "deckhouse/testdata/*.yaml", "gardener/testdata/*/input.yaml"} {
		seeds, _ := filepath.Glob(pattern)
		if len(seeds) == 0 {
			f.Fatalf("no file matches %s", pattern)
		}
		for _, seed := range seeds {
			content, err := os.ReadFile(seed)
			if err != nil {
				f.Fatal(err)
			}
			f.Add(content)
		}
	}
	f.Add([]byte(`apiVersion: machine.sapcloud.io/v1alpha1
kind: MachineDeployment
metadata: {name: web-a, labels: {node-group: web}, annotations: {zone: a}}
spec: {replicas: 2, selector: {matchLabels: {instance-group: web-a}}, template: {spec: {class: {name: web-a}}}}
`))
	f.Fuzz(func(t *testing.T, content []byte) {
		var report fault.Report
		docs := document.Set{}
		for _, doc := range dialect.Read([]source.File{{Name: "input", Content: content}}, dialect.Options{Classes: new(dialect.Classes)}, &report) {
			docs[doc.Key()] = doc
		}
		revisions, _ := revision.Compile(revision.Input{Input: inventory.Input{Documents: docs, Digest: strings.Clone}}, &report)
		if report.Failed() {
			return
		}
		if _, err := json.Marshal(revisions); err != nil {
			t.Error(err)
		}
		for key, doc := range docs {
			text, err := doc.YAML()
			if err == nil {
				_, err = document.Parse(key, text)
			}
			if err != nil {
				t.Errorf("%s: %v", key, err)
			}
		}
	})
}
