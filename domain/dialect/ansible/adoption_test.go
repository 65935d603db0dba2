package ansible_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rollcall/domain/dialect"
	"rollcall/domain/dialect/fileset"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fault"
	"rollcall/domain/source"
)

func TestAPlanWarnsOnceOfEachKind(t *testing.T) {
	files := []source.File{{Name: "hosts", Content: []byte("[web]\nweb-1\n")}}
	for i := range 132 {
		files = append(files, source.File{Name: fmt.Sprintf("host_vars/gone-%03d.yml", i), Folder: ".", Content: []byte("a: b\n")})
	}
	var plan, conversion fault.Report
	dialect.Read(files, dialect.Options{}, &plan)
	const want = "(likewise in 131 more places: host_vars/gone-001.yml, host_vars/gone-002.yml, host_vars/gone-003.yml, …)"
	if warnings := plan.Warnings(); len(warnings) != 1 || !strings.HasSuffix(warnings[0].Message, want) {
		t.Errorf("the warnings are %v, want one that ends in %s", warnings, want)
	}
	dialect.Read(files, dialect.Options{Lenient: true}, &conversion)
	if got := len(conversion.Warnings()); got != 132 {
		t.Errorf("converting gives %d warnings, want each", got)
	}
}

func TestRangesThatTogetherPassTheLimitAreNotExpanded(t *testing.T) {
	for _, text := range []string{"[a]\na[1:150000]\n[b]\nb[1:150000]\n", "a:\n  hosts:\n    a[1:150000]:\n    b[1:150000]:\n"} {
		var report fault.Report
		docs := dialect.Read([]source.File{{Name: "hosts", Content: []byte(text)}}, dialect.Options{}, &report)
		documenttest.WantError(t, &report, "more than the limit of 200000 hosts")
		if nodes := docs[0].Spec.(*document.NodeSet).Nodes; len(nodes) > 0 {
			t.Errorf("%d hosts were made of %q", len(nodes), text)
		}
	}
	var report fault.Report
	dialect.Read([]source.File{{Name: "hosts", Content: []byte("[a]\n" + strings.Repeat("a[1:6000]\n", 34))}}, dialect.Options{}, &report)
	if report.Failed() {
		t.Errorf("ranges that name the same hosts are refused: %v", report.Err())
	}
}

func TestOnlyAnInventorysOwnFolderBringsItsOtherFiles(t *testing.T) {
	top := t.TempDir()
	for _, folder := range []string{"inventories/production", "home"} {
		for name, content := range map[string]string{"hosts": "[web]\nweb-1\n", "credentials/db": "hunter2\n", "ca.pem": "x", "README.md": "x", ".env": "x"} {
			file := filepath.Join(top, folder, name)
			if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
	if err := os.Symlink("../../home/ca.pem", filepath.Join(top, "inventories/production/linked.pem")); err != nil {
		t.Fatal(err)
	}
	const own = "inventories/production/hosts [{ca.pem x} {credentials/db hunter2\n}]"
	for given, want := range map[string]string{"inventories/production": own, "inventories/production/hosts": own, "inventories": own, "home/hosts": "home/hosts"} {
		files, err := fileset.Load(filepath.Join(top, given))
		if err != nil {
			t.Fatal(err)
		}
		var report fault.Report
		docs := dialect.Read(files, dialect.Options{}, &report)
		set := docs[0].Spec.(*document.NodeSet)
		got := set.Origin.File
		if secret, found := docs[len(docs)-1].Spec.(*document.Secret); found {
			got += fmt.Sprint(" ", secret.Values)
		}
		if got != want || len(set.Nodes) != 1 {
			t.Errorf("%s gives %q and %d hosts, want %q and one", given, got, len(set.Nodes), want)
		}
	}
}
