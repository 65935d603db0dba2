package dialect

import (
	"maps"

	"rollcall/domain/dialect/dataplane"
	"rollcall/domain/dialect/deckhouse"
	"rollcall/domain/dialect/gardener"
	"rollcall/domain/dialect/mcm"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/machineclass"
	"rollcall/domain/revision"
	"rollcall/domain/source"
)

// Classes is pools that are to be written.
type Classes struct {
	// Cluster is filled by Read, if Options names it.
	Cluster mcm.Cluster
	// Assign writes fresh checksums on the cluster's deployments.
	Assign bool
	// OnlyChecksums spares Read the conversion of node groups, whose names are all that collecting needs.
	OnlyChecksums bool

	pools []mcm.Pool
}

// Add takes a revision's pool, if it has one. The documents must hold its node
// set, its cloud and, masked or not, the cloud's credentials.
func (c *Classes) Add(compiled *revision.Revision, documents document.Set) {
	if compiled.Pool != nil {
		c.pools = append(c.pools, mcm.NewPool(documents[compiled.Key()], compiled.Pool, documents))
	}
}

// ReadLive takes the cluster's MachineDeployments from a file that holds nothing else.
func (c *Classes) ReadLive(file source.File, report *fault.Report) {
	for _, list := range source.Read(file, report) {
		for _, tree := range dataplane.Unwrap(list) {
			if mcm.IsLive(tree) {
				c.Cluster.Live = append(c.Cluster.Live, mcm.ReadLive(tree, report))
			} else {
				report.Errorf(source.TopOf(tree).Field("kind"), "expected a MachineDeployment of machine.sapcloud.io, as kubectl get -o yaml prints it")
			}
		}
	}
}

type listedClass struct {
	Name        string `json:"name"`
	Fingerprint string `json:"fingerprint"`
	machineclass.Class
}

type listedDeployment struct {
	Name      string `json:"name"`
	NodeSet   string `json:"nodeSet"`
	Zone      string `json:"zone"`
	ClassName string `json:"className"`
	Replicas  int    `json:"replicas"`
}

type listedPool struct {
	Name string `json:"name"`
	*machineclass.Pool
	// Deployments hides those of the Pool, which are listed apart.
	Deployments []struct{} `json:"deployments,omitempty"`
}

func (c *Classes) listing(*fault.Report) ([]any, error) {
	var listing struct {
		Classes     []listedClass      `json:"machineClasses"`
		Deployments []listedDeployment `json:"machineDeployments"`
		Pools       []listedPool       `json:"pools"`
	}
	for _, pool := range c.pools {
		listing.Pools = append(listing.Pools, listedPool{Name: pool.Name(), Pool: pool.Pool})
		for _, zone := range pool.Deployments {
			name := pool.Name() + "-" + zone.Zone
			listing.Classes = append(listing.Classes, listedClass{name, zone.Fingerprint, zone.Class})
			listing.Deployments = append(listing.Deployments, listedDeployment{name, pool.Name(), zone.Zone, name, zone.Replicas})
		}
	}
	return []any{listing}, nil
}

func (c *Classes) gardenerValues(report *fault.Report) ([]any, error) {
	values := struct {
		// Warnings stand where a comment would, if JSON had them. A chart passes over values that it does not know.
		Warnings []string `json:"warnings,omitempty"`
		gardener.Values
	}{Values: gardener.Write(c.pools, report)}
	values.Warnings = c.omissions((*Classes).omittedByGardener)
	return []any{values}, nil
}

// omissions returns the messages of a format's warnings.
func (c *Classes) omissions(warn func(*Classes, *fault.Report)) (messages []string) {
	if warn == nil {
		return nil
	}
	var report fault.Report
	warn(c, &report)
	for _, warning := range report.Warnings() {
		messages = append(messages, warning.Message)
	}
	return messages
}

func (c *Classes) omittedByGardener(report *fault.Report) {
	for _, pool := range c.pools {
		gardener.WarnOfOmissions(pool, report)
	}
}

func (c *Classes) omittedByMCM(report *fault.Report) {
	for _, pool := range c.pools {
		pool.WarnOfOmissions(report)
		pool.WarnOfNames(zonesOf(pool, report), report)
		if deckhouse.Deployments(pool, report) == nil {
			pool.WarnOfExtras("are written as only Deckhouse's provider reads them", report)
		}
	}
}

// zonesOf names a pool's deployments as the system that it came from does.
func zonesOf(pool mcm.Pool, report *fault.Report) []mcm.Deployment {
	if zones := gardener.Deployments(pool, report); zones != nil {
		return zones
	}
	if zones := deckhouse.Deployments(pool, report); zones != nil {
		return zones
	}
	return pool.Zones()
}

func (c *Classes) deployments(report *fault.Report) (mcm.Cluster, []mcm.Deployment) {
	cluster := mcm.Cluster{Live: c.Cluster.Live, Groups: map[string]bool{}}
	maps.Copy(cluster.Groups, c.Cluster.Groups)
	var deployments []mcm.Deployment
	for _, pool := range gardener.InWorkerOrder(c.pools, report) {
		zones := zonesOf(pool, report)
		deployments, cluster.Groups[zones[0].Group] = append(deployments, zones...), true
	}
	return cluster, deployments
}

func (c *Classes) manifests(report *fault.Report) ([]any, error) {
	cluster, wanted := c.deployments(report)
	c.omittedByMCM(report)
	deployments, err := cluster.Reconcile(wanted, c.Assign, report)
	return mcm.Manifests(deployments), err
}

func (c *Classes) checksums(report *fault.Report) ([]any, error) {
	cluster, _ := c.deployments(report)
	return []any{cluster.Checksums(report)}, nil
}
