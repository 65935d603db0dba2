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

func (f *Field) readRows(table *yaml.Node, path string) {
	rows := f.rowsOf(table)
	f.More = max(len(rows)-MostRows, 0)
	for i, row := range rows[:len(rows)-f.More] {
		shown := Row{Path: path + "[" + strconv.Itoa(i) + "]", Tables: map[int]Field{}}
		if f.keyed() {
			shown.Path = path + "." + row.key.Value
		}
		for j, column := range f.Columns {
			node := find(row.holder(column), column.Path)
			if shown.Cells = append(shown.Cells, column.Type.show(node)); column.Columns != nil {
				inner := f.TableIn(j)
				inner.readRows(node, shown.Path+"."+column.Path)
				shown.Tables[j] = inner
			}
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
			kept = append(kept, f.fill(old[i], row))
		} else if !row.isEmpty() {
			added = append(added, f.fill(f.newRow(old), f.unpacked(row)))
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
	index  string
	cells  []string
	tables map[int][]submittedRow
}

func (r submittedRow) isEmpty() bool {
	for _, rows := range r.tables {
		if slices.ContainsFunc(rows, func(row submittedRow) bool { return !row.isEmpty() }) {
			return false
		}
	}
	return strings.TrimSpace(strings.Join(r.cells, "")) == ""
}

// submittedTables returns the rows that were submitted under the table's names, with a new list after each NextTable.
func (f Field) submittedTables(submitted url.Values) [][]submittedRow {
	indexName, cellNames := f.InputNames()
	inner := map[int][][]submittedRow{}
	for j, column := range f.Columns {
		if column.Columns != nil {
			inner[j] = f.TableIn(j).submittedTables(submitted)[1:]
		}
	}
	tables, i := [][]submittedRow{nil}, 0
	for _, index := range submitted[indexName] {
		if index == NextTable {
			tables = append(tables, nil)
			continue
		}
		row := submittedRow{index: index, tables: map[int][]submittedRow{}}
		for j, name := range cellNames {
			if i < len(inner[j]) {
				row.cells, row.tables[j] = append(row.cells, ""), inner[j][i]
				continue
			}
			if i >= len(submitted[name]) {
				break
			}
			row.cells = append(row.cells, submitted[name][i])
		}
		tables[len(tables)-1], i = append(tables[len(tables)-1], row), i+1
	}
	return tables
}

func (f Field) submittedRows(submitted url.Values) (rows []submittedRow, err error) {
	rows = f.submittedTables(submitted)[0]
	if f.Paste == nil {
		return rows, nil
	}
	pasted, err := f.Paste(submitted.Get(f.PasteName()))
	for _, cells := range pasted {
		rows = append(rows, submittedRow{cells: cells})
	}
	return rows, err
}

func (f Field) fill(row tableRow, submitted submittedRow) tableRow {
	for i, typed := range submitted.cells {
		if rows, isTable := submitted.tables[i]; isTable {
			f.Columns[i].writeRows(row.value, rows)
		} else {
			f.Columns[i].write(row.holder(f.Columns[i]), typed)
		}
	}
	return row
}

// unpacked takes apart a "name=value" or "name: value" that was typed, whole, as a new row's name.
func (f Field) unpacked(row submittedRow) submittedRow {
	if f.keyed() && len(f.Columns) == 2 && len(row.cells) == 2 && row.cells[1] == "" {
		if pair := pairStart.FindStringSubmatch(row.cells[0]); pair != nil {
			row.cells = []string{pair[1], row.cells[0][len(pair[0]):]}
		}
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
