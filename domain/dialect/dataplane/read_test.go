package dataplane_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rollcall/domain/dialect/ansible"
	"rollcall/domain/dialect/dataplane"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/revision"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

func render(input []byte) ([]byte, *fault.Report) {
	var report fault.Report
	docs := document.Set{}
	for _, doc := range dataplane.Convert(source.Read(source.File{Name: "input", Content: input}, &report), "", "", &report) {
		docs[doc.Key()] = doc
	}
	revisions, _ := revision.Compile(revision.Input{Input: inventory.Input{Documents: docs, Digest: strings.Clone}}, &report)
	if report.Failed() {
		return nil, &report
	}
	inv := &inventory.Inventory{Reveal: func(_ *inventory.Set, variable inventory.Var) (string, bool) { return variable.Secret.Digest, true }}
	for _, compiled := range revisions {
		inv.Sets = append(inv.Sets, compiled.Inventory)
	}
	return ansible.Tree(inv.Layout()).AppendJSON(nil), &report
}

func read(t testing.TB, path ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func cases(t testing.TB, result string) (folders []string) {
	files, _ := filepath.Glob("testdata/*/" + result)
	if len(files) == 0 {
		t.Fatal("found no cases")
	}
	for _, file := range files {
		folders = append(folders, filepath.Dir(file))
	}
	return folders
}

// canonical returns JSON with sorted keys, a member a line. The generator writes the float 3.0 as 3.
func canonical(t *testing.T, text []byte) []string {
	t.Helper()
	var v value.Value
	if err := v.UnmarshalJSON(text); err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.ReplaceAll(string(v.AppendCanonical(nil)), ".0,", ","), ",")
}

// The expected inventories are those of the data plane's own generator, with the corrections that docs/other-systems.md lists.
func TestInventories(t *testing.T) {
	for _, folder := range cases(t, "expected.json") {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			got, report := render(read(t, folder, "input.yaml"))
			if report.Failed() {
				t.Fatal(report.Err())
			}
			if diff := cmp.Diff(canonical(t, read(t, folder, "expected.json")), canonical(t, got)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	for _, folder := range cases(t, "error.json") {
		var want struct{ Mentions []string }
		if err := json.Unmarshal(read(t, folder, "error.json"), &want); err != nil {
			t.Fatal(err)
		}
		_, report := render(read(t, folder, "input.yaml"))
		message := strings.ToLower(fmt.Sprint(report.Err(), report.Warnings()))
		for _, word := range want.Mentions {
			if !report.Failed() || !strings.Contains(message, word) {
				t.Errorf("%s: want an error that mentions %q, got %s", folder, word, message)
			}
		}
	}
}

const liveHost = `
{kind: NetConfig, spec: {networks: [{name: ctlplane, dnsDomain: ctl.test, subnets: [
  {name: s, cidr: 192.0.2.0/24, allocationRanges: [{start: 192.0.2.10, end: 192.0.2.20}]}]}]}}
--- {kind: OpenStackDataPlaneNodeSet, metadata: {name: web}, spec: {preProvisioned: true,
  nodeTemplate: {networks: [{name: ctlplane, subnetName: s}]}, nodes: {ash: {}}}}
`

func TestIPSetsKeepLiveHostsFromBeingRenumbered(t *testing.T) {
	const ipSet = "--- {kind: IPSet, metadata: {name: %s}, status: {reservations: [{network: ctlplane, subnet: s, address: %s}]}}"
	for _, test := range []struct{ ipSet, address, warning string }{
		{fmt.Sprintf(ipSet, "ash", "192.0.2.17"), "192.0.2.17", ""},
		{fmt.Sprintf(ipSet, "other", "192.0.2.10"), "192.0.2.11", "its addresses are excluded"},
		{"", "192.0.2.10", "import its IPSet too"},
	} {
		got, report := render([]byte(liveHost + test.ipSet))
		documenttest.WantError(t, report, "")
		documenttest.WantWarning(t, report, test.warning)
		if want := fmt.Sprintf(`"ctlplane_ip":%q`, test.address); !strings.Contains(string(got), want) {
			t.Errorf("want %s in %s", want, got)
		}
	}
}

func FuzzConvert(f *testing.F) {
	f.Add([]byte(liveHost))
	for _, folder := range cases(f, "input.yaml") {
		f.Add(read(f, folder, "input.yaml"))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		if got, report := render(input); !report.Failed() && !json.Valid(got) {
			t.Errorf("the inventory is not JSON: %s", got)
		}
	})
}
