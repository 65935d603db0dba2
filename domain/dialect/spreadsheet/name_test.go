package spreadsheet_test

import (
	"strings"
	"testing"

	"rollcall/domain/dialect/spreadsheet"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/source"
)

func TestWhichNodeSetAFileGoesTo(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		file, want string
		byFile     bool
		saved      map[string]string // a host of each node set
	}{
		{file: "racks.csv", want: "hosts"},
		{file: "racks.csv", want: "racks", byFile: true},
		{file: "in/Racks Zürich (2).CSV", want: "racks-zurich-2", saved: map[string]string{"hosts": "other"}},
		{file: "racks.csv", want: "hosts", byFile: true, saved: map[string]string{"hosts": "a"}},
		{file: "racks.csv", want: "racks", saved: map[string]string{"racks": "a"}},
		{file: "racks.csv", want: "hosts", saved: map[string]string{"racks": "other"}},
		{file: "racks.csv", want: "", saved: map[string]string{"racks": "other", "hosts": "another"}},
		{file: "web.csv", want: "web-hosts", byFile: true},
		{file: "all.csv", want: "all-hosts", byFile: true},
		{file: "東京.csv", want: "hosts", byFile: true},
		{file: "stdin", want: "hosts", saved: map[string]string{"hosts": "other"}},
	} {
		var report fault.Report
		saved := func(key document.Key) *document.Document {
			if key.Kind != document.KindNodeSet || c.saved[key.Name] == "" {
				return nil
			}
			return spreadsheet.Read([]source.File{file("saved.csv", "name\n"+c.saved[key.Name])}, "", key.Name, &report)[0]
		}
		got := spreadsheet.ReadInto(spreadsheet.Target{ByFile: c.byFile, Saved: saved}, []source.File{file(c.file, "name,groups\na,web\nb,db\n")}, &report)[0].Metadata.Name
		if report.Failed() {
			got = ""
		}
		if got != c.want {
			t.Errorf("%+v: got %q (%v)", c, got, report.Err())
		}
	}
}

func TestDecodingANamedEncoding(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{
		{"Windows-1252", "Z\xfcrich \x80", "Zürich €"}, {"cp1250", "\xa3\xf3d\x9f", "Łódź"}, {"shift_jis", "\x93\x8c\x8b\x9e", "東京"},
		{"windows-1252", "\uFEFFZürich", "Zürich"}, {"shift_jis", "a\n\x93", "f:2: this is not shift_jis text"},
	} {
		var report fault.Report
		got := string(spreadsheet.Decode(file("f", c[1]), c[0], &report).Content)
		if report.Failed() {
			got = report.Err().Error()
		}
		if !strings.Contains(got, c[2]) {
			t.Errorf("%q in %s: got %q, want %q", c[1], c[0], got, c[2])
		}
	}
	for _, offered := range spreadsheet.Encodings() {
		var report fault.Report
		if spreadsheet.Decode(file("f", "name"), offered.Name, &report); report.Failed() {
			t.Error(report.Err())
		}
	}
}
