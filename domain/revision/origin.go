package revision

import (
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"rollcall/domain/document"
	"rollcall/domain/inventory"
	"rollcall/domain/machineclass"
	"rollcall/domain/source"
)

// Origin is the Ansible inventory that an exact node set was imported from, which its runs imitate.
type Origin struct {
	document.Origin
	// Files are those beside the inventory, each from FilesSecret.
	Files []File `json:"files,omitempty"`
	// Committed has a keyed hash of each one that is in Git, and goes before those, by path.
	Committed map[string]string `json:"committed,omitempty"`
}

// Folder returns the path of the inventory's folder.
func (o *Origin) Folder() string { return path.Dir(o.File) }

// addOrigin leaves an inexact node set without one.
func (c *compiler) addOrigin(revision *Revision, doc *document.Document) {
	written := doc.Spec.(*document.NodeSet).Origin
	if written == nil || !revision.Exact {
		return
	}
	origin, name := &Origin{Origin: *written}, revision.Inventory.Name()
	// A group that documents have given a meaning since the import stays too.
	origin.HasGroup = origin.HasGroup || c.Documents[document.KindGroup.Key(doc.Key().Environment, name)] != nil ||
		slices.ContainsFunc(revision.Inventory.Groups, func(group inventory.Group) bool { return slices.Contains(group.Children, name) })
	revision.Origin = origin
	at, files := doc.At("spec", "origin", "filesSecret"), c.Documents[document.KindSecret.Key("", origin.FilesSecret)]
	var imported source.Ordered[string]
	if files != nil {
		imported = files.Spec.(*document.Secret).Values
	} else if origin.FilesSecret != "" {
		c.report.Warnf(at, "Secret %s does not exist, so runs lack the files beside the inventory that are not in Git; import the inventory again", origin.FilesSecret)
	}
	if differing := c.addCommitted(revision, imported); len(differing) > 0 {
		c.report.Warnf(at, "Git has other content for %s beside the inventory, such as %s, and runs take Git's; push your change, or pull and import again",
			english.Plural(len(differing), "file", ""), differing[0])
	}
	for _, entry := range imported {
		if !filepath.IsLocal(entry.Name) {
			c.report.Errorf(at, "%s has a value named %.80q, which cannot be the name of a file; rename it", files.Key(), entry.Name)
		}
		secret := &inventory.SecretRef{Secret: origin.FilesSecret, Key: entry.Name, Digest: c.Digest(entry.Value)}
		origin.Files = append(origin.Files, File{Path: entry.Name, Secret: secret})
	}
}

const originFolderField = "inventory_dir"

// originParts returns what playbooks can tell of the origin, by the name that a plan gives it.
func (r *Revision) originParts() map[string]string {
	if r.Origin == nil || len(r.Playbooks) == 0 {
		return nil
	}
	parts := map[string]string{originFolderField: path.Base(r.Origin.Folder())}
	for _, file := range r.Origin.Files {
		parts[originFolderField+"/"+strings.TrimSuffix(file.Path, document.Base64Suffix)] = file.Secret.Digest
	}
	for name, hash := range r.Origin.Committed {
		parts[originFolderField+"/"+name] = hash
	}
	return parts
}

func (r *Revision) appendOrigin(content []byte) []byte {
	parts := r.originParts()
	for _, field := range slices.Sorted(maps.Keys(parts)) {
		content = appendField(content, "origin", field, parts[field])
	}
	return content
}

func diffOrigins(before, after *Revision) []Change {
	old, updated := before.originParts(), after.originParts()
	fields := slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(old)), maps.Keys(updated))))
	var changes []Change
	for _, field := range slices.Compact(fields) {
		shown := func(part string) string {
			if part == "" || field == originFolderField {
				return part
			}
			return document.Mask
		}
		if old[field] != updated[field] {
			changes = append(changes, machineclass.NewChange(field, shown(old[field]), shown(updated[field])))
		}
	}
	return changes
}
