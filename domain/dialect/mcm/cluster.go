package mcm

import (
	"cmp"
	"slices"
	"strings"

	"rollcall/domain/fault"
)

// Cluster is what is known of the cluster in which machine-controller-manager runs.
type Cluster struct {
	Live []Live
	// Groups are the names of the pools and cloud node groups that should exist.
	Groups map[string]bool
}

// Checksums is the first step of the protocol.
func (c Cluster) Checksums(report *fault.Report) Record {
	record := Record{}
	record.Collect(c.Live, c.Groups, report)
	return record
}

// Reconcile returns the deployments as they are to be applied to the cluster. An
// existing one keeps its names and its count, and its checksum unless assign is set.
func (c Cluster) Reconcile(wanted []Deployment, assign bool, report *fault.Report) ([]Deployment, error) {
	record, deployments, fresh := c.Checksums(report), slices.Clone(wanted), map[string]string{}
	for i := range deployments {
		if live, found := c.find(&deployments[i], wanted); found {
			deployments[i].adopt(live)
		}
		fresh[deployments[i].Name] = deployments[i].Checksum
	}
	for _, live := range c.Live {
		if _, recorded := record[live.Name]; recorded && fresh[live.Name] == "" {
			report.Warnf(live.At.Field("metadata", "name"), "deployment %s is in no zone of %s, so it is left as it is; delete it once the others are available", live.Name, live.Group)
			delete(record, live.Name)
		}
	}
	if assign {
		if err := record.Assign(c.Groups, func(entry Entry) string { return fresh[entry.Name] }); err != nil {
			return nil, err
		}
	}
	for i := range deployments {
		deployment := &deployments[i]
		if _, recorded := record[deployment.Name]; deployment.NamedByContent && !recorded && len(c.Live) == 0 {
			deployment.Checksum = ""
		}
		deployment.Checksum = record.Keep(deployment.Name, deployment.Checksum)
	}
	return deployments, report.Err()
}

// find looks for a deployment by name, then by zone: its name may hold a prefix or
// a cluster's id that the documents lack, and a second one would double the zone.
func (c Cluster) find(deployment *Deployment, wanted []Deployment) (Live, bool) {
	if i := slices.IndexFunc(c.Live, func(live Live) bool { return live.Name == deployment.Name }); i >= 0 {
		return c.Live[i], true
	}
	for _, live := range c.Live {
		if live.Group != deployment.Group || slices.ContainsFunc(wanted, func(other Deployment) bool { return other.Name == live.Name }) {
			continue
		}
		inZone := deployment.Group + "-" + deployment.Zone
		if live.Zone == deployment.Zone || live.Zone == "" && (live.Selector["instance-group"] == inZone || strings.HasSuffix("-"+live.Name, "-"+inZone)) {
			return live, true
		}
	}
	return Live{}, false
}

func (d *Deployment) adopt(live Live) {
	d.Name, d.Namespace = live.Name, cmp.Or(live.Namespace, d.Namespace)
	if !d.NamedByContent {
		d.ClassName = cmp.Or(live.ClassName, d.ClassName)
	}
	if len(live.Selector) > 0 {
		d.Selector = live.Selector // or the deployment would lose its machines
	}
	if live.Replicas != nil && !d.Fixed {
		d.Replicas = min(max(*live.Replicas, d.Minimum), d.Maximum)
	}
}
