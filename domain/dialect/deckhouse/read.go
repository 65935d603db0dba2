// Package deckhouse reads Deckhouse's cloud node groups on vSphere as pools, and
// names their deployments as Deckhouse does.
package deckhouse

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"rollcall/domain/dialect/mcm"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/source"
)

const classKind = "VsphereInstanceClass"

// Recognises reports whether Convert reads a tree.
func Recognises(tree *source.Tree) bool {
	kind := tree.Scalar("kind")
	if kind == "ConfigMap" {
		return tree.Scalar("metadata", "name") == "d8-cluster-uuid"
	}
	return strings.HasPrefix(tree.Scalar("apiVersion"), "deckhouse.io/") &&
		slices.Contains([]string{"NodeGroup", classKind, "VsphereClusterConfiguration", "ClusterConfiguration"}, kind)
}

// CloudGroup returns the name of a NodeGroup whose machines machine-controller-manager runs, or "".
func CloudGroup(tree *source.Tree) string {
	// Cloud is the name that the first version of the resource gave the type.
	if nodeType := tree.Scalar("spec", "nodeType"); tree.Scalar("kind") != "NodeGroup" || nodeType != "CloudEphemeral" && nodeType != "Cloud" {
		return ""
	}
	return tree.Scalar("metadata", "name")
}

// Convert turns each cloud node group into a pool with a Cloud of its own, so
// that importing one group never changes another. A name replaces that of the only one.
func Convert(trees []*source.Tree, environment, name string, report *fault.Report) []*document.Document {
	c := converter{report: report, environment: environment, name: name, classes: map[string]*source.Tree{}}
	var groups []*source.Tree
	for _, tree := range trees {
		switch at := source.TopOf(tree); tree.Scalar("kind") {
		case "ConfigMap":
			c.clusterUUID = tree.Scalar("data", "cluster-uuid")
		case "ClusterConfiguration":
			c.prefix = tree.Scalar("cloud", "prefix")
		case "VsphereClusterConfiguration":
			c.providerAt = &at
			tree.Decode(&c.provider, report, source.Options{Foreign: true})
		case classKind:
			c.classes[tree.Scalar("metadata", "name")] = tree
		default:
			if CloudGroup(tree) == "" {
				report.Warnf(at.Field("spec", "nodeType"), "only CloudEphemeral groups are pools, so %s was not carried over", tree.Scalar("metadata", "name"))
			} else if groups = append(groups, tree); name != "" && len(groups) > 1 {
				report.Errorf(at.Field("metadata", "name"), "one name cannot serve several node groups; leave the name out")
			}
		}
	}
	var docs []*document.Document
	for _, group := range groups {
		docs = append(docs, c.convert(group)...)
	}
	return docs
}

type converter struct {
	report              *fault.Report
	environment, name   string
	classes             map[string]*source.Tree
	provider            provider
	providerAt          *source.Place // nil without a VsphereClusterConfiguration
	clusterUUID, prefix string
}

// group is a node group with its instance class.
type group struct {
	nodeGroup
	class       instanceClass
	name        string
	rolloutID   string
	at, classAt source.Place // of the two specs
}

func (g *group) cloudName() string { return "deckhouse-" + g.name }

func (c *converter) convert(tree *source.Tree) []*document.Document {
	g := &group{name: CloudGroup(tree), rolloutID: tree.Scalar("metadata", "annotations", "manual-rollout-id"), at: source.TopOf(tree).Field("spec")}
	tree.Decode(&g.nodeGroup, c.report, source.Options{Foreign: true})
	instances := &g.Spec.CloudInstances
	reference, at := instances.ClassReference, g.at.Field("cloudInstances", "classReference")
	classTree := c.classes[reference.Name]
	if reference.Kind != classKind {
		c.report.Errorf(at.Field("kind"), "the cloud type of node group %s is not known from %.80q; Rollcall reads only a %s", g.name, reference.Kind, classKind)
		return nil
	}
	if classTree == nil {
		c.report.Errorf(at.Field("name"), "%s %.80q is not in the input; %s", classKind, reference.Name, fault.Suggest(reference.Name, slices.Sorted(maps.Keys(c.classes))))
		return nil
	}
	classTree.Decode(&g.class, c.report, source.Options{Foreign: true})
	g.classAt = source.TopOf(classTree).Field("spec")
	if len(instances.Zones) == 0 {
		instances.Zones = c.provider.Zones
	}
	if len(instances.Zones) == 0 {
		c.report.Errorf(g.at.Field("cloudInstances", "zones"), "node group %s has no zones; list them, or add the cluster's VsphereClusterConfiguration", g.name)
		return nil
	}
	return append(c.cloud(g), c.nodeSet(g, source.TopOf(tree)))
}

