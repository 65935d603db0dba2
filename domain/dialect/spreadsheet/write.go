package spreadsheet

import (
	"encoding/csv"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"rollcall/domain/stream"
)

const (
	upToDateHeader = "up to date"
	leasesHeader   = "leased addresses"
	holdHeader     = "on hold"
	formulaStarts  = "=+-@\t\r"
)

// MediaType is that of Output.
const MediaType = "text/csv; charset=utf-8"

var exportHeaders = []string{"name", "node set", "address", "state", upToDateHeader}

// Machine is a row of an export.
type Machine struct {
	Name, NodeSet, Address, State string
	UpToDate                      bool
	Labels                        map[string]string
	// Leases are addresses, each with its network. Hold says who has set one, and why.
	Leases []string
	Hold   string
}

// Output returns machines as CSV that Read takes back, with a column for each label.
// Leases and holds come last, if there are any.
func Output(machines []Machine) stream.Output {
	return func(to io.Writer) error { return write(to, machines) }
}

func write(to io.Writer, machines []Machine) error {
	used := map[string]string{}
	for _, machine := range machines {
		maps.Copy(used, machine.Labels)
	}
	labels, headers := slices.Sorted(maps.Keys(used)), slices.Clone(exportHeaders)
	for _, label := range labels {
		headers = append(headers, "label:"+label)
	}
	hasLeases := slices.ContainsFunc(machines, func(machine Machine) bool { return len(machine.Leases) > 0 })
	hasHolds := slices.ContainsFunc(machines, func(machine Machine) bool { return machine.Hold != "" })
	ending := func(leases, hold string) (cells []string) {
		if hasLeases {
			cells = append(cells, leases)
		}
		if hasHolds {
			cells = append(cells, hold)
		}
		return cells
	}
	out := csv.NewWriter(to)
	if err := out.Write(append(headers, ending(leasesHeader, holdHeader)...)); err != nil {
		return err
	}
	for _, machine := range machines {
		cells := []string{machine.Name, machine.NodeSet, machine.Address, machine.State, strconv.FormatBool(machine.UpToDate)}
		for _, label := range labels {
			cells = append(cells, machine.Labels[label])
		}
		cells = append(cells, ending(strings.Join(machine.Leases, ", "), machine.Hold)...)
		for i, cell := range cells {
			cells[i] = guard(cell)
		}
		if err := out.Write(cells); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// guard puts an apostrophe before what a spreadsheet would run as a formula.
func guard(cell string) string {
	if looksLikeFormula(cell) {
		return "'" + cell
	}
	return cell
}

// unguard undoes guard, and the ="007" by which people keep leading zeros.
func unguard(cell string) string {
	if rest, found := strings.CutPrefix(cell, "'"); found && looksLikeFormula(rest) {
		return rest
	}
	if len(cell) > 2 && strings.HasPrefix(cell, `="`) && strings.Index(cell[2:], `"`) == len(cell)-3 {
		return cell[2 : len(cell)-1]
	}
	return cell
}

func looksLikeFormula(cell string) bool {
	return strings.IndexAny(strings.TrimLeft(cell, "' "), formulaStarts) == 0
}
