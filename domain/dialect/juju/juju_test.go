package juju_test

import (
	"fmt"
	"strings"
	"testing"

	"rollcall/domain/dialect"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/source"
)

const bundle = `
name: shop
default-base: ubuntu@22.04/stable
variables: {origin: &origin distro}
machines:
  0: {constraints: mem=8G}
  "3": {series: focal}
applications:
  web:
    charm: cs:~shop/web-12
    num_units: 3
    to: [lxd:db, lxd:db/1, "kvm:new"]
    options: {source: *origin}
    bindings: {"": alpha}
  db:
    charm: ch:db
    num_units: 2
    to: [0, "lxd:3"]
    storage: {data: "fast,10G,2", logs: }
  cache: {charm: cache, num_units: 2, to: [db], constraints: cores=2}
  worker: {charm: worker, num_units: 2, series: noble}
  monitor: {charm: monitor}
  router: {charm: router}
relations:
  - [monitor:juju-info, worker]
  - [router:db, db]
  - [web, cache]
`

// read returns a line for each node and application, and the problems.
func read(texts ...string) (outline, problems string) {
	var report fault.Report
	var files []source.File
	for i, text := range texts {
		files = append(files, source.File{Name: fmt.Sprint("file", i), Content: []byte(text)})
	}
	for _, doc := range dialect.Read(files, dialect.Options{}, &report) {
		switch spec := doc.Spec.(type) {
		case *document.Application:
			outline += fmt.Sprintln(doc.Metadata.Name, spec.Revision, spec.Subordinate, spec.Constraints, spec.Bindings, spec.Storage)
		case *document.NodeSet:
			for _, node := range spec.Nodes {
				outline += fmt.Sprintln(node.Name, node.Value.Applications, node.Value.Parent, node.Value.Base.Version, node.Value.Constraints)
			}
		}
	}
	return strings.Join(strings.FieldsFunc(outline, func(r rune) bool { return r == ' ' }), " "), fmt.Sprint(report.Err(), report.Warnings())
}

func expect(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
}

func TestUnitsLandWhereTheirPlacementSays(t *testing.T) {
	t.Parallel()
	outline, problems := read(bundle)
	expect(t, strings.ReplaceAll(outline, " \n", "\n"), `web 12 false [{ alpha}] []
db 0 false [] [{data fast,10G,2} {logs 1}]
cache 0 false cores=2 [] []
worker 0 false [] []
monitor 0 true [] []
router 0 true [] []
shop-0 [db/0 cache/0] mem=8192M
shop-0-lxd-0 [web/0] shop-0
shop-3 [] 20.04
shop-3-lxd-0 [db/1 cache/1] shop-3
shop-3-lxd-1 [web/1] shop-3
shop-4 []
shop-4-kvm-0 [web/2] shop-4
shop-5 [worker/0 monitor] 24.04
shop-6 [worker/1 monitor] 24.04
`)
	expect(t, problems, "<nil>", "file0:13: applications.web.options: Rollcall has no use", "router has no units, so it is taken for a subordinate; it is related to db")
}

func TestAnOverlayMergesReplacesAndDeletes(t *testing.T) {
	t.Parallel()
	const overlay = `
machines: {0: , 1: }
applications:
  web:
  cache: {num_units: 1, constraints: ""}
  db: {to: [1, 0], storage: {data: 1T}, revision: 4}
  extra: {charm: extra, num_units: 1, to: [lxd]}
`
	for _, texts := range [][]string{{bundle, overlay}, {overlay, bundle}, {bundle + "---" + overlay}} {
		outline, problems := read(texts...)
		expect(t, problems, "<nil>")
		expect(t, outline, "db 4 false [] [{data 1T,1} {logs 1}]\ncache 0 false [] []\n", "shop-0 [db/1] \nshop-1 [db/0 cache/0] \n", "shop-2-lxd-0 [extra/0]")
		if strings.Contains(outline, "web") {
			t.Errorf("web is left in\n%s", outline)
		}
	}
}

func TestAllMistakesAreReportedTogether(t *testing.T) {
	t.Parallel()
	_, problems := read(`machines: {0: , 1: , first: }
services:
  many: {charm: a, num_units: 1, to: [0, 0]}
  lost: {charm: a, num_units: 3, to: [7, nowhere, "docker:0"]}
  far: {charm: a, num_units: 2, to: [many]}
  hen: {charm: a, num_units: 1, to: [egg/0]}
  egg: {charm: a, num_units: 1, to: [hen/0]}
  bad: {charm: a, constraints: mem=4g, storage: {data: "ebs,10g"}, colour: red}
relations: [[many, absent], [many]]
`)
	expect(t, problems, "file0:1: machines.1: no placement uses machine 1", "machines.first: a machine's id is a number",
		"file0:3: services.many.to: too many placements", "lost.to[0]: cannot place lost/0 on \"7\": the bundle has no machine 7",
		"no application nowhere", "lost.to[2]", "there is no unit many/1", "depends on this one", `"mem=4g"`, `"ebs,10g"`,
		"bad.colour: this field is not known", "relations[0][1]: the bundle has no application absent", "relations[1]: a relation has two ends")
}

func FuzzRead(f *testing.F) {
	f.Add(bundle)
	f.Fuzz(func(t *testing.T, text string) {
		first, _ := read(text)
		if second, _ := read(text); first != second {
			t.Errorf("read once as\n%s\nand then as\n%s", first, second)
		}
	})
}
