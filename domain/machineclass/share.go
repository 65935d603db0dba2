package machineclass

import (
	"fmt"
	"slices"
	"strings"

	"rollcall/domain/document"
)

// Share returns the part of a count that falls to one of several zones. The
// first zones get what does not divide.
func Share(count, zone, zones int) int {
	if zone < count%zones {
		return count/zones + 1
	}
	return count / zones
}

// ShareAmount is Share for a budget. A percentage of total is scaled by how far
// the zone's share of total is from an even one, and rounded up.
func ShareAmount(amount document.Amount, total, zone, zones int) document.Amount {
	switch {
	case !amount.Percent:
		amount.Number = Share(amount.Number, zone, zones)
	case total%zones != 0:
		amount.Number = (amount.Number*Share(total, zone, zones)*zones + total - 1) / total
	}
	return amount
}

// zonesByName is the order in which zones take machines, so that the written order moves none.
func (p *Pool) zonesByName() []string {
	zones := make([]string, len(p.Deployments))
	for i, deployment := range p.Deployments {
		zones[i] = deployment.Zone
	}
	slices.Sort(zones)
	return zones
}

// Rank returns a zone's place among those that Share deals to.
func (p *Pool) Rank(zone string) int { return slices.Index(p.zonesByName(), zone) }

// MachineName returns the name of a machine of the pool: SET-ZONE-N, or SET-N if identity is stable.
func (p *Pool) MachineName(set, zone string, number int) string {
	if p.Identity == document.IdentityStable {
		return fmt.Sprintf("%s-%d", set, number)
	}
	return fmt.Sprintf("%s-%s-%d", set, strings.ToLower(zone), number)
}

// Scaled returns a copy of the pool with another number of replicas.
func (p *Pool) Scaled(replicas int) *Pool {
	scaled := *p
	scaled.Replicas, scaled.Deployments = replicas, slices.Clone(p.Deployments)
	for i := range scaled.Deployments {
		deployment := &scaled.Deployments[i]
		deployment.Replicas = Share(replicas, p.Rank(deployment.Zone), len(p.Deployments))
	}
	return &scaled
}
