package revision

import (
	"slices"
	"strings"

	"rollcall/domain/inventory"
	"rollcall/domain/ipam"
	"rollcall/domain/machineclass"
)

// Digest identifies all that the revision asks of machines, for the config-change
// trigger. It rests on their fingerprints, so respelling changes nothing, and
// neither does the rollout policy, which only says how to get there. A pool's
// digest is the same whichever members it has.
func (r *Revision) Digest() string { return r.DigestWith(r.Fingerprint) }

// DigestWith is Digest for a caller who knows the fingerprints of listed nodes already.
func (r *Revision) DigestWith(fingerprint func(*inventory.Host) string) string {
	var content []byte
	if r.Pool != nil {
		r = r.withStandIns(r.Placeholders())
		fingerprint = r.Fingerprint
		for _, deployment := range slices.SortedFunc(slices.Values(r.Pool.Deployments), byZone) {
			content = appendField(content, "class", deployment.Zone, deployment.Fingerprint)
		}
	}
	hosts := slices.SortedFunc(slices.Values(r.Inventory.Hosts), func(a, b *inventory.Host) int { return strings.Compare(a.Name, b.Name) })
	for _, host := range hosts {
		content = appendField(content, "host", host.Name, fingerprint(host))
	}
	return fingerprintVersion + digest(content)
}

func byZone(a, b machineclass.Deployment) int { return strings.Compare(a.Zone, b.Zone) }

// StandIn returns a made-up member of a pool's zone, for comparing two revisions.
func (r *Revision) StandIn(zone string) Machine {
	standIn := r.withStandIns([]inventory.Member{{Name: r.Pool.MachineName(r.Inventory.Name(), zone, 1), Zone: zone}})
	return Machine{Revision: standIn, Host: standIn.Inventory.Hosts[0]}
}

// withStandIns gives a pool made-up members, each at the first address of its
// subnets, so that they have the variables which networks bring.
func (r *Revision) withStandIns(members []inventory.Member) *Revision {
	var leases []ipam.Lease
	for _, member := range members {
		for _, link := range r.Inventory.Blueprint.Links {
			if subnet := link.SubnetIn(member.Zone); subnet != nil {
				leases = append(leases, ipam.Lease{Holder: ipam.Holder{Environment: r.Key().Environment, Machine: member.Name}, Address: subnet.CIDR.Addr()})
			}
		}
	}
	standIn := r.WithMembers(members, leases)
	standIn.Sees = slices.Clone(r.Sees)
	for i, seen := range standIn.Sees {
		if seen.Name == r.Inventory.Name() {
			standIn.Sees[i].Digest = "" // it covers the real members
		}
	}
	return standIn
}
