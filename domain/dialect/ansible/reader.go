// Package ansible reads and writes inventories in Ansible's own formats: INI,
// YAML and the JSON of ansible-inventory --list. Where Ansible's documentation
// and its program differ, this package follows the program.
package ansible

import (
	"bytes"
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/source"
)

const useListing = `run "ansible-inventory -i PATH --list > inventory.json" and import that file instead`

// NoGroups is the warning for a YAML file that lies among inventories and is none.
const NoGroups = "this has no groups with hosts, children or vars, so it was left out of the inventory"

var mergesHashes = regexp.MustCompile(`(?m)^hash_behaviour\s*[=:]\s*merge`)

// Options fill in what an inventory leaves open.
type Options struct {
	Environment   string
	Name          string // of the node set
	VaultPassword string
	// Lenient makes a reversed range a warning.
	Lenient bool
}

// Reader picks inventories out of files of any kind. Offer it each file, then each
// YAML document of the files that it does not take, then ask for the documents.
type Reader struct {
	options      Options
	report       *fault.Report
	vault        vault
	folders      map[string]*folder
	varFolders   varFolders
	hasVariables map[string]bool // by the name of a file in varFolders
	sources      []inventoryFile
	// passedOver are the files of folders that are no input.
	passedOver []source.File
	// unread are the scripts and plugin configurations, which only Ansible can turn into hosts.
	unread []fault.Problem
	// vaultCheck is that of the inventory that is being read.
	vaultCheck string
	// choseOne is set when a folder has further environments, whose variables go unused.
	choseOne bool
}

// folder says what else is in a folder, which decides how much the name of a file counts.
type folder struct{ hasPlaybooks, hasDocuments bool }

// inventoryFile is INI or, with a tree, YAML.
type inventoryFile struct {
	source.File
	tree *source.Tree
	// top is the Folder that the file came with.
	top string
}

// NewReader returns a reader for the files that will be offered to it.
func NewReader(files []source.File, options Options, report *fault.Report) *Reader {
	r := &Reader{
		options: options, report: report, vault: newVault(""),
		folders: map[string]*folder{"": {}}, varFolders: varFolders{}, hasVariables: map[string]bool{},
	}
	for _, file := range files {
		if file.Folder == "" || file.Beside || variablesPath.MatchString(file.Name) {
			continue
		}
		in := cmp.Or(r.folders[file.Folder], &folder{})
		in.hasPlaybooks = in.hasPlaybooks || path.Base(file.Name) == "ansible.cfg" || formOf(file) == formPlaybook
		in.hasDocuments = in.hasDocuments || bytes.Contains(file.Content, []byte("apiVersion"))
		r.folders[file.Folder] = in
	}
	return r
}

// Take reports whether a file is dealt with: an INI inventory, variables, or
// something that is no input. What it leaves is to be read as YAML or JSON.
func (r *Reader) Take(file source.File) bool {
	// Two inventory files of one folder each bring its variables.
	if r.hasVariables[file.Name] || r.varFolders.add(file) {
		r.hasVariables[file.Name] = true
		return true
	}
	at, form := fault.Position{File: file.Name}, formOf(file)
	if isData(file, form) || r.isEncryptedData(file, form) || file.Folder != "" && !r.belongs(file, form) {
		r.passedOver = append(r.passedOver, file)
		return true
	}
	switch form {
	case formYAML:
		return false
	case formSections, formLines:
		r.sources = append(r.sources, inventoryFile{File: file, top: file.Folder})
	case formProgram:
		r.unread = append(r.unread, fault.Problem{Position: at, Message: "this is a program, and Rollcall never runs one; if it is an inventory script, " + useListing})
	case formTOML:
		r.unread = append(r.unread, fault.Problem{Position: at, Message: "Rollcall does not read TOML; if this is an inventory, " + useListing})
	case formPlaybook:
		r.report.Errorf(at, "this is a playbook, not an inventory; name it in a Playbook document")
	case formVault:
		r.report.Errorf(at, "this file is encrypted with Ansible Vault, which Rollcall opens only under group_vars and host_vars; move its secrets there, and decrypt it")
	case formBinary:
		r.report.Errorf(at, "this is not text, or is UTF-16 without a byte-order mark; save it as UTF-8")
	}
	return true
}

