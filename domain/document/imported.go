package document

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"rollcall/domain/fault"
	"rollcall/domain/source"
)

// ImportAnnotation marks a group as made by the import of a list of hosts, such as
// an Ansible inventory. Its value is the name of the node set that holds the hosts.
const ImportAnnotation = "rollcall/imported-with"

// NewImported returns a checked node set that a list of hosts converts to. Such a
// list says nothing of playbooks or rollouts: see WithNodesOf.
func NewImported(name, environment string, nodes source.Ordered[Node], origin source.Origin, report *fault.Report) *Document {
	doc := New(KindNodeSet, NewMetadata(name, environment), &NodeSet{Nodes: nodes}, origin, report)
	doc.imported, doc.onlyNodes = true, true
	return doc
}

// NewImportedGroup returns a checked group that belongs with an imported node set.
func NewImportedGroup(name string, with Key, spec *Group, origin source.Origin, report *fault.Report) *Document {
	metadata := NewMetadata(name, with.Environment)
	metadata.Annotations = map[string]string{ImportAnnotation: with.Name}
	return New(KindGroup, metadata, spec, origin, report)
}

// NewMetadata names a document that a dialect has converted. It leaves the default environment unsaid.
func NewMetadata(name, environment string) Metadata {
	if environment == DefaultEnvironment {
		environment = ""
	}
	return Metadata{Name: name, Environment: environment}
}

// Imported reports whether the document is a node set whose nodes have just been imported.
func (d *Document) Imported() bool { return d.imported }

// OnlyNodes reports whether the document is a node set that an import made, and nothing has completed.
func (d *Document) OnlyNodes() bool { return d.onlyNodes }

// WithNodesOf returns the node set with an import's nodes in place of its own. A
// node that stays keeps what a list of hosts cannot say, such as its networks.
func (d *Document) WithNodesOf(imported *Document, report *fault.Report) *Document {
	spec := *d.Spec.(*NodeSet)
	if spec.Pool != nil {
		report.Errorf(imported.At(), "%s is a pool, whose machines Rollcall creates; give the imported node set another name", d.Key())
		return imported
	}
	known := make(map[string]*Node, len(spec.Nodes))
	for i := range spec.Nodes {
		known[spec.Nodes[i].Name] = &spec.Nodes[i].Value
	}
	spec.Nodes = slices.Clone(imported.Spec.(*NodeSet).Nodes)
	for i, entry := range spec.Nodes {
		if node := known[entry.Name]; node != nil {
			spec.Nodes[i].Value = node.updatedBy(&entry.Value)
		}
	}
	joined := *d
	joined.Spec, joined.imported, joined.origin = &spec, true, joinedOrigin{nodes: imported.origin, rest: d.origin}
	joined.text = d.textFor(&joined)
	return joined.WithOrigin(spec.Origin.updatedBy(imported.Spec.(*NodeSet).Origin))
}

// ImportedWith returns the node set whose import made this group or Secret, or a zero key.
func (d *Document) ImportedWith() Key {
	with := d.Metadata.Annotations[ImportAnnotation]
	if environment, name, found := strings.Cut(with, "/"); found && d.Kind == KindSecret {
		return KindNodeSet.Key(environment, name)
	}
	if with != "" && d.Kind == KindGroup {
		return KindNodeSet.Key(d.Key().Environment, with)
	}
	return Key{}
}

// HasAnyNode reports whether a node set has a node of one of the names.
func (d *Document) HasAnyNode(names map[string]bool) bool {
	return slices.ContainsFunc(d.Spec.(*NodeSet).Nodes, func(node source.Entry[Node]) bool { return names[node.Name] })
}

// NodesNotIn returns the nodes of a node set that another lacks.
func (d *Document) NodesNotIn(other *Document) source.Ordered[Node] {
	listed := map[string]bool{}
	for _, node := range other.Spec.(*NodeSet).Nodes {
		listed[node.Name] = true
	}
	return slices.DeleteFunc(slices.Clone(d.Spec.(*NodeSet).Nodes), func(node source.Entry[Node]) bool { return listed[node.Name] })
}

// WithOnlyNodes returns a node set with some of its nodes.
func (d *Document) WithOnlyNodes(nodes source.Ordered[Node]) *Document {
	spec, rest := *d.Spec.(*NodeSet), *d
	spec.Nodes, rest.Spec, rest.imported, rest.onlyNodes = nodes, &spec, false, false
	rest.text = d.textFor(&rest)
	return &rest
}

// AfterNodesOf returns an import, for WithNodesOf, that adds to a stored node set. That keeps its order and its origin.
func (d *Document) AfterNodesOf(stored *Document) *Document {
	spec, before, added := *d.Spec.(*NodeSet), stored.Spec.(*NodeSet), *d
	listed := make(map[string]*Node, len(spec.Nodes))
	for i := range spec.Nodes {
		listed[spec.Nodes[i].Name] = &spec.Nodes[i].Value
	}
	spec.Nodes = slices.Concat(before.Nodes, d.NodesNotIn(stored))
	for i, node := range before.Nodes {
		spec.Nodes[i].Value = *cmp.Or(listed[node.Name], &node.Value)
	}
	if before.Origin != nil && (spec.Origin == nil || spec.Origin.File != before.Origin.File) {
		spec.Origin = before.Origin
	}
	added.Spec = &spec
	return &added
}

func (n Node) updatedBy(imported *Node) Node {
	n.Address, n.Groups, n.Vars = imported.Address, imported.Groups, imported.Vars
	n.HostName = cmp.Or(imported.HostName, n.HostName)
	n.SSH.User, n.SSH.Port = cmp.Or(imported.SSH.User, n.SSH.User), cmp.Or(imported.SSH.Port, n.SSH.Port)
	if len(imported.Labels) > 0 {
		n.Labels = maps.Clone(imported.Labels)
	}
	return n
}

// textFor returns the author's text with the nodes of another document, or "" if
// that cannot be done, in which case the document is rendered afresh.
func (d *Document) textFor(joined *Document) string {
	nodes := joined.Spec.(*NodeSet).Nodes
	before, errBefore := d.Spec.(*NodeSet).Nodes.MarshalJSON()
	after, errAfter := nodes.MarshalJSON()
	if errBefore == nil && errAfter == nil && bytes.Equal(before, after) {
		return d.text
	}
	body, err := render(nodes)
	if err != nil {
		return ""
	}
	editor, err := source.Edit(d.text)
	if err != nil {
		return ""
	}
	text, err := editor.With(body, "spec", "nodes")
	if err == nil && strings.Contains(text, "*") {
		_, err = source.Edit(text) // an alias may have lost its anchor with the old nodes
	}
	if err != nil {
		return ""
	}
	return text
}

type joinedOrigin struct{ nodes, rest source.Origin }

func (o joinedOrigin) Position(path source.Path) fault.Position {
	if len(path) > 1 && path[1] == "nodes" {
		return o.nodes.Position(path)
	}
	return o.rest.Position(path)
}

// HostOrigin leads a problem in an imported node set back to the line that first names its host.
type HostOrigin struct {
	Top   fault.Position
	Hosts map[string]fault.Position
	// FieldHasHost starts a field with the host's name, for a format in which a line can stand for many hosts.
	FieldHasHost bool
}

// Position implements source.Origin.
func (o HostOrigin) Position(path source.Path) fault.Position {
	if len(path) < 3 || path[1] != "nodes" {
		return o.Top
	}
	at, field := o.Hosts[path[2]], path[3:]
	if o.FieldHasHost {
		field = path[2:]
	}
	at.Field = field.String()
	return at
}
