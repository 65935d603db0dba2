package revision

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

// Playbook is a playbook as it stood at compiling. It has Text, Git or Collection.
type Playbook struct {
	Name       string                   `json:"name"`
	Text       string                   `json:"text"`
	Digest     string                   `json:"digest"`
	Git        *Pin                     `json:"git,omitempty"`
	Collection string                   `json:"collection,omitempty"`
	Options    document.PlaybookOptions `json:"options,omitzero"`
	Files      []File                   `json:"files,omitempty"`
	// Problem says why the playbook cannot run, with the remedy.
	Problem string `json:"problem,omitempty"`
}

// Pin is a playbook in one commit of a repository.
type Pin struct {
	document.Git
	Commit string `json:"commit"`
	Path   string `json:"path"`
	// ReadsFacts is set if something in the commit reads other hosts' facts.
	ReadsFacts bool `json:"readsFacts,omitempty"`
	// ObeysCheckMode is set if the commit was seen to run no task for real under --check.
	ObeysCheckMode bool `json:"obeysCheckMode,omitempty"`
	// Submodules is set if the commit was read with its submodules. One that the first release read runs without them, as it did.
	Submodules bool `json:"submodules,omitempty"`
	// GroupVars is set if group_vars lie beside the playbook, or beside one that it imports.
	GroupVars bool `json:"groupVars,omitempty"`
}

// File is a file that a playbook needs where Ansible runs. It has Content or Secret.
type File struct {
	Path    string               `json:"path"`
	Content string               `json:"content,omitempty"`
	Secret  *inventory.SecretRef `json:"secret,omitempty"`
}

func (p Playbook) shortCommit() string {
	if p.Git == nil {
		return ""
	}
	return fmt.Sprintf("%.10s", p.Git.Commit)
}

// CompilePlaybook returns the named playbook, which need not be a node set's.
// The input must have the documents that it refers to.
func CompilePlaybook(input Input, name string, at fault.Locator, report *fault.Report) Playbook {
	c := compiler{Input: input, report: report, playbooks: map[string]Playbook{}, exactDigests: map[string]string{}}
	return c.playbook(name, at)
}

// checkPlaybooks reports on every playbook, since one may be saved before any node set uses it.
func (c *compiler) checkPlaybooks() {
	for _, doc := range c.Documents.Sorted(document.KindPlaybook) {
		c.playbook(doc.Metadata.Name, doc.At())
	}
}

func (c *compiler) playbook(name string, at fault.Locator) Playbook {
	if playbook, compiled := c.playbooks[name]; compiled {
		return playbook
	}
	doc := c.Documents[document.KindPlaybook.Key("", name)]
	if doc == nil {
		c.report.Errorf(at, "Playbook %s does not exist; add it, or correct the name", name)
		return Playbook{}
	}
	spec := doc.Spec.(*document.Playbook)
	playbook := Playbook{Name: name, Text: spec.Inline, Collection: spec.Collection, Options: spec.PlaybookOptions}
	content := spec.Canonical()
	if spec.Git != nil {
		content = appendField(content, "git", path.Clean(spec.Path), c.pin(&playbook, doc))
	}
	if spec.Collection != "" {
		content = appendField(content, "collection", spec.Collection)
	}
	for i, from := range spec.Files {
		c.addFiles(&playbook, from, doc.At("spec", "files").Index(i))
	}
	if spec.VaultSecret != "" && c.Documents[document.KindSecret.Key("", spec.VaultSecret)] == nil {
		c.report.Warnf(doc.At("spec", "vaultSecret"), "Secret %s does not exist; the playbook cannot run until it does", spec.VaultSecret)
	}
	playbook.Digest = digest(appendOptions(content, playbook))
	if exact := c.Commits[name].ExactDigest; spec.Git != nil && exact != "" {
		c.exactDigests[name] = digest(appendOptions(appendField(spec.Canonical(), "git", path.Clean(spec.Path), exact), playbook))
	}
	c.playbooks[name] = playbook
	return playbook
}

// appendOptions adds nothing for what is left out, so that a new option changes no fingerprint.
func appendOptions(content []byte, playbook Playbook) []byte {
	add := func(label string, texts ...string) {
		if len(texts) > 0 {
			content = appendField(content, label, slices.Compact(slices.Sorted(slices.Values(texts)))...)
		}
	}
	options := playbook.Options
	add("tags", options.Tags...)
	add("skipTags", options.SkipTags...)
	if options.Become {
		add("become", "true")
	}
	if len(options.ExtraVars) > 0 {
		add("extraVars", string(value.Mapping(options.ExtraVars).AppendCanonical(nil)))
	}
	if options.Requirements != "" {
		add("requirements", strings.TrimSpace(options.Requirements))
	}
	for _, file := range playbook.Files {
		if file.Secret != nil {
			content = appendField(content, "secretFile", file.Path, file.Secret.Digest)
		} else {
			content = appendField(content, "file", file.Path, file.Content)
		}
	}
	return content
}

// addFiles keeps the files sorted by path. A later source wins.
func (c *compiler) addFiles(playbook *Playbook, from document.FileSource, at source.Place) {
	add := func(name string, file File) {
		if !filepath.IsLocal(name) {
			c.report.Errorf(at, "%s has a value named %.80q, which cannot be the name of a file; rename it", from.Key(), name)
		}
		file.Path = path.Join(from.Folder, name)
		playbook.Files = append(slices.DeleteFunc(playbook.Files, func(other File) bool { return other.Path == file.Path }), file)
	}
	doc := c.Documents[from.Key()]
	if doc == nil {
		if !from.Optional && from.Key().Name != "" {
			c.report.Warnf(at, "%s does not exist; the playbook cannot run until it does", from.Key())
			playbook.Problem = cmp.Or(playbook.Problem, fmt.Sprintf("its files come from %s, which does not exist; add it", from.Key()))
		}
		return
	}
	switch spec := doc.Spec.(type) {
	case *document.VarSet:
		for _, member := range spec.Vars {
			add(member.Name, File{Content: fileContent(member.Value)})
		}
	case *document.Secret:
		for _, entry := range spec.Values {
			add(entry.Name, File{Secret: &inventory.SecretRef{Secret: from.Secret, Key: entry.Name, Digest: c.Digest(entry.Value)}})
		}
	}
	slices.SortFunc(playbook.Files, func(a, b File) int { return cmp.Compare(a.Path, b.Path) })
}

func fileContent(content value.Value) string {
	if kind := content.Kind(); kind == value.KindList || kind == value.KindMap {
		return string(content.AppendCanonical(nil))
	}
	return content.Text()
}

func (c *compiler) warnOfBatches(name string, at source.Place) {
	doc := c.Documents[document.KindPlaybook.Key("", name)]
	if doc == nil {
		return
	}
	spec := doc.Spec.(*document.Playbook)
	if hazards := append(spec.BatchHazards(), c.Commits[name].BatchHazards...); len(hazards) > 0 {
		c.report.Warnf(at, "playbook %s has %s, and with a batchSize or a canary it runs in full once for each batch; remove those to run it once",
			name, strings.Join(hazards, " and "))
	}
}
