package dialect

import (
	"cmp"
	"encoding/json"
	"fmt"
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
	"rollcall/domain/value"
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

// readPools converts the resources of Gardener and Deckhouse, and returns the other trees.
func readPools(trees []*source.Tree, options Options, report *fault.Report) (docs []*document.Document, others []*source.Tree) {
	var groups []*source.Tree
	for _, tree := range trees {
		switch {
		case mcm.IsLive(tree) && options.Classes != nil:
			options.Classes.Cluster.Live = append(options.Classes.Cluster.Live, mcm.ReadLive(tree, report))
		case deckhouse.Recognises(tree):
			groups = append(groups, tree)
		default:
			others = append(others, tree)
		}
	}
	if classes := options.Classes; classes != nil {
		classes.Cluster.Groups = map[string]bool{}
		for _, tree := range groups {
			classes.Cluster.Groups[deckhouse.CloudGroup(tree)] = true
		}
		if classes.OnlyChecksums {
			groups = nil
		}
	}
	docs, others = gardener.Convert(others, options.Environment, options.Name, report)
	return append(docs, deckhouse.Convert(groups, options.Environment, options.Name, report)...), others
}

// ClassFormat is a way to write machine classes.
type ClassFormat struct {
	Name      string
	MediaType string
	FileName  string

	content func(*Classes, *fault.Report) ([]any, error)
}

const (
	yamlType = "application/yaml"
	jsonType = "application/json"
)

// ClassFormats returns every format, the default first.
func ClassFormats() []ClassFormat {
	return []ClassFormat{
		{"yaml", yamlType, "classes.yml", (*Classes).listing},
		{"json", jsonType, "classes.json", (*Classes).listing},
		{"gardener", jsonType, "gardener-values.json", (*Classes).gardenerValues},
		{"mcm", yamlType, "mcm-manifests.yml", (*Classes).manifests},
		{"checksums", jsonType, "checksums.json", (*Classes).checksums},
	}
}

// ClassFormatNamed returns the format of a name, or the default for none.
func ClassFormatNamed(name string) (ClassFormat, error) {
	var names []string
	for _, format := range ClassFormats() {
		if format.Name == name || name == "" {
			return format, nil
		}
		names = append(names, format.Name)
	}
	return ClassFormat{}, fault.New(fault.Invalid, "There is no format %.40q; %s", name, fault.Suggest(name, names))
}

// Write returns the classes in the format. What the format cannot hold is a warning in the report.
func (f ClassFormat) Write(classes *Classes, report *fault.Report) ([]byte, error) {
	if classes.Assign && f.Name != "mcm" {
		return nil, fault.New(fault.Invalid, "Checksums are assigned in manifests; ask for the format mcm.")
	}
	objects, err := f.content(classes, report)
	if err = cmp.Or(err, report.Err()); err != nil {
		return nil, err
	}
	var out []byte
	for i, object := range objects {
		encoded, err := json.MarshalIndent(object, "", "  ")
		if err != nil {
			return nil, fmt.Errorf("write classes: %w", err)
		}
		if f.MediaType == jsonType {
			return append(encoded, '\n'), nil
		}
		var tree value.Value
		if err := tree.UnmarshalJSON(encoded); err != nil {
			return nil, fmt.Errorf("write classes: %w", err)
		}
		if i > 0 {
			out = append(out, "---\n"...)
		}
		out = tree.AppendYAML(out)
	}
	return out, nil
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
	return []any{gardener.Write(c.pools, report)}, nil
}

// deployments names each pool's as the system that it came from does.
func (c *Classes) deployments(report *fault.Report) (mcm.Cluster, []mcm.Deployment) {
	cluster := mcm.Cluster{Live: c.Cluster.Live, Groups: map[string]bool{}}
	maps.Copy(cluster.Groups, c.Cluster.Groups)
	var deployments []mcm.Deployment
	for _, pool := range gardener.InWorkerOrder(c.pools, report) {
		zones := gardener.Deployments(pool, report)
		if zones == nil {
			zones = deckhouse.Deployments(pool, report)
		}
		if zones == nil {
			zones = pool.Zones()
		}
		deployments, cluster.Groups[zones[0].Group] = append(deployments, zones...), true
	}
	return cluster, deployments
}

func (c *Classes) manifests(report *fault.Report) ([]any, error) {
	cluster, wanted := c.deployments(report)
	deployments, err := cluster.Reconcile(wanted, c.Assign, report)
	return mcm.Manifests(deployments), err
}

func (c *Classes) checksums(report *fault.Report) ([]any, error) {
	cluster, _ := c.deployments(report)
	return []any{cluster.Checksums(report)}, nil
}
