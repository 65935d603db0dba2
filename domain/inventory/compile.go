package inventory

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/ipam"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

// Input is all that compiling depends on.
type Input struct {
	// Documents are the node sets to compile, what they refer to, and every
	// Group of their environments.
	Documents document.Set
	// Leases are those in the node sets' networks, and those of their machines.
	Leases []ipam.Lease
	// Digest is the keyed hash that stands for a secret value.
	Digest func(secret string) string
	// Promoted has, for a node set with a promotion, the documents that it takes at another version than
	// the one in Documents. One that did not exist yet is nil.
	Promoted map[document.Key]document.Set
}

// Compile returns a Set for each node set, in key order, and the leases that
// they add or change. Its result means nothing if the report has errors.
func Compile(input Input, report *fault.Report) ([]*Set, []ipam.Lease) {
	c := compiler{Input: input, report: report, sources: map[versionedSource]Layer{}}
	hierarchies := Hierarchies(input.Documents, report)
	var sets []*Set
	var machines []*machine
	for _, doc := range input.Documents.Sorted(document.KindNodeSet) {
		set, members := c.compileSet(doc, hierarchies[doc.Key().Environment])
		sets, machines = append(sets, set), append(machines, members...)
	}
	leases := c.allocate(machines)
	for _, machine := range machines {
		c.finishHost(machine)
	}
	return sets, leases
}

// Hierarchies returns the groups of each environment that the documents are in.
func Hierarchies(documents document.Set, report *fault.Report) map[string]*Hierarchy {
	groups := map[string][]*document.Document{}
	for _, doc := range documents.Sorted(document.KindNodeSet) {
		groups[doc.Key().Environment] = nil
	}
	for _, doc := range documents.Sorted(document.KindGroup) {
		groups[doc.Key().Environment] = append(groups[doc.Key().Environment], doc)
	}
	hierarchies := map[string]*Hierarchy{}
	for environment, docs := range groups {
		hierarchies[environment] = NewHierarchy(docs, report)
	}
	return hierarchies
}

type compiler struct {
	Input
	report  *fault.Report
	sources map[versionedSource]Layer
}

// versionedSource is a source with the version of its document that a node set takes.
type versionedSource struct {
	document.VarsSource
	doc *document.Document
}

// machine is a host while it is being compiled.
type machine struct {
	*Host
	set        *Set
	node       *document.Node
	at         source.Place
	holder     ipam.Holder
	management string // the name of that network
	ports      []port
}

func (c *compiler) compileSet(doc *document.Document, hierarchy *Hierarchy) (*Set, []*machine) {
	spec, key := doc.Spec.(*document.NodeSet), doc.Key()
	template, at := &spec.Template, doc.At("spec", "template")
	set := &Set{Metadata: doc.Metadata}
	set.Metadata.Environment = key.Environment
	origin := func(field string) Source {
		return Source{Kind: document.KindNodeSet, Name: key.Name, Part: "template." + field}
	}
	set.Layers = c.layers(key, template, nil, origin, at)
	written := len(set.Layers)
	set.Layers = appendLayer(set.Layers, origin("networks"), networkLists(template.Networks, managementNetwork(template, template)))
	c.warnOfReplacedValues(template.Vars, set.Layers[written:], at)

	c.warnOfUnusedManagement(spec, doc.At("spec"))

	groups := []string{key.Name}
	var templatePorts []port
	if spec.Pool != nil {
		groups = append(groups, c.addBlueprint(set, doc, hierarchy)...)
	} else {
		templatePorts = c.attach(template.Networks, at)
	}
	machines := make([]*machine, len(spec.Nodes))
	for i := range spec.Nodes {
		name, node := spec.Nodes[i].Name, &spec.Nodes[i].Value
		m := &machine{
			Host: &Host{
				Name:      name,
				Groups:    directGroups([]string{key.Name}, template.Groups, node.Groups, hierarchy.listedIn[name]),
				Labels:    overlay(template.Labels, node.Labels),
				KeySecret: cmp.Or(node.SSH.KeySecret, template.SSH.KeySecret),

				Connection: node.SSH.Over(template.SSH.Connection),
			},
			set:        set,
			node:       node,
			at:         doc.At("spec", "nodes", name),
			holder:     ipam.Holder{Environment: key.Environment, Machine: name},
			management: managementNetwork(template, &node.Settings),
		}
		c.requestAddresses(m, templatePorts)
		machines[i], set.Hosts, groups = m, append(set.Hosts, m.Host), append(groups, m.Groups...)
	}
	set.Groups = hierarchy.withAncestors(append(groups, template.Groups...))
	return set, machines
}

