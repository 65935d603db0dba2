package web

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/fleet"
	"rollcall/domain/revision"
)

// Subject is the document that a page is about.
type Subject struct {
	// Version is the newest, which may be its deletion.
	fleet.Version
	// Revision is what it compiles to, if it is a node set.
	Revision *revision.Revision
	// Holding is set if it comes from a repository.
	Holding fleet.Holding
	// HiddenUsers counts the documents that use it, and that the reader cannot see.
	HiddenUsers int
}

// The tabs that every document has.
const (
	OverviewTab = "Overview"
	EditTab     = "Edit"
	VersionsTab = "Versions"
)

func (s Subject) tabs(ctx context.Context) (tabs []Link) {
	add := func(shown bool, label string, below ...string) {
		if shown {
			tabs = append(tabs, Link{label, DocumentURL(ctx, s.Key, below...)})
		}
	}
	isSet := s.Revision != nil
	add(!s.Deleted, OverviewTab)
	add(s.editable(ctx) && !s.IsReadOnly(), EditTab, "edit")
	add(s.Key.Kind == document.KindRepository && !s.Deleted, RefTab, "plan")
	add(isSet, "Rollouts", "rollouts")
	add(isSet, RehearsalsTab, "rehearsals")
	add(isSet, "Inventory", "inventory")
	add(isSet && s.Revision.Pool != nil, "Classes", "classes")
	add(isSet && s.Revision.Pool != nil || s.Deleted && s.Key.Kind == document.KindNodeSet, DisksTab, "disks") // spare disks outlast their pool
	add(s.Key.Kind == document.KindCloud && !s.Deleted, ImagesTab, "images")
	add(true, VersionsTab, "versions")
	return tabs
}

func (s Subject) editable(ctx context.Context) bool { return !s.Deleted && mayOperate(ctx, s.Key) }

func listLink(ctx context.Context, kind document.Kind) Link {
	return Link{lookOf(kind).title(), URL(ctx, kind.Plural())}
}

func newURL(ctx context.Context, kind document.Kind) string { return URL(ctx, "new", kind.Plural()) }

func setKey(ctx context.Context, name string) document.Key {
	return document.KindNodeSet.Key(Environment(ctx), name)
}

// versionURL leads to what a version changed.
func versionURL(ctx context.Context, version fleet.Version) string {
	return DocumentURL(ctx, version.Key, "versions", strconv.Itoa(version.Number))
}

func deedOf(version fleet.Version) Look {
	switch {
	case version.Deleted:
		return documentActions[fleet.Deleted]
	case version.Number == 1:
		return Look{Good, "circle-plus", "Created"}
	}
	return documentActions[fleet.Updated]
}

// contentOf says in a few words what a document holds.
func contentOf(doc *document.Document) string {
	const named = 4
	var names []string
	switch spec := doc.Spec.(type) {
	case *document.VarSet:
		for _, variable := range spec.Vars {
			names = append(names, variable.Name)
		}
	case *document.Group:
		for _, variable := range slices.Concat(spec.Vars, spec.Overrides) {
			names = append(names, variable.Name)
		}
	case *document.Secret:
		if spec.From != nil {
			return shorten(spec.From.Vault.Path, 200) + " in Vault"
		}
		for _, entry := range spec.Values {
			names = append(names, entry.Name)
		}
	case *document.Network:
		for _, subnet := range spec.Subnets {
			names = append(names, subnet.CIDR.String())
		}
	case *document.ImageStream:
		for _, tag := range spec.Tags {
			names = append(names, tag.Name)
		}
	case *document.Cloud:
		for _, zone := range spec.Zones {
			names = append(names, zone.Name)
		}
	case *document.Repository:
		return spec.Git.URL
	case *document.JobTemplate:
		return shorten(cmp.Or(spec.Description, spec.Playbook), 200)
	case *document.Playbook:
		return cmp.Or(spec.Path, spec.Collection, Count(strings.Count(strings.TrimSpace(spec.Inline), "\n")+1, "line"))
	}
	return shorten(some(names, named), 200)
}
