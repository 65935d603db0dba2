package revision

import (
	"cmp"
	"maps"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/ipam"
	"rollcall/domain/provisioning"
)

// provision compiles what the machines need. It replaces the input's pools by
// copies that spell out what their needs imply, so that the rest sees only those.
func (input *Input) provision(report *fault.Report) map[document.Key]*provisioning.Set {
	written := input.Documents
	input.Documents = maps.Clone(written)
	provisioning.CheckSpaces(written, report)
	sets := map[document.Key]*provisioning.Set{}
	for _, doc := range written.Sorted(document.KindNodeSet) {
		set := provisioning.Compile(doc, written, report)
		sets[doc.Key()], input.Documents[doc.Key()] = set, set.Fit(doc, written, input.earlier(doc.Key()).Provisioning, input.Catalogue, report)
	}
	input.checkParents(report)
	return sets
}

func (input *Input) earlier(key document.Key) *Revision {
	return cmp.Or(input.Earlier[key], &Revision{Inventory: &inventory.Set{}})
}

// ImageQueries returns what the Catalogue must answer.
func (input *Input) ImageQueries() []provisioning.ImageQuery {
	var queries []provisioning.ImageQuery
	for _, doc := range input.Documents.Sorted(document.KindNodeSet) {
		queries = append(queries, provisioning.PoolQueries(doc, input.Documents, input.earlier(doc.Key()).Provisioning)...)
	}
	return queries
}

// checkParents refuses a container on a machine that does not exist, or on itself.
func (input *Input) checkParents(report *fault.Report) {
	type container struct {
		ipam.Holder
		at fault.Locator
	}
	var containers []container
	parents := map[ipam.Holder]string{}
	for _, doc := range input.Documents.Sorted(document.KindNodeSet) {
		spec := doc.Spec.(*document.NodeSet)
		for i := range spec.Nodes {
			node := &spec.Nodes[i]
			machine := ipam.Holder{Environment: doc.Key().Environment, Machine: node.Name}
			if parents[machine] = node.Value.Parent; node.Value.Parent != "" {
				containers = append(containers, container{machine, doc.At("spec", "nodes", node.Name, "parent")})
			} else if parents[machine] = spec.Template.Parent; spec.Template.Parent != "" {
				containers = append(containers, container{machine, doc.At("spec", "template", "parent")})
			}
		}
	}
	const deepest = 8
	for _, container := range containers {
		machine := ipam.Holder{Environment: container.Environment, Machine: parents[container.Holder]}
		if _, listed := parents[machine]; !listed && input.Members[machine] == "" {
			report.Errorf(container.at, "there is no machine %s; add it, or correct the name", machine.Machine)
		}
		for range deepest {
			machine.Machine = parents[machine]
		}
		if machine.Machine != "" {
			report.Errorf(container.at, "%s is inside itself, or inside more than %d others; name the machine that it runs on", container.Machine, deepest)
		}
	}
}
