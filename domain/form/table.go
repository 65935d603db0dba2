package form

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"rollcall/domain/yamlnode"
)

// tableRow is an item of a list, or a key of a mapping with its value.
type tableRow struct{ key, value *yaml.Node }

func (f Field) keyed() bool { return f.Columns[0].Type == Key }

func (f Field) rowsOf(table *yaml.Node) (rows []tableRow) {
	switch {
	case table == nil:
	case table.Kind == yaml.MappingNode && f.keyed():
		for pair := range slices.Chunk(table.Content, 2) {
			rows = append(rows, tableRow{pair[0], pair[1]})
		}
	case table.Kind == yaml.SequenceNode && !f.keyed():
		for _, item := range table.Content {
			rows = append(rows, tableRow{value: item})
		}
	}
	return rows
}

// holder returns the node in which a column's path starts.
func (r tableRow) holder(column Field) *yaml.Node {
	if column.Type == Key {
		return r.key
	}
	return r.value
}

func (f *Field) readRows(table *yaml.Node) {
	rows := f.rowsOf(table)
	f.More = max(len(rows)-MostRows, 0)
	for i, row := range rows[:len(rows)-f.More] {
		shown := Row{Path: f.Path + "[" + strconv.Itoa(i) + "]"}
		if f.keyed() {
			shown.Path = f.Path + "." + row.key.Value
		}
		for _, column := range f.Columns {
			shown.Cells = append(shown.Cells, column.Type.show(find(row.holder(column), column.Path)))
		}
		f.Rows = append(f.Rows, shown)
	}
}

func (f Field) writeRows(root *yaml.Node, submitted []submittedRow) {
	table := find(root, f.Path)
	old := f.rowsOf(table)
	shown := min(len(old), MostRows)
	var kept, added []tableRow
	for _, row := range submitted {
		if i, err := strconv.Atoi(row.index); err == nil && i >= 0 && i < shown {
			kept = append(kept, f.fill(old[i], row.cells))
		} else if strings.TrimSpace(strings.Join(row.cells, "")) != "" {
			added = append(added, f.fill(f.newRow(old), row.cells))
		}
	}
	rows := slices.Concat(kept, old[shown:], added)
	switch {
	case slices.Equal(rows, old):
		return
	case len(rows) == 0:
		put(root, f.Path, nil)
		return
	case len(old) == 0:
		put(root, f.Path, f.newTable())
		table = find(root, f.Path)
	}
	table.Content = nil
	for _, row := range rows {
		if f.keyed() {
			table.Content = append(table.Content, row.key)
		}
		table.Content = append(table.Content, row.value)
	}
}

// submittedRow has the index that Read gave it, or none.
type submittedRow struct {
	index string
	cells []string
}

func (f Field) submittedRows(submitted url.Values) (rows []submittedRow, err error) {
	indexName, cellNames := f.InputNames()
	for i, index := range submitted[indexName] {
		row := submittedRow{index: index}
		for _, name := range cellNames {
			if i < len(submitted[name]) {
				row.cells = append(row.cells, submitted[name][i])
			}
		}
		rows = append(rows, row)
	}
	if f.Paste == nil {
		return rows, nil
	}
	pasted, err := f.Paste(submitted.Get(f.PasteName()))
	for _, cells := range pasted {
		rows = append(rows, submittedRow{cells: cells})
	}
	return rows, err
}

func (f Field) fill(row tableRow, cells []string) tableRow {
	for i, typed := range cells {
		f.Columns[i].write(row.holder(f.Columns[i]), typed)
	}
	return row
}

func (f Field) newTable() *yaml.Node {
	if f.keyed() {
		return &yaml.Node{Kind: yaml.MappingNode}
	}
	return &yaml.Node{Kind: yaml.SequenceNode}
}

// newRow is written like the row above it, and on one line if it is the first.
func (f Field) newRow(above []tableRow) tableRow {
	row := tableRow{key: text(""), value: text("")}
	if f.Columns[len(f.Columns)-1].Path != "" {
		row.value = &yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle}
		if len(above) > 0 && yamlnode.IsBlockMapping(above[len(above)-1].value) {
			row.value.Style = 0
		}
	}
	return row
}
