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
}

// Output returns machines as CSV that Read takes back, with a column for each label.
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
	out := csv.NewWriter(to)
	if err := out.Write(headers); err != nil {
		return err
	}
	for _, machine := range machines {
		cells := []string{machine.Name, machine.NodeSet, machine.Address, machine.State, strconv.FormatBool(machine.UpToDate)}
		for _, label := range labels {
			cells = append(cells, machine.Labels[label])
		}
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
