// Package documenttest lets tests write documents in one line each.
package documenttest

import (
	"fmt"
	"strings"
	"testing"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/source"
)

// YAML returns the text of a document, ready to be joined to others. The name
// may be followed by other metadata, as in "web, environment: staging".
func YAML(kind document.Kind, name, spec string) string {
	return fmt.Sprintf("--- {apiVersion: %s, kind: %s, metadata: {name: %s}, spec: {%s}}\n", document.APIVersion, kind, name, spec)
}

// Read decodes the documents of a text.
func Read(text string, report *fault.Report) document.Set {
	set := document.Set{}
	for _, tree := range source.Read(source.File{Name: "test.yaml", Content: []byte(text)}, report) {
		if doc, ok := document.Decode(tree, "", report); ok {
			set[doc.Key()] = doc
		}
	}
	return set
}

// WantError fails the test unless the report has an error that mentions want, or, if that is empty, none.
func WantError(t testing.TB, report *fault.Report, want string) {
	t.Helper()
	if err := report.Err(); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want %q", err, want)
	}
}

// WantWarning is WantError for warnings.
func WantWarning(t testing.TB, report *fault.Report, want string) {
	t.Helper()
	if got := report.Warnings(); (len(got) == 0) != (want == "") || !strings.Contains(fmt.Sprint(got), want) {
		t.Errorf("got warnings %v, want %q", got, want)
	}
}
