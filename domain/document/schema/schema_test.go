package schema_test

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"

	"rollcall/domain/document"
	"rollcall/domain/document/schema"
)

// validate returns the kinds in a YAML stream, and what the published schema finds wrong with them.
func validate(t *testing.T, text string) (kinds []string, problems error) {
	t.Helper()
	var published jsonschema.Schema
	encoded, err := json.Marshal(schema.Documents())
	if err := errors.Join(err, json.Unmarshal(encoded, &published)); err != nil {
		t.Fatal(err)
	}
	resolved, err := published.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var doc map[string]any
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			return kinds, problems
		} else if err != nil {
			t.Fatal(err)
		}
		kinds, problems = append(kinds, doc["kind"].(string)), errors.Join(problems, resolved.Validate(doc))
	}
}

func TestExamplesOfEveryKindAreValid(t *testing.T) {
	t.Parallel()
	names, _ := filepath.Glob("testdata/*.yaml")
	all := []string{"{apiVersion: rollcall/v1, kind: Group, metadata: {name: web}, spec: {priority: 2, vars: {a: [1]}}}\n"}
	for _, name := range names {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, string(text))
	}
	kinds, problems := validate(t, strings.Join(all, "---\n"))
	if problems != nil {
		t.Error(problems)
	}
	for _, kind := range document.Kinds() {
		if !strings.Contains(strings.Join(kinds, " "), string(kind)) {
			t.Errorf("no example is a %s", kind)
		}
	}
}

func TestMistakesAreFound(t *testing.T) {
	t.Parallel()
	for _, rest := range []string{
		"kind: NodeSat, metadata: {name: a}",
		"kind: NodeSet, metadata: {}",
		"kind: NodeSet, metadata: {name: a}, spec: {nodes: {a: {adress: x}}}",
		"kind: NodeSet, metadata: {name: a}, spec: {nodes: [a]}",
		"kind: NodeSet, metadata: {name: a}, spec: {template: {ssh: {port: ssh}}}",
		"kind: VarSet, metadata: {name: a}, spec: {nodes: {}}",
	} {
		if _, problems := validate(t, "{apiVersion: rollcall/v1, "+rest+"}"); problems == nil {
			t.Errorf("%s is taken as valid", rest)
		}
	}
}
