// Package revision compiles documents into what a rollout ships, and says what
// differs between two results. Previews, downloads and rollouts all come through
// Compile, which is pure: the same input gives the same revisions.
package revision

import (
	"cmp"
	"slices"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/ipam"
	"rollcall/domain/machineclass"
	"rollcall/domain/provisioning"
)

// Revision is a node set with all that it refers to. It is stored as JSON, so
// its tags are a format.
type Revision struct {
	Inventory      *inventory.Set  `json:"inventory"`
	Playbooks      []Playbook      `json:"playbooks,omitempty"`
	RemovePlaybook *Playbook       `json:"removePlaybook,omitempty"`
	Sees           []Seen          `json:"sees,omitempty"`
	Policy         document.Policy `json:"policy"`
	CheckPlaybooks []Playbook      `json:"checkPlaybooks,omitempty"`
	// TemplatePlaybooks are those of its job templates. They enter no fingerprint.
	TemplatePlaybooks []Playbook `json:"templatePlaybooks,omitempty"`
	// RunsOn enters no fingerprint. Like a credential, it is always taken from the saved revision.
	RunsOn string `json:"runsOn,omitempty"`
	// Pool is nil for listed nodes.
	Pool         *machineclass.Pool `json:"pool,omitempty"`
	Provisioning *provisioning.Set  `json:"provisioning"`
	// Origin is set for an exact node set that was imported from an Ansible inventory.
	Origin *Origin `json:"origin,omitempty"`
	// Exact is unset for a node set that keeps the first release's ways, since Ansible's own would change what it ships.
	Exact bool `json:"exact,omitempty"`
	// Dependencies are what the hosts of an Exact node set read of others.
	Dependencies []*Dependency `json:"dependencies,omitempty"`
	// NeedsFacts is set if those may include facts.
	NeedsFacts bool `json:"needsFacts,omitempty"`
}

// Seen is a node set whose inventory the playbooks read.
type Seen struct {
	Name string `json:"name"`
	// Digest is empty where Dependencies take its place.
	Digest string `json:"digest"`
}

// Key returns the key of the node set.
func (r *Revision) Key() document.Key {
	return document.KindNodeSet.Key(r.Inventory.Metadata.Environment, r.Inventory.Name())
}

// Input is all that compiling depends on. Seen, Members and After describe node sets
// that are not being compiled.
type Input struct {
	inventory.Input
	// Seen are the inventories of those that a compiled one sees.
	Seen map[document.Key]*inventory.Set
	// Members gives the node set of their machines, for the names that Documents use.
	Members map[ipam.Holder]string
	// After is the rollout.after of those that a compiled one comes after, directly or not.
	After map[document.Key][]string
	// PoolMembers are the VMs that pools have now.
	PoolMembers map[document.Key][]inventory.Member
	// Placeholders gives pools the members that they would have, with leases that are not returned.
	Placeholders bool
	// Images is what triggers have laid over the documents.
	Images map[document.Key]inventory.Images
	// Catalogue has what image sources list, for the pools that take their templates from them.
	Catalogue provisioning.Catalogue
	// Earlier are the stored revisions, whose unit numbers and templates from image sources are kept.
	Earlier map[document.Key]*Revision
	// Inexact are the node sets whose stored revisions are not Exact.
	Inexact map[document.Key]bool
	// FromAnsible are the inexact node sets that are being imported from an Ansible inventory.
	FromAnsible map[document.Key]bool
	// OpenVault returns the text of a vault's ciphertext, if one of the passwords opens it. Without a server it is nil.
	OpenVault func(ciphertext string, passwords []string) (string, bool)

	// Commits has what was last read of the playbooks in Git, by name.
	// Without a server it is nil.
	Commits map[string]Commit
	// PromotedCommits has those of the playbooks in Promoted.
	PromotedCommits map[document.Key]map[string]Commit
}

// Compile returns a revision for each node set among the documents, in key
// order, and the leases that are new or changed. Its result means nothing if
// the report has errors.
func Compile(input Input, report *fault.Report) ([]*Revision, []ipam.Lease) {
	ipam.CheckOverlaps(input.Documents.Sorted(document.KindNetwork), report)
	checkMembers(input, report)
	written := input.Documents
	needs := input.provision(report)
	sets, leases := inventory.Compile(input.Input, report)

	c := compiler{Input: input, report: report, sets: map[document.Key]*inventory.Set{}, playbooks: map[string]Playbook{}, exactDigests: map[string]string{}}
	c.checkPlaybooks()
	c.checkTemplates()
	revisions := make([]*Revision, len(sets))
	for i, set := range sets {
		revisions[i] = &Revision{Inventory: set}
		key := revisions[i].Key()
		revisions[i].Exact = *cmp.Or(input.Documents[key].Spec.(*document.NodeSet).Exact, new(!input.Inexact[key]))
		c.sets[key], revisions[i].Provisioning = set, needs[key]
		needs[key].Assign(set.Hosts, input.Documents[key].Spec.(*document.NodeSet), input.earlier(key).Inventory.Hosts)
		input.Images[key].LayOver(set, input.Documents[key].Spec.(*document.NodeSet))
	}
	c.compilePools(revisions, leases)
	for _, revision := range revisions {
		c.layOverPoolImage(revision, written[revision.Key()])
		c.forSet(revision.Key()).complete(revision, input.Documents[revision.Key()])
	}
	return revisions, leases
}

