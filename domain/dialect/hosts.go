package dialect

import (
	"slices"

	"rollcall/domain/dialect/ansible"
	"rollcall/domain/dialect/fileset"
	"rollcall/domain/dialect/spreadsheet"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/source"
)

// hostLists reads the dialects that are lists of hosts and not documents: Ansible's inventories, and CSV.
type hostLists struct {
	*ansible.Reader
	options Options
	report  *fault.Report
	sheets  []source.File
}

func newHostLists(files []source.File, options Options, report *fault.Report) *hostLists {
	return &hostLists{options: options, report: report, Reader: ansible.NewReader(files, ansible.Options{
		Environment: options.Environment, Name: options.Name, VaultPassword: options.VaultPassword, Lenient: options.Lenient,
	}, report)}
}

func (h *hostLists) isSheet(file source.File) bool {
	return !file.Beside && spreadsheet.Recognises(file) && !h.IsRepositoryData(file)
}

// take reports whether a file is dealt with. What it leaves is YAML or JSON.
func (h *hostLists) take(file source.File) (taken bool) {
	if !h.isSheet(file) {
		h.briefly(func() { taken = h.Take(file) })
		return taken
	}
	h.sheets = append(h.sheets, h.decoded(file))
	return true
}

func (h *hostLists) decoded(sheet source.File) source.File {
	if h.options.Encoding == "" {
		return sheet
	}
	return spreadsheet.Decode(sheet, h.options.Encoding, h.report)
}

// briefly gives a plan one warning of each kind. Input that will not be saved gets each one.
func (h *hostLists) briefly(read func()) {
	if h.options.Lenient {
		read()
	} else {
		h.report.Folding(read)
	}
}

func (h *hostLists) takeTree(file source.File, tree *source.Tree) (taken bool) {
	h.briefly(func() { taken = h.TakeTree(file, tree) })
	return taken
}

// addTo adds the lists' documents to others. A node set among those that has the
// name of an imported one, and no nodes, gets its nodes.
func (h *hostLists) addTo(docs []*document.Document) []*document.Document {
	written := len(docs)
	var inventories []*document.Document
	h.briefly(func() { inventories = h.Documents(written > 0) })
	target := spreadsheet.Target{Environment: h.options.Environment, Name: h.options.Name, ByFile: h.options.NameByFile}
	if h.options.Saved != nil {
		target.Saved = h.options.Saved.Find
	}
	if slices.ContainsFunc(docs, awaitsSheet) && target.Name == "" {
		target.Name = spreadsheet.DefaultName
	}
	for _, imported := range slices.Concat(inventories, spreadsheet.ReadInto(target, h.sheets, h.report)) {
		if i := slices.IndexFunc(docs[:written], awaitsNodesOf(imported)); i >= 0 {
			docs[i] = docs[i].WithNodesOf(imported, h.report)
		} else {
			docs = append(docs, imported)
		}
	}
	return docs
}

func awaitsSheet(doc *document.Document) bool {
	spec, isNodeSet := doc.Spec.(*document.NodeSet)
	return isNodeSet && len(spec.Nodes) == 0 && doc.Metadata.Name == spreadsheet.DefaultName
}

func awaitsNodesOf(imported *document.Document) func(*document.Document) bool {
	return func(doc *document.Document) bool {
		spec, isNodeSet := doc.Spec.(*document.NodeSet)
		return isNodeSet && len(spec.Nodes) == 0 && doc.Key() == imported.Key()
	}
}

// Table says how the columns of a CSV file are understood.
type Table struct {
	File    string
	Columns []spreadsheet.Column
}

// Tables is TablesIn for UTF-8.
func Tables(files []source.File) []Table { return TablesIn("", files) }

// TablesIn returns a Table for each CSV file that Read would read in an encoding.
func TablesIn(encoding string, files []source.File) []Table {
	var tables []Table
	var ignored fault.Report
	files = fileset.Unpack(files, &ignored)
	lists := newHostLists(files, Options{Encoding: encoding}, &ignored)
	for _, file := range files {
		if !lists.isSheet(file) {
			continue
		}
		if columns := spreadsheet.Columns(lists.decoded(file)); len(columns) > 0 {
			tables = append(tables, Table{File: file.Name, Columns: columns})
		}
	}
	return tables
}

// JoinVaultPasswords makes one Options.VaultPassword of those of several vault IDs.
func JoinVaultPasswords(passwords ...string) string { return ansible.JoinPasswords(passwords...) }

// HasVault reports whether any of the files, or of those in an archive, is wholly encrypted with Ansible Vault.
func HasVault(files []source.File) bool {
	return slices.ContainsFunc(fileset.Unpack(files, &fault.Report{}), func(file source.File) bool { return !file.Beside && ansible.IsVault(file.Content) })
}
