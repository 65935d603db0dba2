package web

import (
	"context"
	"slices"
	"strconv"

	"github.com/a-h/templ"

	"rollcall/domain/document"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
)

// The fleet map has a cell for each machine of a set that is small enough, and a bar for any other.
const (
	// MostCells bounds the cells of one set, and MostCellsInAll those of a page.
	MostCells      = 200
	MostCellsInAll = 400
	// SetsOnMap is how many node sets the overview draws.
	SetsOnMap = 25

	cellsPerStrip = 10
	cellPitch     = 24
	needsShown    = 12
)

// Overview is how an environment stands.
type Overview struct {
	Sets []fleet.Status
	// Cells are the machines of the sets that are drawn cell by cell.
	Cells   map[string][]*fleet.Machine
	Subnets []fleet.SubnetUsage
	// Feeds are those whose last answer was not taken.
	Feeds   []fleet.Feed
	Changes paging.Page[fleet.Version]
	// Has says which kinds there are documents of, while there is no node set yet.
	Has    map[document.Kind]bool
	Panels []templ.Component
	// Stuck are the repositories whose newest commit is not saved.
	Stuck []fleet.RepositoryStatus
}

func (o Overview) census() fleet.Census {
	var sum fleet.Census
	for _, set := range o.Sets {
		sum.Add(set.Machines)
	}
	return sum
}

// need is something that waits for a person.
type need struct {
	Look
	reason string
	next   Link
}

// needs returns the most urgent first.
func (o Overview) needs(ctx context.Context) (needs []need) {
	needs = stuckNeeds(ctx, o.Stuck)
	for _, set := range o.Sets {
		needs = append(needs, needsOf(ctx, set)...)
	}
	needs = append(needs, feedNeeds(ctx, o.Feeds)...)
	for _, usage := range o.Subnets {
		if runsOut(usage) {
			needs = append(needs, need{
				Look{Warn, "network", "Subnet " + usage.Subnet.Name + " of " + usage.Network + " is running out"},
				Count(usage.Free, "address") + " left in " + usage.Subnet.CIDR.String() + ".",
				Link{"See addresses", DocumentURL(ctx, document.KindNetwork.Key("", usage.Network))},
			})
		}
	}
	urgency := []Tone{Bad, Warn, Busy}
	slices.SortStableFunc(needs, func(a, b need) int { return slices.Index(urgency, a.Tone) - slices.Index(urgency, b.Tone) })
	return needs
}

// runsOut reports whether a subnet that allocates addresses has a tenth of them left, or less.
func runsOut(usage fleet.SubnetUsage) bool {
	return len(usage.Subnet.Ranges) > 0 && usage.Free*10 <= usage.Free+len(usage.Leases)
}

func needsOf(ctx context.Context, set fleet.Status) (needs []need) {
	add := func(look Look, count int, what, reason string, next Link) {
		if count > 0 {
			look.Label = Count(count, "machine") + " of " + set.Name + " " + what
			needs = append(needs, need{look, reason, next})
		}
	}
	find := func(filter string) Link { return Link{"See machines", machinesURL(ctx, "set:"+set.Name+" "+filter)} }
	latest := set.Latest
	if latest != nil && (latest.Phase.Active() || latest.Phase == rollout.Failed && set.Machines.OutOfDate > 0) {
		look, verb := phaseLooks[latest.Phase], " is "
		if latest.Phase == rollout.Failed {
			verb = " "
		}
		look.Label = titleOf(latest) + " of " + set.Name + verb + string(latest.Phase)
		needs = append(needs, need{look, reasonOf(latest), Link{"Open", RolloutURL(ctx, latest)}})
	} else {
		review := Link{"Review", DocumentURL(ctx, setKey(ctx, set.Name))}
		add(outOfDate, set.Machines.OutOfDate-set.Machines.Missing, "out of date", "Saved changes are waiting to be rolled out.", review)
		add(notBuilt, set.Machines.Missing, "not built", "The pool has fewer VMs than it asks for.", review)
	}
	add(noAnswer, set.Machines.Unreachable, "unreachable", "No answer over SSH at the last try, or the VM is down.", find("is:unreachable"))
	add(drifted, set.Machines.Drifted, "drifted", "A dry run found something to change.", find("is:drifted"))
	return needs
}

func machinesURL(ctx context.Context, search string) string {
	return With(URL(ctx, "machines"), "q", search)
}

func pixels(cells int) string { return strconv.Itoa(cells * cellPitch) }
