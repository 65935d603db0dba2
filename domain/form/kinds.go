package form

import (
	"fmt"
	"slices"

	"rollcall/domain/document"
)

// Of returns the form of a kind, or nil if it has none. Only a new document's has its name.
func Of(kind document.Kind, isNew bool) []Section {
	if !isNew || sectionsOf[kind] == nil {
		return sectionsOf[kind]
	}
	sections := slices.Concat([]Section{{Fields: []Field{{Label: "Name", Path: "metadata.name"}}}}, sectionsOf[kind])
	if kind == document.KindNodeSet {
		// Variables are what most edits are about, but a new set needs its members first.
		variables, rare := sections[1], slices.IndexFunc(sections, func(s Section) bool { return s.Rare && s.If == "" })
		sections = slices.Concat(sections[:1], sections[2:rare], []Section{variables}, sections[rare:])
	}
	return sections
}

var sectionsOf = map[document.Kind][]Section{
	document.KindNodeSet:     nodeSetSections,
	document.KindApplication: applicationSections,
	document.KindJobTemplate: jobTemplateSections,
	document.KindVarSet:      {{Title: "Variables", Hint: valueHint, Fields: []Field{variables("Variables", "spec.vars")}}},
	document.KindSecret: {vaultSection, {Title: "Values", Unless: "spec.from", Hint: "A stored value is never shown. Type to replace it, or leave its field empty to keep it.", Fields: []Field{
		{Label: "Values", Path: "spec.values", Noun: "value", Columns: []Field{{Label: "Name", Type: Key}, {Label: "Content", Type: Hidden}}},
	}}},
	document.KindGroup: {
		{Title: "Variables", Hint: valueHint, Fields: []Field{variables("Variables", "spec.vars")}},
		{Title: "Overrides", Rare: true, Hint: "These win over the variables of every group, as files in group_vars do.", Fields: []Field{
			{Label: "Overrides", Path: "spec.overrides", Noun: "override", Columns: variables("", "").Columns},
		}},
		{Title: "Members", Fields: []Field{
			{Label: "Child groups", Path: "spec.children", Type: List},
			{Label: "Machines", Path: "spec.hosts", Type: List, Hint: "These come first, in this order."},
			{Label: "Priority", Path: "spec.priority", Type: Number, Example: "1"},
		}},
	},
	document.KindNetwork: {
		{Title: "Network", Fields: []Field{
			{Label: "DNS domain", Path: "spec.domain", Example: "ctl.example.test"},
			{Label: "Name servers", Path: "spec.nameservers", Type: List},
			{Label: "MTU", Path: "spec.mtu", Type: Number, Example: "1500"},
		}},
		{Title: "Subnets", Fields: []Field{
			{Label: "Subnets", Path: "spec.subnets", Noun: "subnet", Cards: true, Columns: []Field{
				{Label: "Name", Path: "name"},
				{Label: "CIDR block", Path: "cidr", Example: "192.0.2.0/24"},
				{Label: "Gateway", Path: "gateway"},
				{Label: "VLAN", Path: "vlan", Type: Number},
				{Label: "Excluded addresses", Path: "exclude", Type: List},
				{Label: "Zones", Path: "zones", Type: List},
				{Label: "Ranges to allocate from", Path: "ranges", Type: Ranges, Example: "192.0.2.10-192.0.2.49"},
				{Label: "Routes", Path: "routes", Type: Routes, Example: "198.51.100.0/24 via 192.0.2.2"},
				{Label: "Port group", Path: "providerID"},
			}},
		}},
	},
	document.KindPlaybook: {
		{Title: "Plays", Unless: "spec.git", Fields: []Field{{Label: "Playbook text", Path: "spec.inline", Type: Script}}},
		{Title: "Repository", If: "spec.git", Fields: []Field{
			{Label: "Repository URL", Path: "spec.git.url"},
			{Label: "Branch, tag or commit", Path: "spec.git.ref"},
			{Label: "Path of the playbook", Path: "spec.path", Example: "site.yml"},
			{Label: "Credentials", Path: "spec.git.secret", Suggest: secrets, Hint: "A secret with username and password, or with privateKey."},
			{Label: "Paths that matter", Path: "spec.watch", Type: List, Example: "all"},
			{Label: "Ignore group_vars and host_vars beside the playbook", Path: "spec.git.skipVarsFolders", Type: Flag},
			{Label: "Do not fetch submodules", Path: "spec.git.skipSubmodules", Type: Flag},
		}},
		{Title: "Options", Rare: true, Fields: []Field{
			{Label: "Only these tags", Path: "spec.tags", Type: List},
			{Label: "Skip these tags", Path: "spec.skipTags", Type: List},
			{Label: "Vault passwords", Path: "spec.vaultSecret", Suggest: secrets},
			{Label: "Run as root", Path: "spec.become", Type: Flag},
			variables("Extra variables", "spec.extraVars"),
		}},
	},
	document.KindRepository: repositorySections,
	document.KindImageStream: {
		{Title: "Tags", Hint: "A tag points at one image, or follows one in a registry.", Fields: []Field{
			{Label: "Tags", Path: "spec.tags", Noun: "tag", Cards: true, Columns: []Field{
				{Label: "Name", Type: Key},
				{Label: "Image", Path: "ref"},
				{Label: "Or follows", Path: "follow"},
				{Label: "Every", Path: "every", Type: Number},
			}},
			{Label: "Registry credentials", Path: "spec.credentials", Suggest: secrets},
		}},
	},
	document.KindCloud: cloudSections,
}

// Starter is what a new document begins as.
type Starter struct {
	Name, Label string
	spec        string
}

var starters = map[document.Kind][]Starter{
	document.KindNodeSet: {
		{"hosts", "Existing hosts", ""},
		{"discovered", "Dynamic inventory", "  nodesFrom:\n    git:\n      url: \"\"\n"},
		{"pool", "Pool of VMs", "  pool:\n    min: 1\n"},
	},
	document.KindCloud: {
		{"vsphere", "vSphere", ""},
		{"libvirt", "libvirt", "  libvirt:\n    uri: qemu:///system\n  zones:\n    - name: here\n"},
	},
	document.KindSecret: {
		{"values", "Any values", "  values:\n    password: \"\"\n"},
		{"key", "SSH key", "  values:\n    " + document.PrivateKeyValue + ": \"\"\n"},
		{"locked-key", "SSH key with a passphrase", "  values:\n    " + document.PrivateKeyValue + ": \"\"\n    " + document.PassphraseValue + ": \"\"\n"},
		{"vault", "From Vault", "  from:\n    vault:\n      url: \"\"\n"},
	},
	document.KindPlaybook: {
		{"inline", "Written here", "  inline: |\n    - hosts: all\n      gather_facts: false\n      tasks:\n        - name: Check that the machine answers\n          ansible.builtin.ping:\n"},
		{"git", "From Git", "  git:\n    url: \"\"\n"},
	},
}

// Starters returns the ways to begin a document of a kind, the usual one first.
func Starters(kind document.Kind) []Starter {
	if starters[kind] == nil {
		return []Starter{{}}
	}
	return starters[kind]
}

// Text returns the new document. Its name may be empty.
func (s Starter) Text(kind document.Kind, name string) string {
	written := `""`
	if name != "" {
		written = oneLine(text(name))
	}
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata:\n  name: %s\nspec:\n%s", document.APIVersion, kind, written, s.spec)
}
