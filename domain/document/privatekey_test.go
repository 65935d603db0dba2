package document_test

import (
	"testing"

	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fault"
)

func TestOnlyAKeyThatChangesIsChecked(t *testing.T) {
	t.Parallel()
	open := func(values string) *document.Document {
		doc, err := document.Parse(document.KindSecret.Key("", "key"), documenttest.YAML(document.KindSecret, "key", "values: {"+values+"}"))
		if err != nil {
			t.Fatal(err)
		}
		return doc
	}
	stored := open("privateKey: junk from the first release")
	for values, refused := range map[string]bool{
		"privateKey: junk from the first release, username: git": false,
		"privateKey: '" + document.Mask + "', username: git":     false,
		"password: another":      false,
		"privateKey: other junk": true,
	} {
		var report fault.Report
		doc := open(values)
		doc.Unmask(stored, &report)
		if doc.CheckPrivateKey(stored, &report); report.Failed() != refused {
			t.Errorf("%s: %v", values, report.Err())
		}
	}
}