// checkMembers refuses a machine in two node sets, and warns of a Group that lists an unknown one.
func checkMembers(input Input, report *fault.Report) {
	members := map[ipam.Holder]string{}
	setOf := func(machine ipam.Holder) string {
		if name, compiled := members[machine]; compiled {
			return name
		}
		return input.Members[machine]
	}
	for _, doc := range input.Documents.Sorted(document.KindNodeSet) {
		for _, node := range doc.Spec.(*document.NodeSet).Nodes {
			machine := ipam.Holder{Environment: doc.Key().Environment, Machine: node.Name}
			if other := setOf(machine); other != "" {
				report.Errorf(doc.At("spec", "nodes", node.Name), "%s is in node sets %s and %s, but a machine belongs to one; to move it, apply both together",
					node.Name, other, doc.Metadata.Name)
			}
			members[machine] = doc.Metadata.Name
		}
	}
	for _, doc := range input.Documents.Sorted(document.KindGroup) {
		for i, name := range doc.Spec.(*document.Group).Hosts {
			if setOf(ipam.Holder{Environment: doc.Key().Environment, Machine: name}) == "" && !input.mayBeInPool(doc.Key().Environment, name) {
				report.Warnf(doc.At("spec", "hosts").Index(i), "no node set has a machine %s, so it is left out of the group", name)
			}
		}
	}
}

type compiler struct {
	Input
	report    *fault.Report
	sets      map[document.Key]*inventory.Set
	playbooks map[string]Playbook
	// exactDigests are those that playbooks in Git have for an Exact node set.
	exactDigests map[string]string
}

func (c *compiler) complete(revision *Revision, doc *document.Document) {
	spec := doc.Spec.(*document.NodeSet)
	revision.RunsOn = spec.RunsOn
	if revision.Policy = spec.Rollout; revision.Pool != nil {
		revision.Policy.MaxSurge, revision.Policy.MaxUnavailable = &revision.Pool.MaxSurge, &revision.Pool.MaxUnavailable
	}
	for i, name := range spec.Playbooks {
		at := doc.At("spec", "playbooks").Index(i)
		revision.Playbooks = append(revision.Playbooks, c.playbook(name, at))
		if spec.Rollout.BatchSize != nil || spec.Rollout.Canary.Number > 0 {
			c.warnOfBatches(name, at)
		}
	}
	if spec.RemovePlaybook != "" {
		playbook := c.playbook(spec.RemovePlaybook, doc.At("spec", "removePlaybook"))
		revision.RemovePlaybook = &playbook
	}
	var others []*inventory.Set
	for i, name := range spec.Sees {
		key := document.KindNodeSet.Key(doc.Key().Environment, name)
		seen := c.sets[key]
		if seen == nil {
			seen = c.Seen[key]
		}
		if seen == nil {
			c.report.Errorf(doc.At("spec", "sees").Index(i), "%s does not exist; add it, or correct the name", key)
			continue
		}
		own := seen == revision.Inventory
		if !own {
			others = append(others, seen)
		}
		if revision.Exact && len(revision.Playbooks) > 0 {
			revision.Sees = append(revision.Sees, Seen{Name: name})
			continue
		}
		if own && revision.Pool != nil {
			seen = seen.WithMembers(nil, nil) // or each new member would put the others out of date
		}
		revision.Sees = append(revision.Sees, Seen{Name: name, Digest: inventoryDigest(seen, own)})
	}
	slices.SortFunc(revision.Sees, func(a, b Seen) int { return strings.Compare(a.Name, b.Name) })
	slices.SortFunc(others, func(a, b *inventory.Set) int { return strings.Compare(a.Name(), b.Name()) })
	c.completeReads(revision, doc, others)
	c.completeGuards(revision, doc)
	c.completeTemplates(revision, doc)
	c.completeWatch(revision, doc)
	c.warnOfMissingLogins(doc)
	c.addOrigin(revision, doc)
	c.checkAdoption(revision, doc)
}