// belongs reports whether a file that was found in a folder is meant as input.
// A repository holds much else, so there it must look or be named the part.
func (r *Reader) belongs(file source.File, form form) bool {
	in, named, at := r.folders[file.Folder], namedAsInventory(file), fault.Position{File: file.Name}
	mixed := in.hasPlaybooks || in.hasDocuments
	switch {
	case strings.EqualFold(path.Ext(file.Name), ".cfg"):
		if mergesHashes.Match(file.Content) {
			r.report.Warnf(at, "with hash_behaviour = merge Ansible merges mappings of one name, but here the last replaces the others; to keep the merged values, %s", useListing)
		}
		return false
	case strings.EqualFold(path.Ext(file.Name), ".csv"):
		if named || !in.hasPlaybooks {
			r.report.Warnf(at, "this does not look like a table of hosts, so it was left out; if it is one, import it by its own name")
		}
		return false
	case form == formPlaybook, form == formBinary && !named:
		return false
	case form == formYAML:
		return !in.hasPlaybooks || bytes.Contains(file.Content, []byte("rollcall/")) ||
			!bytes.Contains(file.Content, []byte("\nkind:")) && (named || listsMembers.Match(file.Content))
	case form != formSections && form != formLines:
		return named || !mixed
	case inventoryName.MatchString(path.Base(file.Name)), form == formSections && (named || !mixed):
		return true
	}
	parses := parsesAsINI(file)
	if parses && (form == formSections || named || !mixed) {
		return true
	}
	if parses || named || !mixed {
		r.report.Warnf(at, "this does not look like an inventory, so it was left out; if it is one, import it by its own name")
	}
	return false
}

// IsRepositoryData reports whether a file lies among playbooks, and is not named as an inventory.
func (r *Reader) IsRepositoryData(file source.File) bool {
	in := r.folders[file.Folder]
	return in == nil || in.hasPlaybooks && !inventoryName.MatchString(path.Base(file.Name))
}

// TakeTree reports whether a document of a file is dealt with, as a YAML inventory or as no input.
func (r *Reader) TakeTree(file source.File, tree *source.Tree) bool {
	hasGroup, onlyGroups := shapeOf(tree)
	inRepository := r.folders[file.Folder].hasPlaybooks
	switch {
	case tree.InList:
		r.passedOver = append(r.passedOver, file)
		return inRepository
	case tree.Scalar("plugin") != "":
		r.unread = append(r.unread, fault.Problem{Position: tree.Position(nil), Message: "this configures an inventory plugin, which Rollcall never runs; " + useListing})
	case onlyGroups, hasGroup && (!inRepository || namedAsInventory(file)):
		r.sources = append(r.sources, inventoryFile{File: source.File{Name: file.Name, Folder: file.Folder}, tree: tree, top: file.Folder})
	case inRepository && namedAsInventory(file):
		r.passedOver = append(r.passedOver, file)
		r.report.Warnf(source.TopOf(tree), "%s", NoGroups)
	default:
		r.passedOver = append(r.passedOver, file)
		return inRepository
	}
	return true
}

// Excuses reports whether a file that nothing reads lies in a folder of
// inventories, where Ansible too only warns of it.
func (r *Reader) Excuses(name string) bool {
	return slices.ContainsFunc(r.sources, func(s inventoryFile) bool {
		return s.Folder != "" && !r.folders[s.Folder].hasDocuments && (s.Folder == "." || strings.HasPrefix(name, s.Folder+"/"))
	})
}

// Documents returns a node set and its groups for each inventory. A script or a
// plugin is an error unless the input has something else: an inventory, or other documents.
func (r *Reader) Documents(hasOthers bool) []*document.Document {
	for _, problem := range r.unread {
		if len(r.sources) == 0 && !hasOthers {
			r.report.Errorf(problem, "%s", problem.Message)
		} else {
			r.report.Warnf(problem, "%s", problem.Message)
		}
	}
	var docs []*document.Document
	homes := map[string]bool{}
	inventories := r.inventories()
	r.sources = nil
	for _, inv := range inventories {
		for _, home := range inv.homes {
			homes[home] = true
		}
		docs = append(docs, r.read(inv)...)
	}
	if len(docs) > 0 && !r.choseOne {
		r.varFolders.warnOfUnused(homes, r.report)
	}
	return docs
}

func (r *Reader) read(inv *inventoryFiles) []*document.Document {
	f := newFleet(r.report, r.options.Lenient)
	first := fault.Position{File: inv.files[0].Name}
	f.uncounted = inv.files
	for _, file := range inv.files {
		if file.tree == nil && file.Folder != "" && strings.HasSuffix(file.Name, ".ini") {
			r.report.Warnf(fault.Position{File: file.Name}, "this file was read, although ansible-core 2.14 passes over *.ini in a folder; remove it if it is out of use")
		}
		f.readFile(file)
	}
	main := source.File{Name: inv.files[0].Name, Folder: inv.files[0].top}
	r.vaultCheck = ""
	inv.files, f.uncounted = nil, nil // a parsed file is several times the size of its values
	f.reconcile()
	r.readVarFolders(f, inv.homes)
	if f.flattened {
		f.share()
	}
	if len(f.hosts) == 0 && !r.report.Failed() {
		r.report.Errorf(first, "this inventory has no hosts; list some, or delete the node set to remove them all")
	}
	origin := &document.Origin{File: pathOf(main), VaultCheck: r.vaultCheck}
	docs := f.documents(r.options.Name, inv.environment, origin, first)
	if files := r.filesBeside(main); len(files) > 0 {
		secret := document.NewImportedFiles(docs[0].Key(), files, document.HostOrigin{Top: first}, r.report)
		origin.FilesSecret, docs = secret.Metadata.Name, append(docs, secret)
	}
	return docs
}
