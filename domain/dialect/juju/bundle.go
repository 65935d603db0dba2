// Package juju reads a Juju bundle, with its overlays, as applications and one
// node set: a node for each machine and container that deploying it would make.
package juju

import (
	"cmp"
	"slices"
	"strings"

	"rollcall/domain/constraints"
	"rollcall/domain/fault"
	"rollcall/domain/source"
)

// In these types, nil and zero stand for a field that a file leaves out.
type (
	bundle struct {
		Name         string                         `json:"name"`
		Type         string                         `json:"bundle"`
		Series       constraints.Base               `json:"series"`
		DefaultBase  constraints.Base               `json:"default-base"`
		Applications source.Ordered[*application]   `json:"applications"`
		Services     source.Ordered[*application]   `json:"services"`
		Machines     source.Ordered[machine]        `json:"machines"`
		Relations    [][]string                     `json:"relations"`
		SAAS         source.Ordered[source.Dropped] `json:"saas"`

		Description source.Ignored `json:"description"`
		Comment     source.Ignored `json:"comment"`
		Variables   source.Ignored `json:"variables"` // where anchors are kept, by custom

		top, machinesAt source.Place
		relations       []relation
	}

	machine struct {
		Constraints constraints.Set  `json:"constraints"`
		Series      constraints.Base `json:"series"`
		Base        constraints.Base `json:"base"`
		Annotations source.Dropped   `json:"annotations"`
	}

	application struct {
		Charm       string                                `json:"charm"`
		Channel     string                                `json:"channel"`
		Revision    *int                                  `json:"revision"`
		Units       *int                                  `json:"num_units"`
		To          []string                              `json:"to"`
		Constraints constraints.Set                       `json:"constraints"`
		Series      constraints.Base                      `json:"series"`
		Base        constraints.Base                      `json:"base"`
		Bindings    source.Ordered[string]                `json:"bindings"`
		Storage     source.Ordered[constraints.Directive] `json:"storage"`
		Annotations source.Ordered[string]                `json:"annotations"`

		Options   source.Dropped `json:"options"`
		Expose    source.Dropped `json:"expose"`
		Exposed   source.Dropped `json:"exposed-endpoints"`
		Resources source.Dropped `json:"resources"`
		Devices   source.Dropped `json:"devices"`
		Offers    source.Dropped `json:"offers"`
		Trust     source.Dropped `json:"trust"`

		// places has the application in the file that last gave a field, and under "" in the first.
		places map[string]source.Place
	}

	relation struct {
		ends []string
		at   source.Place
	}
)

func (a *application) at(field string) source.Place {
	if place, given := a.places[field]; given {
		return place.Field(field)
	}
	return a.places[""].Field(field)
}

func (a *application) units() int { return *cmp.Or(a.Units, new(0)) }

// outline is enough of a tree to tell a bundle from an inventory whose groups have the same names.
type outline struct {
	source.Open
	Applications source.Ordered[charmed] `json:"applications"`
	Services     source.Ordered[charmed] `json:"services"`
}

type charmed struct {
	source.Open
	Charm string `json:"charm"`
	Units *int   `json:"num_units"`
}

// charms counts a tree's applications: all, those with a charm, and those with a charm or units.
func charms(tree *source.Tree) (all, complete, telling int) {
	if !tree.Has("applications") && !tree.Has("services") {
		return 0, 0, 0
	}
	var found outline
	tree.Decode(&found, &fault.Report{}, source.Options{})
	for _, entry := range slices.Concat(found.Applications, found.Services) {
		if all++; entry.Value.Charm != "" {
			complete++
		}
		if entry.Value.Charm != "" || entry.Value.Units != nil {
			telling++
		}
	}
	return all, complete, telling
}

