package revision

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"rollcall/domain/document"
	"rollcall/domain/inventory"
	"rollcall/domain/value"
)

// checkAdoption says how the runs of a node set will differ from those of the inventory that it came from.
func (c *compiler) checkAdoption(revision *Revision, doc *document.Document) {
	if len(revision.Playbooks) == 0 {
		return
	}
	at, set := doc.At("spec", "playbooks"), revision.Inventory
	var encrypted []string
	for _, vars := range writtenVars(set) {
		for _, variable := range vars {
			if len(variable.Value.Vaults()) > 0 {
				encrypted = append(encrypted, variable.Name)
			}
		}
	}
	encrypted = slices.Compact(slices.Sorted(slices.Values(encrypted)))
	c.checkVaultPassword(revision, doc, encrypted)
	c.checkLockedFiles(revision, doc)
	if revision.Origin != nil || !c.cameFromAnsible(doc) {
		return
	}
	remedy := "set spec.exact: true and import the inventory again"
	if revision.Exact {
		remedy = "import the inventory again"
	}
	if revision.mayRead("group_names") || revision.mayRead("groups") {
		c.report.Warnf(at, "unlike in Ansible, groups and the group_names of %s have the node set's own group %s; to leave it out, %s",
			english.Plural(len(set.Hosts), "host", ""), set.Name(), remedy)
	}
	if revision.mayRead("inventory_dir") || revision.mayRead("inventory_file") {
		c.report.Warnf(at, "unlike in Ansible, inventory_dir is not the inventory's folder, and lacks the files beside it; if playbooks read those, %s", remedy)
	}
	if len(encrypted) > 0 && !revision.Exact {
		c.report.Warnf(at, "unlike in Ansible, what came from vault files stays !vault in a run, so a filter such as to_nice_yaml writes ciphertext (%s, such as %s); "+
			"to get plain values, %s", english.Plural(len(encrypted), "encrypted variable", ""), encrypted[0], remedy)
	}
}

func (c *compiler) checkVaultPassword(revision *Revision, doc *document.Document, encrypted []string) {
	var passwords []string
	for _, playbook := range revision.Playbooks {
		if secret := c.Documents[document.KindSecret.Key("", playbook.Options.VaultSecret)]; secret != nil {
			for _, entry := range secret.Spec.(*document.Secret).Values {
				passwords = append(passwords, entry.Value)
			}
		}
	}
	at, playbook := doc.At("spec", "playbooks"), revision.Playbooks[0].Name
	count := english.Plural(len(encrypted), "encrypted variable", "")
	if revision.Origin != nil && revision.Origin.VaultCheck != "" && c.OpenVault != nil {
		if !revision.Origin.IsOpenedBy(passwords, c.OpenVault) {
			c.report.Warnf(at, "no rollout can run, since no password opens the inventory's vault files (%s); "+
				"put theirs in a Secret, and name that as the vaultSecret of playbook %s", count, playbook)
		}
	} else if len(encrypted) > 0 && len(passwords) == 0 {
		c.report.Warnf(at, "without a vault password, a task fails if it reads a !vault value (%s, such as %s); "+
			"put the password in a Secret, and name that as the vaultSecret of playbook %s", count, encrypted[0], playbook)
	} else if files := c.encryptedBeside(revision.Origin); len(files) > 0 && len(passwords) == 0 {
		c.report.Warnf(at, "without a vault password, a task fails if it reads a vault file beside the inventory (%s, such as %s); "+
			"put the password in a Secret, and name that as the vaultSecret of playbook %s", english.Plural(len(files), "file", ""), files[0], playbook)
	}
}

// encryptedBeside returns the vault files that were imported beside an inventory.
func (c *compiler) encryptedBeside(origin *Origin) (names []string) {
	if origin == nil || len(origin.Files) == 0 {
		return nil
	}
	for _, entry := range c.Documents[document.KindSecret.Key("", origin.FilesSecret)].Spec.(*document.Secret).Values {
		if strings.HasPrefix(entry.Value, "$ANSIBLE_VAULT;") {
			names = append(names, entry.Name)
		}
	}
	return names
}

// checkLockedFiles only warns an inexact node set, whose runs may never have come to those files.
func (c *compiler) checkLockedFiles(revision *Revision, doc *document.Document) {
	for i := range revision.Playbooks {
		playbook := &revision.Playbooks[i]
		locked := c.Commits[playbook.Name].Locked
		if len(locked) == 0 || playbook.Options.VaultSecret != "" {
			continue
		}
		problem := fmt.Sprintf("it reads %s, such as %s, and has no vaultSecret; put the password in a Secret, and name that",
			english.Plural(len(locked), "vault file", ""), locked[0])
		c.report.Warnf(doc.At("spec", "playbooks").Index(i), "playbook %s cannot run: %s", playbook.Name, problem)
		if revision.Exact {
			playbook.Problem = cmp.Or(playbook.Problem, problem)
		}
	}
}

// cameFromAnsible also knows the imports of the first release, by their groups.
func (c *compiler) cameFromAnsible(doc *document.Document) bool {
	if c.FromAnsible[doc.Key()] || doc.Spec.(*document.NodeSet).Origin != nil {
		return true
	}
	for key, group := range c.Documents {
		if key.Kind == document.KindGroup && key.Environment == doc.Key().Environment && group.Metadata.Annotations[document.ImportAnnotation] == doc.Key().Name {
			return true
		}
	}
	return false
}

// mayRead reports whether the playbooks or the variables have a word. One that is not inline may have any.
func (r *Revision) mayRead(word string) bool {
	return slices.ContainsFunc(r.Playbooks, func(p Playbook) bool { return p.Text == "" || strings.Contains(p.Text, word) }) ||
		slices.ContainsFunc(writtenVars(r.Inventory), func(vars value.Map) bool { return strings.Contains(value.Mapping(vars).String(), word) })
}

func writtenVars(set *inventory.Set) []value.Map {
	var written []value.Map
	for _, group := range set.Groups {
		written = append(written, group.Vars, group.Overrides)
	}
	for _, layer := range set.Layers {
		written = append(written, layer.Vars)
	}
	for _, host := range set.Hosts {
		for _, layer := range host.Layers {
			written = append(written, layer.Vars)
		}
	}
	return written
}
