package web

import (
	"context"
	"slices"
	"strings"

	"rollcall/domain/access"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
)

// Found is what a search of everything finds.
type Found struct {
	Machines  paging.Page[*fleet.Machine]
	Documents paging.Page[fleet.Version]
	// Groups are those that have no document.
	Groups, Variables paging.Page[fleet.UsedName]
	Users             paging.Page[access.User]
	// Partial is set if some machines' own variables were not searched.
	Partial bool
}

// Finding is a sort of thing that a search finds, and can be narrowed to.
type Finding string

// The findings. Machines have a list of their own.
const (
	findingMachines  Finding = "machine"
	FindingDocuments Finding = "document"
	FindingGroups    Finding = "group"
	FindingVariables Finding = "variable"
	FindingUsers     Finding = "user"
)

// hit is one result.
type hit struct {
	icon, name, url string
	// detail says what matched, and note what or where it is.
	detail, note string
	held         bool
}

// hits are one page of a finding.
type hits struct {
	Finding
	paging.Page[hit]
}

func hitsOf[T any](finding Finding, page paging.Page[T], describe func(T) hit) hits {
	described, _ := paging.Map(page, func(item T) (hit, error) { return describe(item), nil }) // which cannot fail
	return hits{finding, described}
}

// restURL leads to all of them.
func (h hits) restURL(ctx context.Context) string {
	if h.Finding == findingMachines {
		return machinesURL(ctx, query(ctx, "q"))
	}
	return With(URL(ctx, "search"), "q", query(ctx, "q"), "only", string(h.Finding))
}

// sections leaves out the findings that are empty.
func (f Found) sections(ctx context.Context) []hits {
	used := func(finding Finding, icon, filter string) func(fleet.UsedName) hit {
		return func(used fleet.UsedName) hit {
			return hit{icon: icon, name: used.Name, url: machinesURL(ctx, term(filter+used.Name)), note: string(finding) + " in " + some(used.NodeSets, 2)}
		}
	}
	return slices.DeleteFunc([]hits{
		hitsOf(findingMachines, f.Machines, func(m *fleet.Machine) hit {
			detail := strings.Join(matchingAddresses(m, query(ctx, "q")), ", ")
			if detail == "" && m.Address != m.Name {
				detail = shorten(m.Address, 100)
			}
			return hit{icon: "server", name: m.Name, url: URL(ctx, "machines", m.Name), detail: detail, note: m.NodeSet, held: m.Hold != nil}
		}),
		hitsOf(FindingDocuments, f.Documents, func(doc fleet.Version) hit {
			return hit{icon: lookOf(doc.Key.Kind).icon, name: doc.Key.Name, url: DocumentURL(ctx, doc.Key), note: Noun(doc.Key.Kind)}
		}),
		hitsOf(FindingGroups, f.Groups, used(FindingGroups, "folder-tree", "group:")),
		hitsOf(FindingVariables, f.Variables, used(FindingVariables, "braces", "var:")),
		hitsOf(FindingUsers, f.Users, func(user access.User) hit {
			return hit{icon: "user", name: user.Name, url: URL(ctx, "users", user.Name), detail: user.Email, note: "user"}
		}),
	}, func(section hits) bool { return len(section.Items) == 0 })
}

// OnlyURL returns the address of the result, if there is exactly one.
func (f Found) OnlyURL(ctx context.Context) string {
	if sections := f.sections(ctx); len(sections) == 1 && sections[0].Total == 1 {
		return sections[0].Items[0].url
	}
	return ""
}
