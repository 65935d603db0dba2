package document

import (
	"cmp"
	"path/filepath"
	"strings"

	"rollcall/domain/fault"
	"rollcall/domain/source"
)

// Base64Suffix ends the name of a value in an Origin's Secret whose file is not text.
const Base64Suffix = ";base64"

// Origin is what a run must know of the Ansible inventory that a node set was imported from. Each import writes it.
type Origin struct {
	// File is the inventory's path, by which its folder is found in a playbook's repository.
	File string `json:"file,omitempty"`
	// FilesSecret names the Secret with the other files of that folder, by path.
	FilesSecret string `json:"filesSecret,omitempty"`
	// HasGroup is set if the inventory has a group of the node set's name.
	HasGroup bool `json:"hasGroup,omitempty"`
	// Ungrouped names the group that stands for Ansible's ungrouped.
	Ungrouped string `json:"ungrouped,omitempty"`
	// VaultCheck is a ciphertext under each password of the inventory's vault files, if it has any.
	VaultCheck string `json:"vaultCheck,omitempty"`
}

// IsOpenedBy reports whether there is a password for each of the inventory's vault files.
func (o *Origin) IsOpenedBy(passwords []string, open func(ciphertext string, passwords []string) (string, bool)) bool {
	const start = "$" // of each ciphertext
	for _, check := range strings.Split(o.VaultCheck, start)[1:] {
		if _, opened := open(start+check, passwords); !opened {
			return false
		}
	}
	return true
}

func (o *Origin) validate(at source.Place, report *fault.Report) {
	if o == nil {
		return
	}
	if o.File != "" && !filepath.IsLocal(o.File) {
		report.Errorf(at.Field("file"), "%.80q leads out of a repository; give a path such as inventories/production/hosts", o.File)
	}
	if o.FilesSecret != "" {
		checkName(o.FilesSecret, checkSimpleName, at.Field("filesSecret"), report)
	}
}

// updatedBy keeps the folder for an inventory that came without a name, as pasted text does.
func (o *Origin) updatedBy(imported *Origin) *Origin {
	if o == nil || imported == nil || imported.File != "" {
		return imported
	}
	updated := *imported
	updated.File, updated.FilesSecret = o.File, o.FilesSecret
	return &updated
}

// FilesSecretOf returns the key of the Secret in which an import keeps the files beside a node set's inventory.
func FilesSecretOf(set Key) Key {
	if set.Environment == DefaultEnvironment {
		return KindSecret.Key("", set.Name+"-files")
	}
	return KindSecret.Key("", set.Environment+"-"+set.Name+"-files")
}

// NewImportedFiles returns the Secret that belongs with an imported node set.
func NewImportedFiles(with Key, files source.Ordered[string], origin source.Origin, report *fault.Report) *Document {
	metadata := Metadata{Name: FilesSecretOf(with).Name, Annotations: map[string]string{ImportAnnotation: with.Environment + "/" + with.Name}}
	return New(KindSecret, metadata, &Secret{Values: files}, origin, report)
}

// HoldsFilesOf reports whether a document, which may be nil, is the Secret that an import made for a node set.
func (d *Document) HoldsFilesOf(set Key) bool {
	return d != nil && d.Kind == KindSecret && d.Metadata.Annotations[ImportAnnotation] == set.Environment+"/"+set.Name
}

// WithOrigin returns the node set with another origin, or with none.
func (d *Document) WithOrigin(origin *Origin) *Document {
	spec, changed := *d.Spec.(*NodeSet), *d
	if (spec.Origin == nil) == (origin == nil) && *cmp.Or(spec.Origin, &Origin{}) == *cmp.Or(origin, &Origin{}) {
		return d
	}
	spec.Origin = origin
	changed.Spec, changed.text = &spec, textWithOrigin(d.text, origin)
	return &changed
}

// textWithOrigin returns "" if the text cannot be edited, in which case the document is rendered afresh.
func textWithOrigin(text string, origin *Origin) string {
	if text == "" {
		return ""
	}
	editor, err := source.Edit(text)
	if err != nil {
		return ""
	}
	body, err := render(origin)
	if origin == nil {
		text, err = editor.Without("spec", "origin")
	} else if err == nil {
		text, err = editor.With(body, "spec", "origin")
	}
	if err != nil {
		return ""
	}
	return text
}
