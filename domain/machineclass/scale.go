package machineclass

import "slices"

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
