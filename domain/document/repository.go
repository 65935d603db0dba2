package document

import (
	"bytes"
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"rollcall/domain/fault"
	"rollcall/domain/source"
)

// GitAuthorityValue is the name under which a repository's Secret holds the certificate of a private authority.
const GitAuthorityValue = "caCertificate"

// Repository is a branch in Git whose inventories and documents Rollcall saves.
type Repository struct {
	Git  Branch          `json:"git"`
	Sets []RepositorySet `json:"sets,omitempty"`
	// Prune deletes the documents that have left the repository.
	Prune bool `json:"prune,omitempty"`
	// VaultSecret names a Secret whose values are vault passwords.
	VaultSecret string `json:"vaultSecret,omitempty"`
	// WebhookSecret names a Secret, any of whose values may sign a push webhook.
	WebhookSecret string `json:"webhookSecret,omitempty"`
}

// Branch is the part of Git that does not concern a playbook.
type Branch struct {
	URL    string `json:"url"`
	Ref    string `json:"ref,omitempty"`
	Secret string `json:"secret,omitempty"`
	// SkipSubmodules is for a repository with one that cannot be fetched.
	SkipSubmodules bool `json:"skipSubmodules,omitempty"`
}

// AsGit returns the branch as a playbook would name it.
func (b Branch) AsGit() *Git {
	return &Git{URL: b.URL, Ref: b.Ref, Secret: b.Secret, SkipSubmodules: b.SkipSubmodules}
}

// IsRef reports whether a text can name a branch, a tag or a commit.
func IsRef(text string) bool { return gitRef.MatchString(text) }

func (b Branch) validate(at source.Place, report *fault.Report) {
	if _, err := b.AsGit().Address(); err != nil {
		report.Errorf(at.Field("url"), "this address cannot be used: %v", err)
	}
	if b.Ref != "" && !IsRef(b.Ref) {
		report.Errorf(at.Field("ref"), "%.80q cannot name a branch, a tag or a commit", b.Ref)
	}
}

// RepositorySet is files that are read together, as those of one apply are.
type RepositorySet struct {
	Environment string `json:"environment,omitempty"`
	// Name is that of the node set which an inventory becomes.
	Name  string   `json:"name,omitempty"`
	Paths []string `json:"paths,omitempty"`
}

// In returns the set's environment, also if that is left out.
func (s RepositorySet) In() string { return cmp.Or(s.Environment, DefaultEnvironment) }

// Environments returns the only ones in which the repository may save, by name.
func (r *Repository) Environments() []string {
	var names []string
	for _, set := range r.Sets {
		names = append(names, set.In())
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// References returns the Secrets that the repository names.
func (r *Repository) References(Key) References {
	references := References{}
	for _, name := range []string{r.Git.Secret, r.VaultSecret, r.WebhookSecret} {
		if name != "" {
			references[KindSecret.Key("", name)] = true
		}
	}
	return references
}

func (r *Repository) validate(at source.Place, report *fault.Report) {
	r.Git.validate(at.Field("git"), report)
	if len(r.Sets) == 0 {
		report.Errorf(at.Field("sets"), "say what to read, such as {environment: production, paths: [inventories/production]}")
	}
	for i, set := range r.Sets {
		set.validate(at.Field("sets").Index(i), report)
	}
}

func (s RepositorySet) validate(at source.Place, report *fault.Report) {
	checkName(s.In(), CheckEnvironment, at.Field("environment"), report)
	if s.Name != "" {
		checkName(s.Name, checkNodeSetName, at.Field("name"), report)
	}
	if len(s.Paths) == 0 {
		report.Errorf(at.Field("paths"), "list the files and folders to read, such as inventories/production")
	}
	for i, path := range s.Paths {
		if !filepath.IsLocal(path) || strings.ContainsFunc(path, unicode.IsControl) {
			report.Errorf(at.Field("paths").Index(i), "%.80q is no place in a repository; give a path from its root, such as inventories/production", path)
		}
	}
}

// SameHosts reports whether two node sets agree in all that an inventory says.
func SameHosts(a, b *Document) bool {
	return bytes.Equal(hostsOf(a.Spec.(*NodeSet)), hostsOf(b.Spec.(*NodeSet)))
}

func hostsOf(set *NodeSet) []byte {
	said := NodeSet{Origin: set.Origin, Nodes: slices.Clone(set.Nodes)}
	for i, entry := range said.Nodes {
		said.Nodes[i].Value = Node{Address: entry.Value.Address, Settings: Settings{Groups: entry.Value.Groups, Vars: entry.Value.Vars}}
	}
	encoded, _ := json.Marshal(said) // a document always encodes
	return encoded
}

// Layout is what an Ansible repository was found to hold. Its paths are from the repository's root.
type Layout struct {
	// Config is the ansible.cfg.
	Config string `json:"config,omitempty"`
	// Sets has one for each environment.
	Sets []RepositorySet `json:"sets"`
	// Playbooks are sorted. Main is the one that configures everything, if that is clear.
	Playbooks    []string `json:"playbooks"`
	Main         string   `json:"main,omitempty"`
	Requirements []string `json:"requirements,omitempty"`
	// Vaults are the files that are encrypted, wholly or in part, and VaultIDs the labels of their passwords.
	Vaults   []string `json:"vaults,omitempty"`
	VaultIDs []string `json:"vaultIDs,omitempty"`
	// Dynamic are the inventory scripts and plugin configurations, which only nodesFrom can read.
	Dynamic []string `json:"dynamic,omitempty"`
}
