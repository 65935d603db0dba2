package web

import (
	"context"
	"strconv"

	"github.com/a-h/templ"

	"rollcall/domain/document"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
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
)

// Overview is how an environment stands.
type Overview struct {
	Sets []fleet.Status
	// Cells are the machines of the sets that are drawn cell by cell.
	Cells map[string][]*fleet.Machine
	Needs []fleet.Concern
	// Subnets is not shown, since Needs has those that run out.
	Subnets []fleet.SubnetUsage
	Changes paging.Page[fleet.Version]
	// Has says which kinds there are documents of, while there is no node set yet.
	Has    map[document.Kind]bool
	Panels []templ.Component
	// Stuck are the repositories whose newest commit is not saved, and that Needs lacks. They show only while there is no node set.
	Stuck []fleet.RepositoryStatus
}

func (o Overview) census() fleet.Census {
	var sum fleet.Census
	for _, set := range o.Sets {
		sum.Add(set.Machines)
	}
	return sum
}

func machinesURL(ctx context.Context, search string) string {
	return With(URL(ctx, "machines"), "q", search)
}

func pixels(cells int) string { return strconv.Itoa(cells * cellPitch) }
