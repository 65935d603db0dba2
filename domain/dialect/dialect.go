// Package dialect is the one door to foreign formats: it recognises input by
// its content, and picks a writer by name. The packages below it each know one format.
package dialect

import (
	"rollcall/domain/dialect/ansible"
	"rollcall/domain/dialect/dataplane"
	"rollcall/domain/dialect/fileset"
	"rollcall/domain/dialect/juju"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/source"
)

// Options fill in what the input leaves open.
type Options struct {
	// Environment is that of node sets and groups which name none.
	Environment string
	// Name replaces the name of an imported node set.
	Name string
	// VaultPassword opens the wholly encrypted files of group_vars and host_vars.
	VaultPassword string
	// Lenient is for input that will not be saved. A reversed range of hosts, which
	// would remove them from a fleet, is then only a warning.
	Lenient bool
	// Classes, if set, receives what the input says of a cluster that runs machine-controller-manager.
	Classes *Classes
}

// Read returns the documents that the files hold or convert to. It returns none
// if a file cannot be parsed, since later checks would only miss what is in it.
func Read(files []source.File, options Options, report *fault.Report) []*document.Document {
	var own, foreign, unknown []*source.Tree
	files = fileset.Unpack(files, report)
	hosts := newHostLists(files, options, report)
	for _, file := range files {
		if hosts.take(file) {
			continue
		}
		for _, tree := range source.Read(file, report) {
			for _, tree := range dataplane.Unwrap(tree) {
				switch {
				case document.Recognises(tree):
					own = append(own, tree)
				case tree.Scalar("apiVersion") != "" && tree.Scalar("kind") != "":
					foreign = append(foreign, tree)
				case hosts.TakeTree(file, tree):
				default:
					unknown = append(unknown, tree)
				}
			}
		}
	}
	parsed := !report.Failed()
	bundles, unknown := juju.Split(unknown)
	for _, tree := range unknown {
		if hosts.Excuses(tree.File) {
			report.Warnf(source.TopOf(tree), "this has no groups with hosts, children or vars, so it was left out")
			continue
		}
		report.Errorf(source.TopOf(tree), `this is not a document that Rollcall reads; start it with "apiVersion: %s" and a kind, such as NodeSet, or give an inventory with groups of hosts`, document.APIVersion)
	}
	var docs []*document.Document
	for _, tree := range own {
		if doc, ok := document.Decode(tree, options.Environment, report); ok {
			docs = append(docs, doc)
		}
	}
	pools, foreign := readPools(foreign, options, report)
	docs = append(docs, pools...)
	docs = append(docs, dataplane.Convert(foreign, options.Environment, options.Name, report)...)
	docs = append(docs, juju.Convert(bundles, options.Environment, options.Name, report)...)
	docs = hosts.addTo(docs)
	if len(docs) == 0 && options.Classes == nil && !report.Failed() {
		report.Errorf(fault.Position{File: nameOf(files)}, "there are no documents here that Rollcall reads; give its own, an Ansible inventory, CSV, a Juju bundle, or those of an OpenStack data plane, Gardener or Deckhouse")
	}
	checkRepeats(docs, report)
	if !parsed {
		return nil
	}
	return docs
}

func nameOf(files []source.File) string {
	if len(files) != 1 {
		return ""
	}
	return files[0].Name
}

func checkRepeats(docs []*document.Document, report *fault.Report) {
	first := document.Set{}
	for _, doc := range docs {
		if earlier := first[doc.Key()]; earlier != nil {
			at := earlier.At().Locate()
			report.Errorf(doc.At("metadata", "name"), "%s is also defined at %s:%d; keep one of the two", doc.Key(), at.File, at.Line)
		}
		first[doc.Key()] = doc
	}
}

// Format is a way to write an inventory.
type Format struct {
	Name      string
	MediaType string
	// FileName ends as Ansible needs it to.
	FileName string
	Write    func(*inventory.Inventory) ([]byte, error)
}

// Formats returns every format, the default first.
func Formats() []Format {
	return []Format{
		{"yaml", "application/yaml", "inventory.yml", ansible.YAML},
		{"json", "application/json", "inventory.json", ansible.JSON},
		{"ini", "text/plain; charset=utf-8", "inventory.ini", ansible.INI},
		{"script", "application/json", "inventory-list.json", ansible.Script},
		{"secret", "application/yaml", "inventory-secret.yml", dataplane.Secrets},
	}
}

// FormatNamed returns the format of a name, or the default for none.
func FormatNamed(name string) (Format, error) {
	var names []string
	for _, format := range Formats() {
		if format.Name == name || name == "" {
			return format, nil
		}
		names = append(names, format.Name)
	}
	return Format{}, fault.New(fault.Invalid, "There is no format %.40q; %s", name, fault.Suggest(name, names))
}
