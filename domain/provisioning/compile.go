package provisioning

import (
	"maps"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
)

// Compile gathers the layers of a node set, and reports what is wrong with any of its machines.
func Compile(doc *document.Document, documents document.Set, report *fault.Report) *Set {
	spec := doc.Spec.(*document.NodeSet)
	c := checker{set: gather(doc, documents), doc: doc, documents: documents, report: report, said: map[string]bool{}, fixed: map[string]string{}}
	c.checkNames(layer{&spec.Template.Needs, c.set.origin("template")})
	if spec.Pool != nil {
		for _, zone := range spec.Pool.Zones {
			c.check(&inventory.Host{Zone: zone}, spec.Template.Networks)
		}
	}
	plainSeen := false
	for i := range spec.Nodes {
		name, node := spec.Nodes[i].Name, &spec.Nodes[i].Value
		host, networks := &inventory.Host{Name: name, Units: spec.Template.Applications}, node.Networks
		host.Needs = needsOf(node)
		if host.Needs != nil {
			host.Units = slices.Concat(host.Units, node.Applications)
			c.checkNames(layer{host.Needs, c.set.origin("nodes", name)})
		}
		// Nodes that add nothing to the template all have the same problems.
		plain := host.Needs == nil && len(networks) == 0
		if len(networks) == 0 {
			networks = spec.Template.Networks
		}
		if !plain || !plainSeen {
			c.check(host, networks)
		}
		plainSeen = plainSeen || plain
	}
	return c.set
}

func gather(doc *document.Document, documents document.Set) *Set {
	spec, key := doc.Spec.(*document.NodeSet), doc.Key()
	set := &Set{
		Environment: key.Environment, Name: key.Name, Template: spec.Template.Needs,
		Clouds: map[string]*Cloud{}, Applications: map[string]*document.Application{}, Networks: map[string]*document.Network{},
	}
	if pool := spec.Pool; pool != nil {
		set.Pool = &Pool{
			Cloud: pool.Cloud, Zones: slices.Sorted(slices.Values(pool.Zones)), Stable: pool.Identity == document.IdentityStable,
			Image: pool.Image, Tags: pool.Tags, SSHPublicKeys: pool.SSHPublicKeys, UserData: pool.UserData,
		}
	}
	var add func(document.References)
	add = func(references document.References) {
		for key := range references {
			found := documents[key]
			if found == nil {
				continue
			}
			switch spec := found.Spec.(type) {
			case *document.Network:
				set.Networks[key.Name] = spec
			case *document.Application:
				set.Applications[key.Name] = spec
				add(spec.References(key))
			case *document.Cloud:
				set.Clouds[key.Name] = CloudOf(spec)
				add(spec.References(key))
			}
		}
	}
	add(spec.References(key))
	return set
}

type checker struct {
	set       *Set
	doc       *document.Document
	documents document.Set
	report    *fault.Report
	// said keeps a problem that many machines share from being reported for each.
	said  map[string]bool
	fixed map[string]string // the node of each unit whose number is written
}

func (c *checker) check(host *inventory.Host, networks []document.Attachment) {
	m := c.set.machine(host, Controller{})
	m.describe()
	m.checkAttachments(networks)
	c.say(m.problems)
}

func (c *checker) say(problems []problem) {
	for _, problem := range problems {
		identity := problem.at.String() + problem.message
		if c.said[identity] || problem.severity != refused && c.said[problem.message] {
			continue
		}
		c.said[identity], c.said[problem.message] = true, true
		if problem.severity == refused {
			c.report.Errorf(c.place(problem.at), "%s", problem.message)
		} else {
			c.report.Warnf(c.place(problem.at), "%s", problem.message)
		}
	}
}

func (c *checker) place(origin Origin) fault.Locator {
	doc := c.documents[origin.Kind.Key(c.set.Environment, origin.Name)]
	if doc == nil {
		return c.doc.At("spec")
	}
	return doc.At("spec").Field(origin.Path...)
}

func (c *checker) checkNames(layer layer) {
	if layer.Cloud != "" && c.set.Clouds[layer.Cloud] == nil {
		c.report.Errorf(c.place(layer.origin.field("cloud")), "Cloud %s does not exist; add it, or correct the name", layer.Cloud)
	}
	for i, entry := range layer.Applications {
		at := layer.origin.field("applications", index(i))
		name, _, numbered := document.SplitUnit(entry)
		if c.set.Applications[name] == nil {
			c.report.Errorf(c.place(at), "Application %s does not exist; add it, or correct the name", name)
		}
		if other := c.fixed[entry]; other != "" {
			c.report.Errorf(c.place(at), "%s is also under %s; give one of the two another number", entry, other)
		} else if numbered {
			c.fixed[entry] = layer.origin.Path.String()
		}
	}
}

// CheckSpaces refuses an application or a cloud that names a missing network, even while no machine uses it.
func CheckSpaces(documents document.Set, report *fault.Report) {
	for _, doc := range slices.Concat(documents.Sorted(document.KindApplication), documents.Sorted(document.KindCloud)) {
		references := doc.Spec.(interface {
			References(document.Key) document.References
		}).References(doc.Key())
		for _, key := range slices.SortedFunc(maps.Keys(references), document.Key.Compare) {
			if key.Kind == document.KindNetwork && references[key] && documents[key] == nil {
				report.Errorf(doc.At("spec").Field(pathOfSpace(doc, key)...), "space %s not found; add a Network of that name, or correct the name", key.Name)
			}
		}
	}
}

func pathOfSpace(doc *document.Document, network document.Key) []string {
	application, isApplication := doc.Spec.(*document.Application)
	if !isApplication {
		return []string{"defaults", "constraints"}
	}
	for _, binding := range application.Bindings {
		if document.KindNetwork.Key("", binding.Value) == network {
			return []string{"bindings", binding.Name}
		}
	}
	return []string{"constraints"}
}