// cloud returns the Cloud, after its Secret if there is one.
func (c *converter) cloud(g *group) (docs []*document.Document) {
	class, defaults := &g.class.Spec, c.provider.Master.InstanceClass
	className := g.Spec.CloudInstances.ClassReference.Name
	spec := &document.Cloud{
		Region:       c.provider.Region,
		MachineTypes: []document.MachineType{c.machineType(g)},
		Images:       []document.Image{{ImageName: document.ImageName{Name: className}, Template: cmp.Or(class.Template, defaults.Template)}},
	}
	for _, zone := range g.Spec.CloudInstances.Zones {
		placement := document.Placement{Datastore: cmp.Or(class.Datastore, defaults.Datastore), ResourcePool: class.ResourcePool}
		spec.Zones = append(spec.Zones, document.Zone{Name: zone, Placement: placement})
	}
	origin := source.Redirect{
		"":                            g.classAt,
		"spec.zones":                  g.at.Field("cloudInstances", "zones"),
		"spec.machineTypes[0].cpus":   g.classAt.Field("numCPUs"),
		"spec.machineTypes[0].memory": g.classAt.Field("memory"),
		"spec.machineTypes[0].disk":   g.classAt.Field("rootDiskSize"),
		"spec.images[0].template":     g.classAt.Field("template"),
	}
	metadata := document.Metadata{Name: g.cloudName()}
	if account := c.provider.Provider; c.providerAt != nil {
		spec.VSphere = document.VSphere{URL: "https://" + account.Server + "/sdk", Credentials: metadata.Name, Insecure: account.Insecure, Folder: c.provider.Folder}
		origin["spec.vsphere.url"] = c.providerAt.Field("provider", "server")
		docs = append(docs, document.New(document.KindSecret, metadata, &document.Secret{Values: source.Ordered[string]{
			{Name: document.UsernameValue, Value: account.Username}, {Name: document.PasswordValue, Value: account.Password},
		}}, source.Redirect{"": c.providerAt.Field("provider")}, c.report))
		c.report.Warnf(g.at.Field("cloudInstances", "zones"), "Deckhouse finds a zone by its vSphere tag; before Rollcall builds VMs, give the zones of Cloud %s their datacenter and computeCluster", metadata.Name)
	}
	return append(docs, document.New(document.KindCloud, metadata, spec, origin, c.report))
}

// machineType fills in Deckhouse's defaults, so that spelling one out changes no fingerprint.
func (c *converter) machineType(g *group) document.MachineType {
	class := &g.class.Spec
	options := class.RuntimeOptions
	memory := (class.Memory + 3) / 4 * 4 // vSphere takes only multiples of 4 MiB
	reserved := *cmp.Or(options.MemoryReservation, new(80))
	if reserved < 0 || reserved > 100 {
		c.report.Errorf(g.classAt.Field("runtimeOptions", "memoryReservation"), "%d is not a percentage of the memory; use 0 to 100", reserved)
	}
	return document.MachineType{
		Name:   g.Spec.CloudInstances.ClassReference.Name,
		CPUs:   class.NumCPUs,
		Memory: document.QuantityOf(memory),
		Disk:   document.Quantity(strconv.Itoa(cmp.Or(class.RootDiskSize, 20)) + "Gi"),
		Tuning: document.Tuning{
			NestedVirtualization: cmp.Or(options.Nested, new(true)),
			SyncTimeWithHost:     new(!*cmp.Or(class.DisableTimesync, c.provider.DisableTimesync, new(true))),
			CPUAllocation:        document.Allocation{Shares: options.CPUShares, Limit: options.CPULimit, Reservation: options.CPUReservation},
			MemoryAllocation:     document.Allocation{Shares: options.MemoryShares, Limit: options.MemoryLimit, Reservation: memory * reserved / 100},
		},
	}
}

