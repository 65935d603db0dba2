package revision

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/ipam"
	"rollcall/domain/machineclass"
)

// WithMembers returns a pool's revision with the members as its hosts. leases
// must hold theirs. No member's fingerprint depends on the others.
func (r *Revision) WithMembers(members []inventory.Member, leases []ipam.Lease) *Revision {
	joined := *r
	joined.Inventory = r.Inventory.WithMembers(members, leases)
	return &joined
}

// Lease gives members that are about to be built their addresses, and returns the
// leases that are new or changed. A member that is rebuilt keeps those that still
// fit. stored must hold every lease of the members and in the pool's networks.
func (r *Revision) Lease(members []inventory.Member, stored []ipam.Lease) ([]ipam.Lease, error) {
	var report fault.Report
	leases := r.Inventory.Lease(members, stored, fault.Position{}, &report)
	return leases, report.Err()
}

// Placeholders returns the members that a pool would have if it were built now.
func (r *Revision) Placeholders() []inventory.Member {
	var members []inventory.Member
	byRank := make([]string, len(r.Pool.Deployments))
	for _, deployment := range r.Pool.Deployments {
		byRank[r.Pool.Rank(deployment.Zone)] = deployment.Zone
		for n := range deployment.Replicas {
			members = append(members, inventory.Member{Name: r.Pool.MachineName(r.Inventory.Name(), deployment.Zone, n+1), Zone: deployment.Zone})
		}
	}
	if r.Pool.Identity == document.IdentityStable {
		for i := range members {
			members[i] = inventory.Member{Name: r.Pool.MachineName(r.Inventory.Name(), "", i+1), Zone: byRank[i%len(byRank)]}
		}
	}
	return members
}

// compilePools gives each pool its classes and hosts. allocated are the leases of listed nodes.
func (c *compiler) compilePools(revisions []*Revision, allocated []ipam.Lease) {
	for _, cloud := range c.Documents.Sorted(document.KindCloud) {
		machineclass.CheckCredentials(cloud, c.Documents, c.report)
	}
	if !slices.ContainsFunc(revisions, func(revision *Revision) bool { return revision.Inventory.Blueprint != nil }) {
		return
	}
	leases := overlayLeases(c.Leases, allocated)
	promised := map[netip.Prefix]int{}
	for _, revision := range revisions {
		if revision.Inventory.Blueprint == nil {
			continue
		}
		doc := c.Documents[revision.Key()]
		revision.Pool = machineclass.Compile(doc, c.Documents, revision.Inventory.Blueprint, c.report)
		if !c.report.Failed() {
			revision.Pool.Amend(func(class *machineclass.Class) { revision.Provisioning.Complete(class, doc.Spec.(*document.NodeSet)) })
			c.checkNamesFree(revision, doc)
			c.checkRoom(revision, doc, leases, promised)
		}
	}
	for _, revision := range revisions {
		if revision.Pool == nil || c.report.Failed() {
			continue
		}
		members := c.PoolMembers[revision.Key()]
		if c.Placeholders {
			members = revision.Placeholders()
			leases = overlayLeases(leases, revision.Inventory.Lease(members, leases, c.Documents[revision.Key()].At("spec", "pool"), c.report))
		}
		revision.Inventory = revision.Inventory.WithMembers(members, leases)
		c.sets[revision.Key()] = revision.Inventory
	}
}

// mayBeInPool reports whether a machine's name starts as those of a pool do.
func (input Input) mayBeInPool(environment, machine string) bool {
	for i, letter := range machine {
		if letter != '-' {
			continue
		}
		if doc := input.Documents[document.KindNodeSet.Key(environment, machine[:i])]; doc != nil && doc.Spec.(*document.NodeSet).Pool != nil {
			return true
		}
	}
	return false
}

// checkNamesFree refuses a pool that would give a VM the name of another set's machine.
func (c *compiler) checkNamesFree(revision *Revision, doc *document.Document) {
	key, owners := revision.Key(), map[string]string{}
	for other, set := range c.sets {
		for _, host := range set.Hosts {
			if other.Environment == key.Environment && strings.HasPrefix(host.Name, key.Name+"-") {
				owners[host.Name] = other.Name
			}
		}
	}
	for _, member := range slices.Concat(c.PoolMembers[key], revision.Placeholders()) {
		owner := cmp.Or(owners[member.Name], c.Members[ipam.Holder{Environment: key.Environment, Machine: member.Name}])
		if owner != "" && owner != key.Name {
			c.report.Errorf(doc.At("metadata", "name"), "this pool names a machine %s, as node set %s does; rename the pool or that node", member.Name, owner)
		}
	}
}

func overlayLeases(stored, changed []ipam.Lease) []ipam.Lease {
	leases := make(map[netip.Addr]ipam.Lease, len(stored)+len(changed))
	for _, lease := range slices.Concat(stored, changed) {
		leases[lease.Address] = lease
	}
	return slices.SortedFunc(maps.Values(leases), func(a, b ipam.Lease) int { return a.Address.Compare(b.Address) })
}

// checkRoom refuses a pool that could run out of addresses halfway through a
// rollout. Any zone may take the whole surge. promised counts, for each subnet,
// the free addresses that earlier pools rely on.
func (c *compiler) checkRoom(revision *Revision, doc *document.Document, leases []ipam.Lease, promised map[netip.Prefix]int) {
	isMember := map[ipam.Holder]bool{}
	for _, member := range c.PoolMembers[revision.Key()] {
		isMember[ipam.Holder{Environment: revision.Key().Environment, Machine: member.Name}] = true
	}
	surge, _ := revision.Pool.Budget()
	for _, link := range revision.Inventory.Blueprint.Links {
		for i := range link.Network.Subnets {
			subnet, replicas, held := &link.Network.Subnets[i], 0, 0
			for _, deployment := range revision.Pool.Deployments {
				if link.SubnetIn(deployment.Zone) == subnet {
					replicas += deployment.Replicas
				}
			}
			for _, lease := range leases {
				if isMember[lease.Holder] && subnet.CIDR.Contains(lease.Address) {
					held++
				}
			}
			extra, earlier := min(surge, replicas), promised[subnet.CIDR]
			wanted := max(replicas+extra-held, 0)
			if free := max(ipam.Free(subnet, leases, earlier+wanted)-earlier, 0); free < wanted {
				c.report.Errorf(doc.At("spec", "pool", "replicas"),
					"pool %s needs %s in subnet %s of network %s, for %s and a surge of %d, but has %d; add to the subnet's ranges, or lower replicas or maxSurge",
					doc.Metadata.Name, english.Plural(replicas+extra, "address", ""), subnet.Name, link.Name, english.Plural(replicas, "replica", ""), extra, held+free)
			}
			promised[subnet.CIDR] += wanted
		}
	}
}
