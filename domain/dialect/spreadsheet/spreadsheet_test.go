package spreadsheet_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"rollcall/domain/dialect/spreadsheet"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/source"
)

const clean = `name,address,groups,ssh port,label:rack,http_port,version,mode,enabled,note
web-1,192.0.2.1,web eu,2222,a,80,1.10,0644,true,café
web-2,192.0.2.2,web,,b,8080,1.20,,false,
`

const cleanNodes = `{"web-1":{"address":"192.0.2.1","ssh":{"port":2222},"groups":["web","eu"],"labels":{"rack":"a"},` +
	`"vars":{"http_port":80,"version":"1.10","mode":"0644","enabled":true,"note":"café"}},` +
	`"web-2":{"address":"192.0.2.2","groups":["web"],"labels":{"rack":"b"},"vars":{"http_port":8080,"version":"1.20","enabled":false}}}`

func file(name, content string) source.File { return source.File{Name: name, Content: []byte(content)} }

func nodes(content string) (string, *fault.Report) {
	var report fault.Report
	var all []byte
	for _, doc := range spreadsheet.Read([]source.File{file("hosts.csv", content)}, "", "", &report) {
		encoded, _ := json.Marshal(doc.Spec.(*document.NodeSet).Nodes)
		all = append(all, encoded...)
	}
	return string(all), &report
}

func TestSheetsAsPeopleSaveThemReadAlike(t *testing.T) {
	t.Parallel()
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(replace(",", "\t", "\n", "\r\n"))
	header, _, _ := strings.Cut(clean, "\n")
	for name, saved := range map[string]string{
		"clean": clean, "CRLF and BOM": "\uFEFF" + replace("\n", "\r\n"), "CR": replace("\n", "\r"), "semicolons": replace(",", ";"), "Unicode text": wide,
		"separator line": "sep=;\n" + replace(",", ";"), "titles": "Our hosts,,,\nAs of: May\n\n" + clean, "spaces": replace(",", " , "),
		"empty rows and columns": replace("\n", ",,\n,,,\n\n"), "quoted": `"` + strings.TrimSuffix(replace(",", `","`, "\n", "\"\n\""), `"`),
		"other headers": replace("name", "Host Name", "address", "IP", "ssh port", "SSH_Port", "http_port", "HTTP Port", "note", "Note"),
		"capitals":      replace(header, "NAME,ADDRESS,GROUPS,SSH PORT,LABEL:rack,HTTP_PORT,Version,Mode,Enabled,Note", "true", "TRUE", "false", "No"), "kept zeros": replace("0644", `"=""0644"""`), "pages": replace("web-2", header+"\nweb-2"),
	} {
		if got, report := nodes(saved); got != cleanNodes || report.Failed() || len(report.Warnings()) > 0 {
			t.Errorf("%s: got %s, %v, %v", name, got, report.Err(), report.Warnings())
		}
		if !spreadsheet.Recognises(file("body", saved)) {
			t.Errorf("%s is not recognised by its content", name)
		}
	}
}

func TestOtherFormatsAreNotTakenForSheets(t *testing.T) {
	t.Parallel()
	for _, content := range []string{
		"host\nother\n", "[web]\nname\n", "server\tx=1\n", "columns: [a, name, b]\n", "all:\n  vars:\n    csv: |\n      name,address\n", "# name,address\nweb-1\n",
	} {
		if spreadsheet.Recognises(file("body", content)) {
			t.Errorf("%q is taken for CSV", content)
		}
	}
}

