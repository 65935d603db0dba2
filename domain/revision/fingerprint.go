package revision

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"rollcall/domain/inventory"
	"rollcall/domain/value"
)

// fingerprintVersion names the way in which fingerprints are made. Another way
// needs another version and a migration, or an upgrade would roll every fleet.
const fingerprintVersion = "v1:"

// credentials are the variables with which Ansible signs in. They say nothing of
// how a machine is configured, and a run always takes the current ones.
var credentials = []string{
	"ansible_password", "ansible_ssh_pass", "ansible_ssh_password",
	"ansible_become_password", "ansible_become_pass", "ansible_sudo_pass", "ansible_su_pass",
	"ansible_private_key_file", "ansible_ssh_private_key_file",
	"ansible_private_key", "ansible_ssh_private_key",
	"ansible_private_key_passphrase", "ansible_ssh_private_key_passphrase",
}

// IsCredential reports whether a variable is a connection credential.
func IsCredential(variable inventory.Var) bool { return slices.Contains(credentials, variable.Name) }

// Fingerprint identifies a host's configuration: its effective variables, its
// groups, the playbooks and what they read of other hosts. Where a value is
// written, and how, makes no difference.
func (r *Revision) Fingerprint(host *inventory.Host) string {
	content := appendHost(make([]byte, 0, 2048), r.Inventory, host, true)
	for _, playbook := range r.Playbooks {
		content = appendField(content, "playbook", playbook.Digest)
	}
	for _, seen := range r.Sees {
		if !r.Exact || len(r.Playbooks) == 0 {
			content = appendField(content, "sees", seen.Name, seen.Digest)
		}
	}
	for _, dependency := range r.dependenciesOf(host) {
		content = appendField(content, "reads", dependency.Digest)
	}
	return fingerprintVersion + digest(r.appendOrigin(r.appendTags(content)))
}

// inventoryDigest identifies what a playbook can read of a node set: its hosts
// in order, with their variables and groups.
func inventoryDigest(set *inventory.Set, withSecrets bool) string {
	var content []byte
	for _, host := range set.Hosts {
		content = appendField(content, "host", host.Name, digest(appendHost(nil, set, host, withSecrets)))
	}
	for _, section := range (&inventory.Inventory{Sets: []*inventory.Set{set}}).Outline() {
		members := []string{section.Name}
		for _, host := range section.Hosts {
			members = append(members, host.Name)
		}
		content = appendField(content, "members", append(members, section.Children...)...)
	}
	return digest(content)
}

func appendHost(content []byte, set *inventory.Set, host *inventory.Host, withSecrets bool) []byte {
	for _, variable := range set.Vars(host) {
		switch {
		case IsCredential(variable):
		case variable.Secret == nil:
			content = append(variable.Value.AppendCanonical(appendField(content, "var", variable.Name)), '\n')
		case withSecrets:
			content = appendField(content, "secret", variable.Name, variable.Secret.Digest)
		}
	}
	return appendField(content, "groups", set.GroupNames(host)...)
}

// appendField labels and quotes its texts, so that no two inputs run together alike.
func appendField(content []byte, label string, texts ...string) []byte {
	content = append(content, label...)
	for _, text := range texts {
		content = value.String(text).AppendCanonical(content)
	}
	return append(content, '\n')
}

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:16])
}
