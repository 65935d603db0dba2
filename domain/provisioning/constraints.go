package provisioning

import (
	"maps"
	"slices"

	"rollcall/domain/constraints"
	"rollcall/domain/document"
	"rollcall/domain/fault"
)

type writtenConstraints struct {
	constraints.Set
	origin Origin
}

// addConstraints merges the cloud's, the applications', the template's and the node's, in that order.
func (m *machine) addConstraints() {
	var own constraints.Set
	written := []writtenConstraints{{m.cloud.Defaults.Constraints, m.cloudOrigin("defaults", "constraints")}}
	for _, application := range m.principals() {
		written = append(written, writtenConstraints{application.Constraints, application.origin("constraints")})
	}
	applications := written[1:]
	for _, layer := range m.layers {
		own = constraints.Merge(own, layer.Constraints)
		written = append(written, writtenConstraints{layer.Constraints, layer.origin.field("constraints")})
	}
	m.constraints = constraints.Merge(written[0].Set, m.combine(applications, own))
	for _, layer := range m.layers {
		m.constraints = constraints.Merge(m.constraints, layer.Constraints)
	}
	delete(m.constraints, constraints.Container)
	m.info.Constraints = m.constraints.Object()
	m.explainConstraints(written, len(applications))
	m.checkVocabulary()
	if m.set.Pool != nil && m.set.Pool.Choice.Field != "" {
		m.reasons = append(m.reasons, m.set.Pool.Choice)
	}
}

// combine satisfies every application at once. They need not agree on what the machine's own constraints decide.
func (m *machine) combine(applications []writtenConstraints, own constraints.Set) constraints.Set {
	var combined constraints.Set
	for _, application := range applications {
		open := maps.Clone(application.Set)
		maps.DeleteFunc(open, func(key constraints.Key, _ string) bool { return key == constraints.Container || own.Replaces(key) })
		next, err := constraints.Combine(combined, open)
		if err != nil {
			m.report(refused, m.placedAt(application.origin.Name), "%s cannot share a machine with %s: %v",
				application.origin.Name, applications[0].origin.Name, err)
			continue
		}
		combined = next
	}
	return combined
}

// explainConstraints goes from the highest layer down. The applications' follow the cloud's in written.
func (m *machine) explainConstraints(written []writtenConstraints, applications int) {
	m.origins = map[constraints.Key]Origin{}
	every := constraints.Set{}
	for _, layer := range written {
		maps.Copy(every, layer.Set)
	}
	for _, key := range every.Keys() {
		merged, kept := m.constraints[key]
		for i, layer := range slices.Backward(written) {
			text, given := layer.Set[key]
			pair := constraints.Set{key: text}.String()
			winner, decided := m.origins[key]
			isList := slices.Contains([]constraints.Key{constraints.Tags, constraints.Spaces, constraints.Zones}, key)
			joins := i > 0 && i <= applications && (!decided || winner.Kind == document.KindApplication) && isList
			switch {
			case !given:
			case key == constraints.Container:
				m.explainUnused("constraints", pair, layer.origin, "a machine has no use for it")
			case !kept:
				m.explainUnused("constraints", pair, layer.origin, "a higher layer decides the size in another way")
			case joins || !decided && text == merged:
				m.origins[key] = layer.origin
				m.explain("constraints", pair, layer.origin)
			default:
				m.explainUnused("constraints", pair, layer.origin, "gives way to "+constraints.Set{key: merged}.String())
			}
		}
	}
}

// checkVocabulary holds a machine to the zones and types of its cloud, if that lists any.
func (m *machine) checkVocabulary() {
	for _, zone := range m.constraints.List(constraints.Zones) {
		m.checkZone(zone, m.origins[constraints.Zones])
	}
	var names []string
	for _, machineType := range m.cloud.MachineTypes {
		names = append(names, machineType.Name)
	}
	if name := m.constraints[constraints.InstanceType]; name != "" && names != nil && !slices.Contains(names, name) {
		m.report(refused, m.origins[constraints.InstanceType], "cloud %s has no machine type %.80q; %s", m.cloudName, name, fault.Suggest(name, names))
	}
}

func (m *machine) checkZone(zone string, at Origin) {
	var names []string
	for _, zone := range m.cloud.Zones {
		names = append(names, zone.Name)
	}
	if names != nil && !slices.Contains(names, zone) {
		m.report(refused, at, "cloud %s has no zone %.80q; %s", m.cloudName, zone, fault.Suggest(zone, names))
	}
}
