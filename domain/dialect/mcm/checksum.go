package mcm

import (
	"maps"
	"slices"
	"strings"

	"rollcall/domain/fault"
	"rollcall/domain/source"
)

// A class is edited in place, and a deployment replaces its machines when the
// checksum on its template changes. Applied together, the checksum could land
// first, and machines built from the old class would count as current for ever.
// So checksums are collected, kept while classes are applied, and only then assigned.

const (
	groupLabel         = "node-group"
	checksumAnnotation = "checksum/machine-class"
	zoneAnnotation     = "zone"
)

// Live is a MachineDeployment as it stands in a cluster.
type Live struct {
	Name, Namespace, ClassName string
	Group, Zone, Checksum      string
	Selector                   map[string]string
	Replicas                   *int
	At                         source.Place
}

// IsLive reports whether a tree is one of machine-controller-manager's deployments.
func IsLive(tree *source.Tree) bool {
	return tree.Scalar("kind") == "MachineDeployment" && strings.HasPrefix(tree.Scalar("apiVersion"), "machine.sapcloud.io/")
}

// ReadLive reads a MachineDeployment as kubectl prints it.
func ReadLive(tree *source.Tree, report *fault.Report) Live {
	var resource struct {
		source.Open
		Spec struct {
			source.Open
			Replicas *int `json:"replicas"`
			Selector struct {
				source.Open
				MatchLabels map[string]string `json:"matchLabels"`
			} `json:"selector"`
		} `json:"spec"`
	}
	tree.Decode(&resource, report, source.Options{Foreign: true})
	return Live{
		Name:      tree.Scalar("metadata", "name"),
		Namespace: tree.Scalar("metadata", "namespace"),
		ClassName: tree.Scalar("spec", "template", "spec", "class", "name"),
		Group:     tree.Scalar("metadata", "labels", groupLabel),
		Zone:      tree.Scalar("metadata", "annotations", zoneAnnotation),
		Checksum:  tree.Scalar("spec", "template", "metadata", "annotations", checksumAnnotation),
		Selector:  resource.Spec.Selector.MatchLabels,
		Replicas:  resource.Spec.Replicas,
		At:        source.TopOf(tree),
	}
}

// Record is the checksums of deployments, by their names.
type Record map[string]Entry

// Entry is one deployment of a Record.
type Entry struct {
	Name      string `json:"name"`
	NodeGroup string `json:"nodeGroup"`
	Checksum  string `json:"checksum"`
}

// Collect records the checksums that live deployments have. It forgets orphans,
// which are those of none of the groups.
func (r Record) Collect(live []Live, groups map[string]bool, report *fault.Report) {
	seen := map[string]bool{}
	for _, deployment := range live {
		switch at := deployment.At; {
		case deployment.Name == "" || seen[deployment.Name]:
			report.Errorf(at.Field("metadata", "name"), "each deployment needs a name of its own; give those of one namespace, once")
		case deployment.Group == "":
			report.Errorf(at.Field("metadata", "labels"), "deployment %s has no %s label; label it with the name of its pool", deployment.Name, groupLabel)
		case deployment.Checksum == "":
			report.Errorf(at.Field("spec", "template", "metadata", "annotations"),
				"deployment %s has no %s annotation on its machine template; add one, which replaces its machines", deployment.Name, checksumAnnotation)
		case groups[deployment.Group]:
			r[deployment.Name] = Entry{Name: deployment.Name, NodeGroup: deployment.Group, Checksum: deployment.Checksum}
		default:
			delete(r, deployment.Name)
		}
		seen[deployment.Name] = true
	}
}

// Keep returns the checksum to write on a deployment: the recorded one, or for a new deployment the fresh one.
func (r Record) Keep(name, fresh string) string {
	if entry, recorded := r[name]; recorded {
		return entry.Checksum
	}
	return fresh
}

// Assign forgets orphans and records fresh checksums for the rest. It is safe
// only once the classes are applied.
func (r Record) Assign(groups map[string]bool, fresh func(Entry) string) error {
	maps.DeleteFunc(r, func(_ string, entry Entry) bool { return !groups[entry.NodeGroup] })
	for _, name := range slices.Sorted(maps.Keys(r)) {
		entry := r[name]
		if entry.Checksum = fresh(entry); entry.Checksum == "" {
			return fault.New(fault.Invalid, "Deployment %s has no class to take a checksum from; give the documents of its group, %s.", name, entry.NodeGroup)
		}
		r[name] = entry
	}
	return nil
}