func (c *converter) nodeSet(g *group, top source.Place) *document.Document {
	instances, at := &g.Spec.CloudInstances, g.at.Field("cloudInstances")
	zones, className := len(instances.Zones), instances.ClassReference.Name
	pool := &document.Pool{
		Cloud:       g.cloudName(),
		Zones:       instances.Zones,
		MachineType: className,
		Image:       document.ImageName{Name: className},
		PortGroups:  append([]string{g.class.Spec.MainNetwork}, g.class.Spec.AdditionalNetworks...),
		Min:         instances.MinPerZone * zones,
		Max:         new(instances.MaxPerZone * zones),
		Generation:  g.rolloutID,
		Labels:      g.Spec.NodeTemplate.Labels,
		Taints:      g.Spec.NodeTemplate.Taints,
	}
	if c.provider.SSHPublicKey != "" {
		pool.SSHPublicKeys = []string{c.provider.SSHPublicKey}
	}
	kept := remembered{NodeGroup: g.name, ClusterUUID: c.clusterUUID, Prefix: c.prefix, Annotations: g.Spec.NodeTemplate.Annotations}
	metadata := document.NewMetadata(cmp.Or(c.name, g.name), c.environment)
	metadata.Annotations = mcm.Remember(annotation, kept)
	return document.New(document.KindNodeSet, metadata, &document.NodeSet{Pool: pool, Rollout: c.policy(g)}, source.Redirect{
		"":                        g.at,
		"metadata":                top.Field("metadata"),
		"spec.pool.cloud":         at.Field("classReference"),
		"spec.pool.zones":         at.Field("zones"),
		"spec.pool.min":           at.Field("minPerZone"),
		"spec.pool.max":           at.Field("maxPerZone"),
		"spec.pool.portGroups[0]": g.classAt.Field("mainNetwork"),
		"spec.pool.labels":        g.at.Field("nodeTemplate", "labels"),
		"spec.pool.taints":        g.at.Field("nodeTemplate", "taints"),
		"spec.rollout.batchSize":  g.at.Field("update", "maxConcurrent"),
	}, c.report)
}

// policy lets approval and windows gate replacements too, which Deckhouse does not.
func (c *converter) policy(g *group) document.Policy {
	instances, at := &g.Spec.CloudInstances, g.at.Field("cloudInstances")
	surge, unavailable := *cmp.Or(instances.MaxSurgePerZone, new(1)), instances.MaxUnavailablePerZone
	if surge < 0 || unavailable < 0 {
		c.report.Errorf(at, "maxSurgePerZone and maxUnavailablePerZone cannot be negative; use 0 or more")
	} else if surge+unavailable == 0 {
		unavailable = 1
		c.report.Warnf(at.Field("maxSurgePerZone"), "with nothing unavailable either, node group %s replaces a machine by deleting it first, so maxUnavailablePerZone is carried over as 1", g.name)
	}
	policy := document.Policy{
		BatchSize:      cmp.Or(g.Spec.Update.MaxConcurrent, &document.Amount{Number: 1}),
		MaxSurge:       &document.Surge{Amount: document.Amount{Number: surge * len(instances.Zones)}},
		MaxUnavailable: &document.Amount{Number: unavailable * len(instances.Zones)},
	}
	switch disruptions := &g.Spec.Disruptions; disruptions.ApprovalMode {
	case "", "Automatic":
		policy.Windows = disruptions.Automatic.Windows
	case "RollingUpdate":
		policy.Windows = disruptions.RollingUpdate.Windows
	case "Manual":
		policy.Approval = "required"
	default:
		c.report.Errorf(g.at.Field("disruptions", "approvalMode"), "%.80q is not an approval mode; use Automatic, Manual or RollingUpdate", disruptions.ApprovalMode)
	}
	return policy
}