func TestDoubtfulSheetsAreRefusedWithPlaceAndCause(t *testing.T) {
	t.Parallel()
	for content, want := range map[string]string{
		"web-1,192.0.2.1\n":                    "hosts.csv:1: no row names the columns",
		"name,address\n":                       "hosts.csv:1: there are no hosts",
		"name,ip,address\na,,\n":               `the columns "ip" and "address" are both its address`,
		"Title\nname,note\na,one,two\n":        "hosts.csv:3: this row has 3 cells",
		"name,note\na,\"open\nb,x\n":           "hosts.csv:2: a quote",
		"name,note\na,1\na,2\n":                "hosts.csv:3: a is also at hosts.csv:2",
		"name,note\n,1\n":                      "hosts.csv:2: this row has no name",
		"name,cpus\na,1\nTotal,1\n":            `hosts.csv:3: "Total" is not the name of a host`,
		"name;ip\na;192168001001\n":            `hosts.csv:2: ip: "192168001001" is not an address`,
		"name,port\na,ssh\n":                   `hosts.csv:2: port: "ssh" is not a port`,
		"name,user\na,-oProxyCommand\n":        "hosts.csv:2: ssh.user:",
		"name,note\na,caf\xe9\n":               "hosts.csv:2: this is not UTF-8",
		"name,node set\na,Web Servers\n":       "hosts.csv:2:",
		"name,labels\na,rack=a tier=primary\n": "hosts.csv:2: labels: expected labels",
	} {
		if _, report := nodes(content); !strings.Contains(fmt.Sprint(report.Err()), want) {
			t.Errorf("%q: got %v, want %q", content, report.Err(), want)
		}
	}
}

func TestDoubtfulCellsStayTextWithAWarning(t *testing.T) {
	t.Parallel()
	got, report := nodes("name;ratio;motd;;cpus\na;1,5;{{ 7*7 }};stray;n/a\nb;;;;4\n")
	if want := `{"a":{"vars":{"ratio":"1,5","motd":{"__ansible_unsafe":"{{ 7*7 }}"},"cpus":"n/a"}},"b":{"vars":{"cpus":"4"}}}`; got != want || len(report.Warnings()) != 4 {
		t.Errorf("got %s with %v", got, report.Warnings())
	}
}

func TestColumnsSaysHowEachWasUnderstood(t *testing.T) {
	t.Parallel()
	want := []spreadsheet.Column{
		{Header: "Host", Meaning: "the machine's name", Example: "a"},
		{Header: "Port", Meaning: "the SSH port", Example: "22"},
		{Header: "var:port", Meaning: "the variable port, as numbers", Example: "80"},
	}
	if diff := cmp.Diff(want, spreadsheet.Columns(file("x.csv", "Host,Port,var:port\na,,80\nb,22,81\n"))); diff != "" {
		t.Error(diff)
	}
}

func TestExportKeepsFormulasAsTextAndReadsBack(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	labels := map[string]string{"a": "=1+1", "b": "@SUM(A1)", "c": "'-1"}
	if err := spreadsheet.Output([]spreadsheet.Machine{{Name: "web-1", NodeSet: "web", Address: "192.0.2.1", State: "new", Labels: labels}})(&out); err != nil {
		t.Fatal(err)
	}
	if want := "name,node set,address,state,up to date,label:a,label:b,label:c\nweb-1,web,192.0.2.1,new,false,'=1+1,'@SUM(A1),''-1\n"; out.String() != want {
		t.Errorf("got %q", out.String())
	}
	if got, report := nodes(out.String()); got != `{"web-1":{"address":"192.0.2.1","labels":{"a":"=1+1","b":"@SUM(A1)","c":"'-1"}}}` || len(report.Warnings()) != 1 {
		t.Errorf("read back %s, %v", got, report.Warnings())
	}
}

func TestAnExportsLeasesAndHoldsAreNotImported(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	held := spreadsheet.Machine{Name: "web-1", NodeSet: "web", Address: "192.0.2.1", Leases: []string{"192.0.2.9 (lan)"}, Hold: "On hold by admin."}
	if err := spreadsheet.Output([]spreadsheet.Machine{held})(&out); err != nil {
		t.Fatal(err)
	}
	if got, _ := nodes(out.String()); got != `{"web-1":{"address":"192.0.2.1"}}` || !strings.HasSuffix(out.String(), ",192.0.2.9 (lan),On hold by admin.\n") {
		t.Errorf("%q reads back as %s", out.String(), got)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(clean)
	f.Add("Title\r\n\"Host\";labels\r\na;\"x=1;y=2\"\r\n")
	f.Fuzz(func(t *testing.T, content string) {
		if got, report := nodes(content); got == "" && !report.Failed() {
			t.Error("no hosts, and no error")
		}
	})
}
