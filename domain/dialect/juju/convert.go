package juju

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/source"
)

// Convert turns a bundle and its overlays into documents. The node set has the
// given name, else the bundle's, and its machines are named SET-0, SET-0-lxd-1 and so on.
func Convert(trees []*source.Tree, environment, name string, report *fault.Report) []*document.Document {
	if len(trees) == 0 {
		return nil
	}
	b := decode(trees[0], report)
	for _, tree := range trees[1:] {
		b.overlay(decode(tree, report))
	}
	applications := map[string]*application{}
	var docs []*document.Document
	for _, entry := range b.Applications {
		if entry.Value == nil {
			report.Errorf(b.top.Field("applications", entry.Name), "only an overlay can delete an application; give its bundle first, or remove this line")
			continue
		}
		applications[entry.Name], docs = entry.Value, append(docs, entry.Value.convert(entry.Name, report))
	}
	placed := place(b, applications, report)
	placed.followRelations(b)

	metadata := document.NewMetadata(cmp.Or(name, b.Name, "bundle"), environment)
	spec, origin := &document.NodeSet{}, nodeSetOrigin{top: b.top, nodes: map[string]source.Place{}}
	spec.Template.Base = b.DefaultBase
	for _, host := range placed.hosts() {
		if host.parent != nil {
			host.Parent = metadata.Name + "-" + host.parent.id
		}
		node := source.Entry[document.Node]{Name: metadata.Name + "-" + host.id}
		node.Value.Needs = host.Needs
		spec.Nodes, origin.nodes[node.Name] = append(spec.Nodes, node), host.at
	}
	return append(docs, document.New(document.KindNodeSet, metadata, spec, origin, report))
}

// isSubordinate goes by what the bundle shows, since only the charm itself says so.
func (a *application) isSubordinate() bool {
	return a.units() == 0 && len(a.Constraints)+len(a.Storage) == 0
}

var storeRevision = regexp.MustCompile(`^cs:.*-([0-9]{1,9})$`)

func (a *application) convert(name string, report *fault.Report) *document.Document {
	if a.Charm == "" {
		report.Errorf(a.at("charm"), "application %s has no charm; name one, or if this is an overlay, give its bundle first", name)
	}
	spec := &document.Application{Subordinate: a.isSubordinate(), Constraints: a.Constraints, Storage: a.Storage}
	for _, binding := range a.Bindings {
		if binding.Value != "" { // which leaves it to the default
			spec.Bindings = append(spec.Bindings, binding)
		}
	}
	if a.Revision != nil {
		spec.Revision = max(*a.Revision, 0) // -1 is the latest
	} else if parts := storeRevision.FindStringSubmatch(a.Charm); parts != nil {
		spec.Revision, _ = strconv.Atoi(parts[1])
	}
	annotations := map[string]string{"juju/charm": a.Charm}
	if a.Channel != "" {
		annotations["juju/channel"] = a.Channel
	}
	for _, annotation := range a.Annotations {
		annotations[annotation.Name] = annotation.Value
	}
	return document.New(document.KindApplication, document.Metadata{Name: name, Annotations: annotations}, spec, a, report)
}

// followRelations places a subordinate beside the principals that it joins by
// juju-info. Whether any other relation does that, only the charm says.
func (p *placer) followRelations(b *bundle) {
	related, followed := map[string][]string{}, map[[2]string]bool{}
	for _, relation := range b.relations {
		names := relation.applications()
		if !p.checkRelation(b, relation) {
			continue
		}
		for _, pair := range [][2]string{{names[0], names[1]}, {names[1], names[0]}} {
			subordinate, principal := pair[0], pair[1]
			if !p.applications[subordinate].isSubordinate() || followed[pair] {
				continue
			}
			if !slices.ContainsFunc(relation.ends, func(end string) bool { return strings.HasSuffix(end, ":juju-info") }) {
				related[subordinate] = append(related[subordinate], principal)
				continue
			}
			followed[pair] = true
			for _, host := range p.placed[principal] {
				if host != nil {
					host.Applications, p.placed[subordinate] = append(host.Applications, subordinate), append(p.placed[subordinate], host)
				}
			}
		}
	}
	if len(b.relations) > 0 {
		p.report.Warnf(b.relations[0].at, "Rollcall has no relations, so these were not carried over")
	}
	for _, name := range slices.Sorted(maps.Keys(related)) {
		if slices.Sort(related[name]); len(p.placed[name]) == 0 {
			p.report.Warnf(p.applications[name].places[""], "%s has no units, so it is taken for a subordinate; it is related to %s: add it to the applications of the nodes that it runs on",
				name, strings.Join(slices.Compact(related[name]), ", "))
		}
	}
}

// checkRelation reports whether a relation joins two of the bundle's own applications.
func (p *placer) checkRelation(b *bundle, relation relation) bool {
	if len(relation.ends) != 2 {
		p.report.Errorf(relation.at, "a relation has two ends, such as [wordpress:db, mysql]")
		return false
	}
	local := true
	for i, name := range relation.applications() {
		if _, isOffer := b.SAAS.Get(name); p.applications[name] == nil && !isOffer {
			p.report.Errorf(relation.at.Index(i), "the bundle has no application %.80s; %s", name, fault.Suggest(name, slices.Sorted(maps.Keys(p.applications))))
		}
		local = local && p.applications[name] != nil
	}
	return local
}

// Position implements source.Origin for the converted application.
func (a *application) Position(path source.Path) fault.Position {
	if len(path) < 2 || path[0] != "spec" {
		return a.places[""].Locate()
	}
	return a.at(path[1]).Field(path[2:]...).Locate()
}

type nodeSetOrigin struct {
	top   source.Place
	nodes map[string]source.Place
}

func (o nodeSetOrigin) Position(path source.Path) fault.Position {
	switch {
	case len(path) > 3 && path[1] == "nodes" && path[3] == "constraints":
		return o.nodes[path[2]].Field("constraints").Locate()
	case len(path) > 2 && path[1] == "nodes":
		return o.nodes[path[2]].Locate()
	case slices.Equal(path, source.Path{"metadata", "name"}):
		return o.top.Field("name").Locate()
	}
	return o.top.Locate()
}