// Split returns a bundle and then its overlays, and the trees that are neither.
func Split(trees []*source.Tree) (bundles, others []*source.Tree) {
	if !slices.ContainsFunc(trees, func(tree *source.Tree) bool { _, _, telling := charms(tree); return telling > 0 }) {
		return nil, trees
	}
	for _, tree := range trees {
		if slices.ContainsFunc([]string{"applications", "services", "machines", "relations", "series", "default-base", "saas"}, func(key string) bool { return tree.Has(key) }) {
			bundles = append(bundles, tree)
		} else {
			others = append(others, tree)
		}
	}
	// In a folder, an overlay may sort before its bundle.
	if base := slices.IndexFunc(bundles, func(tree *source.Tree) bool { all, complete, _ := charms(tree); return all > 0 && all == complete }); base > 0 {
		bundles = slices.Concat(bundles[base:base+1], bundles[:base], bundles[base+1:])
	}
	return bundles, others
}

func decode(tree *source.Tree, report *fault.Report) *bundle {
	top := source.TopOf(tree)
	b := &bundle{top: top, machinesAt: top.Field("machines")}
	tree.Decode(b, report, source.Options{Foreign: true})
	key := "applications"
	if b.Applications == nil {
		key, b.Applications = "services", b.Services
	} else if b.Services != nil {
		report.Errorf(top.Field("services"), "services is the former name of applications; move these there")
	}
	for _, entry := range b.Applications {
		if app := entry.Value; app != nil {
			app.Base, app.places = cmp.Or(app.Base, app.Series), map[string]source.Place{"": top.Field(key, entry.Name)}
			for _, field := range []string{"revision", "num_units", "to", "constraints", "bindings", "storage"} {
				if tree.Has(key, entry.Name, field) {
					app.places[field] = app.places[""]
				}
			}
		}
	}
	for i, ends := range b.Relations {
		b.relations = append(b.relations, relation{ends, top.Field("relations").Index(i)})
	}
	if b.DefaultBase = cmp.Or(b.DefaultBase, b.Series); b.Type != "" {
		report.Errorf(top.Field("bundle"), "a %.40s bundle has no machines to provision; give a machine bundle", b.Type)
	}
	return b
}

// overlay replaces machines and scalars, merges maps, appends relations, and deletes the applications given as null.
func (b *bundle) overlay(over *bundle) {
	b.Name, b.DefaultBase, b.SAAS = cmp.Or(over.Name, b.Name), cmp.Or(over.DefaultBase, b.DefaultBase), merge(b.SAAS, over.SAAS)
	if over.Machines != nil {
		b.Machines, b.machinesAt = over.Machines, over.machinesAt
	}
	for _, entry := range over.Applications {
		switch earlier, _ := b.Applications.Get(entry.Name); {
		case entry.Value == nil:
			b.Applications = slices.DeleteFunc(b.Applications, func(other source.Entry[*application]) bool { return other.Name == entry.Name })
			b.relations = slices.DeleteFunc(b.relations, func(r relation) bool { return slices.Contains(r.applications(), entry.Name) })
		case earlier == nil:
			b.Applications = merge(b.Applications, source.Ordered[*application]{entry})
		default:
			earlier.overlay(entry.Value)
		}
	}
	b.relations = append(b.relations, over.relations...)
}

func (a *application) overlay(over *application) {
	a.Charm, a.Channel, a.Base = cmp.Or(over.Charm, a.Charm), cmp.Or(over.Channel, a.Channel), cmp.Or(over.Base, a.Base)
	a.Revision, a.Units = cmp.Or(over.Revision, a.Revision), cmp.Or(over.Units, a.Units)
	a.Bindings, a.Storage, a.Annotations = merge(a.Bindings, over.Bindings), merge(a.Storage, over.Storage), merge(a.Annotations, over.Annotations)
	for field, place := range over.places {
		switch field {
		case "":
			continue
		case "to":
			a.To = over.To
		case "constraints":
			a.Constraints = over.Constraints
		}
		a.places[field] = place
	}
}

func merge[T any](base, over source.Ordered[T]) source.Ordered[T] {
	for _, entry := range over {
		if i := slices.IndexFunc(base, func(earlier source.Entry[T]) bool { return earlier.Name == entry.Name }); i >= 0 {
			base[i] = entry
		} else {
			base = append(base, entry)
		}
	}
	return base
}

func (r relation) applications() []string {
	names := make([]string, len(r.ends))
	for i, end := range r.ends {
		names[i], _, _ = strings.Cut(end, ":")
	}
	return names
}
