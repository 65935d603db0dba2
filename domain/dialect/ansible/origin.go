package ansible

import (
	"bytes"
	"encoding/base64"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"rollcall/domain/dialect/fileset"
	"rollcall/domain/document"
	"rollcall/domain/source"
)

// dataFolder matches the folders whose files are for playbooks. A password in one would pass for a list of one host.
var dataFolder = regexp.MustCompile(`(?i)(^|/)(credentials|passwords|secrets|files|templates|certs|keys|artifacts)/`)

// groupField matches a line of a YAML inventory.
var groupField = regexp.MustCompile(`(?m)^\s+(hosts|children|vars):|"(hosts|children|vars)"\s*:`)

// isData reports whether a file is no input, wherever the inventory turns out to be.
func isData(file source.File, form form) bool {
	if file.Beside {
		return true
	}
	return file.Folder != "" && form != formSections && dataFolder.MatchString(insideFolder(file)) &&
		!bytes.Contains(file.Content, []byte("apiVersion")) && !listsMembers.Match(file.Content)
}

// isEncryptedData reports whether a vault file that was found in a folder is seen to be no inventory, as one for vars_files is.
func (r *Reader) isEncryptedData(file source.File, form form) bool {
	if form != formVault || file.Folder == "" || r.options.VaultPassword == "" || inventoryName.MatchString(path.Base(file.Name)) {
		return false
	}
	_, plain, err := r.vault.openWithAny(string(file.Content), strings.Split(r.options.VaultPassword, passwordSeparator))
	return err == nil && !sectionStart.Match(plain) && !groupField.Match(plain)
}

// pathOf returns where an inventory file may be in a repository. It leaves out the place of the checkout, which differs from one import to the next.
func pathOf(file source.File) string {
	name := file.Name
	switch {
	case fileset.IsArchive(file.Folder):
		name = insideFolder(file)
	case file.Folder == "" && !strings.ContainsAny(name, "/.") && !inventoryName.MatchString(name) && !stageName.MatchString(name):
		return "" // pasted or piped
	}
	parts := strings.Split(path.Clean(name), "/")
	if !filepath.IsLocal(name) {
		parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" || part == ".." })
		kept := 2
		if len(parts) > kept && fileset.IsInventoryFolder(parts[len(parts)-3]) {
			kept++
		}
		parts = parts[max(0, len(parts)-kept):]
	}
	return path.Join(parts...)
}

// filesBeside returns the data in the folder of an inventory file. Among playbooks it has none: Git has those files.
func (r *Reader) filesBeside(inventory source.File) source.Ordered[string] {
	home, found := path.Dir(inventory.Name), map[string]string{}
	amongPlaybooks := r.folders[inventory.Folder].hasPlaybooks
	if amongPlaybooks && home == inventory.Folder {
		return nil
	}
	for _, file := range r.passedOver {
		inside, err := filepath.Rel(home, file.Name)
		if inside = filepath.ToSlash(inside); err != nil || !filepath.IsLocal(inside) || !fileset.MayBeData(inside) {
			continue
		}
		switch {
		case !fileset.IsInventoryFolder(home) && (amongPlaybooks || !dataFolder.MatchString(inside)):
		case utf8.Valid(file.Content) && bytes.IndexByte(file.Content, 0) < 0:
			found[inside] = string(file.Content)
		default:
			found[inside+document.Base64Suffix] = base64.StdEncoding.EncodeToString(file.Content)
		}
	}
	var files source.Ordered[string]
	for _, name := range slices.Sorted(maps.Keys(found)) {
		files = append(files, source.Entry[string]{Name: name, Value: found[name]})
	}
	return files
}
