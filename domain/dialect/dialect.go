// Package dialect is the one door to foreign formats: it recognises input by
// its content, and picks a writer by name. The packages below it each know one format.
package dialect

import (
	"slices"
	"strconv"

	"rollcall/domain/dialect/ansible"
	"rollcall/domain/dialect/dataplane"
	"rollcall/domain/dialect/deckhouse"
	"rollcall/domain/dialect/fileset"
	"rollcall/domain/dialect/gardener"
	"rollcall/domain/dialect/juju"
	"rollcall/domain/dialect/mcm"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/source"
)

// Options fill in what the input leaves open.
type Options struct {
	// Environment is that of node sets and groups which name none.
	Environment string
	// Name replaces the name of an imported node set.
	Name string
	// NameByFile names the node set of a CSV after its file, even if it is the first.
	NameByFile bool
	// Add keeps the hosts that a node set has, and that a list of hosts lacks.
	Add bool
	// Encoding is that of CSV files without a byte-order mark, if it is not UTF-8.
	Encoding string
	// Saved is nil where there is no server.
	Saved *Library
	// VaultPassword opens the wholly encrypted files of group_vars and host_vars. JoinVaultPasswords makes it of several.
	VaultPassword string
	// Lenient is for input that will not be saved. A reversed range of hosts, which
	// would remove them from a fleet, is then only a warning.
	Lenient bool
	// Classes, if set, receives what the input says of a cluster that runs machine-controller-manager.
	Classes *Classes
}

// Library is a server's documents.
type Library struct {
	// Find returns nil for one that is not stored.
	Find func(document.Key) *document.Document
}

// Read returns the documents that the files hold or convert to. It returns none
// if a file cannot be parsed, since later checks would only miss what is in it.
func Read(files []source.File, options Options, report *fault.Report) []*document.Document {
	var docs []*document.Document
	var foreign, unknown []*source.Tree
	var decoding fault.Report // apart, since its errors leave the input parsed
	files = fileset.Unpack(files, report)
	hosts := newHostLists(files, options, report)
	for _, file := range files {
		if hosts.take(file) {
			continue
		}
		for tree := range source.Each(file, report) {
			for _, tree := range unwrap(tree, report) {
				switch {
				case document.Recognises(tree):
					if doc, ok := document.Decode(tree, options.Environment, &decoding); ok {
						docs = append(docs, doc)
					}
				case tree.Scalar("apiVersion") != "" && tree.Scalar("kind") != "":
					foreign = append(foreign, tree)
				case hosts.takeTree(file, tree):
				default:
					unknown = append(unknown, tree)
				}
			}
		}
	}
	parsed := !report.Failed()
	report.Include(&decoding)
	bundles, unknown := juju.Split(unknown)
	for _, tree := range unknown {
		if hosts.Excuses(tree.File) {
			hosts.briefly(func() {
				report.Warnf(source.TopOf(tree), "%s", ansible.NoGroups)
			})
			continue
		}
		report.Errorf(source.TopOf(tree), `this is not a document that Rollcall reads; start it with "apiVersion: %s" and a kind, such as NodeSet, or give an inventory with groups of hosts`, document.APIVersion)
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

// unwrap returns the items of a page of Rollcall's API or of a Kubernetes list, or else the tree itself.
func unwrap(tree *source.Tree, report *fault.Report) []*source.Tree {
	items := tree.Items("items")
	if len(items) == 0 || tree.Has("kind") || !document.Recognises(items[0]) {
		return dataplane.Unwrap(tree)
	}
	if total, err := strconv.Atoi(tree.Scalar("total")); err == nil && total > len(items) {
		report.Warnf(source.TopOf(tree).Field("total"), "this page has only %d of %d documents; the others stay as they are", len(items), total)
	}
	return items
}

func nameOf(files []source.File) string {
	switch {
	case len(files) == 1:
		return files[0].Name
	case len(files) == 0, slices.ContainsFunc(files, func(file source.File) bool { return file.Folder != files[0].Folder }):
		return ""
	}
	return files[0].Folder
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

// readPools converts the resources of Gardener and Deckhouse, and returns the other trees.
func readPools(trees []*source.Tree, options Options, report *fault.Report) (docs []*document.Document, others []*source.Tree) {
	var groups []*source.Tree
	for _, tree := range trees {
		switch {
		case mcm.IsLive(tree) && options.Classes != nil:
			options.Classes.Cluster.Live = append(options.Classes.Cluster.Live, mcm.ReadLive(tree, report))
		case deckhouse.Recognises(tree):
			groups = append(groups, tree)
		default:
			others = append(others, tree)
		}
	}
	if classes := options.Classes; classes != nil {
		classes.Cluster.Groups = map[string]bool{}
		for _, tree := range groups {
			classes.Cluster.Groups[deckhouse.CloudGroup(tree)] = true
		}
		if classes.OnlyChecksums {
			groups = nil
		}
	}
	docs, others = gardener.Convert(others, options.Environment, options.Name, report)
	return append(docs, deckhouse.Convert(groups, options.Environment, options.Name, report)...), others
}