// finishHost gives a host its variables, once its addresses are known.
func (c *compiler) finishHost(m *machine) {
	origin := func(field string) Source {
		return Source{Kind: document.KindNodeSet, Name: m.set.Name(), Part: "nodes." + m.Name + "." + field}
	}
	set := document.KindNodeSet.Key(m.holder.Environment, m.set.Name())
	m.Layers = append(m.discovered(), c.layers(set, &m.node.Settings, m.reachedAt(origin), origin, m.at)...)
	written := len(m.Layers)
	m.Layers = appendLayer(m.Layers, origin("networks"), networkLists(m.node.Networks, m.management))
	m.addAddresses()
	c.warnOfReplacedValues(m.node.Vars, m.Layers[written:], m.at)
	c.warnOfOddAddress(m)
	c.warnOfCutOff(m)
	c.warnOfNewLeases(m)
}

// discovered returns what nodesFrom gave a host, but for what the template says too.
func (m *machine) discovered() []Layer {
	vars := slices.DeleteFunc(slices.Clone(m.node.Discovered), func(variable value.Member) bool {
		return slices.ContainsFunc(m.set.Layers, func(layer Layer) bool {
			_, hides := layer.Vars.Get(variable.Name)
			return hides
		})
	})
	return appendLayer(nil, Source{Kind: document.KindNodeSet, Name: m.set.Name(), Part: "nodesFrom"}, vars)
}

// layers returns what a template or a node says, lowest precedence first.
func (c *compiler) layers(set document.Key, settings *document.Settings, address []Layer, origin func(field string) Source, at source.Place) []Layer {
	var layers []Layer
	add := func(field string, vars value.Map) {
		if len(vars) > 0 {
			layers = append(layers, Layer{Source: origin(field), Vars: vars})
		}
	}
	add("images", settings.Images)
	for i, from := range settings.VarsFrom {
		layer, found := c.sourceLayer(set, from)
		if !found && !from.Optional && from.Key().Name != "" {
			c.report.Errorf(at.Field("varsFrom").Index(i), "%s does not exist; add it, or mark this source optional", from.Key())
		}
		if _, isFed := c.Documents[from.Key()].Feed(); isFed && len(layer.Vars) == 0 {
			c.report.Warnf(at.Field("varsFrom").Index(i), "%s has not been read from Vault, so its variables are missing", from.Key())
		}
		if len(layer.Vars) > 0 {
			layers = append(layers, layer)
		}
	}
	layers = append(layers, address...)
	var ssh value.Map
	if settings.SSH.User != "" {
		ssh.Add("ansible_user", value.String(settings.SSH.User))
	}
	if settings.SSH.Port > 0 {
		ssh.Add("ansible_port", value.String(strconv.Itoa(settings.SSH.Port)))
	}
	add("ssh", ssh)
	if settings.ManagementNetwork != "" {
		add("managementNetwork", value.Map{{Name: "management_network", Value: value.String(settings.ManagementNetwork)}})
	}
	add("vars", settings.Vars)
	return layers
}

// sourceLayer builds each source's layer once, however many nodes use it.
func (c *compiler) sourceLayer(set document.Key, from document.VarsSource) (Layer, bool) {
	doc, promoted := c.Promoted[set][from.Key()]
	if !promoted {
		doc = c.Documents[from.Key()]
	}
	if layer, built := c.sources[versionedSource{from, doc}]; built || doc == nil {
		return layer, built
	}
	layer := Layer{Source: Source{Kind: doc.Kind, Name: doc.Metadata.Name}}
	switch spec := doc.Spec.(type) {
	case *document.VarSet:
		for _, member := range spec.Vars {
			layer.Vars.Add(from.Prefix+member.Name, member.Value)
		}
	case *document.Secret:
		for _, entry := range spec.Values {
			layer.Vars.Add(from.Prefix+entry.Name, value.String(document.Mask))
			layer.Secrets = append(layer.Secrets, SecretRef{Secret: from.Secret, Key: entry.Name, Digest: c.Digest(entry.Value)})
		}
	}
	c.sources[versionedSource{from, doc}] = layer
	return layer, true
}

func appendLayer(layers []Layer, from Source, vars value.Map) []Layer {
	if len(vars) == 0 {
		return layers
	}
	return append(layers, Layer{Source: from, Vars: vars})
}

func directGroups(lists ...[]string) []string {
	groups := slices.Concat(lists...)
	slices.Sort(groups)
	return slices.DeleteFunc(slices.Compact(groups), func(name string) bool { return name == allGroup })
}

func overlay(base, top map[string]string) map[string]string {
	if len(base) == 0 {
		return top
	}
	merged := maps.Clone(base)
	maps.Copy(merged, top)
	return merged
}
