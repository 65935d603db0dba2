// Package spreadsheet reads hosts from CSV as spreadsheets save it, and writes
// CSV that a spreadsheet opens without running any of it.
package spreadsheet

import (
	"encoding/csv"
	"errors"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"rollcall/domain/fault"
	"rollcall/domain/source"
)

const (
	// A header may have this many lines and bytes of titles and notes above it.
	titleLines = 30
	titleBytes = 64 << 10
	separators = ",;\t|"
)

// notHeader matches a line of YAML, JSON or INI that has a word such as "name" between commas.
var notHeader = regexp.MustCompile(`^(\s*[#{\[]|  |- )|=|: [\[{"'|>]|^[\w.]+: `)

// Recognises reports whether a file is meant as a table of hosts.
func Recognises(file source.File) bool {
	if ending := strings.ToLower(path.Ext(file.Name)); ending == ".csv" || ending == ".tsv" {
		return file.Folder == "" || headerOf(file).separator != 0
	} else if file.Folder != "" {
		return false
	}
	return headerOf(file).separator != 0
}

// header is the row that names the columns.
type header struct {
	line      int
	separator rune
}

// headerOf finds the first row that has a column of names, with the separator that gives it most cells.
func headerOf(file source.File) header {
	text := source.Head(file, titleBytes)
	lines := strings.SplitN(strings.ReplaceAll(text, "\r", "\n"), "\n", titleLines+1)
	isTable := strings.HasSuffix(strings.ToLower(file.Name), "sv")
	for i, line := range lines[:min(len(lines), titleLines)] {
		if !isTable && (strings.HasPrefix(line, "apiVersion") || strings.HasPrefix(line, "[") || strings.HasPrefix(line, "{")) {
			break
		}
		best, most := header{}, 0
		for _, separator := range separators {
			cells, _ := newReader(line, separator).Read()
			if len(cells) > most && slices.ContainsFunc(cells, namesHosts) {
				best, most = header{line: i + 1, separator: separator}, len(cells)
			}
		}
		// Without the name of a file to go by, one column could be an inventory's hosts.
		isList := most == 1 && (i > 0 || strings.ContainsAny(text, "[=:") || !strings.HasSuffix(strings.ToLower(strings.Trim(line, `" `)), "name"))
		if most > 0 && (isTable || !isList && !notHeader.MatchString(line)) {
			return best
		}
	}
	return header{}
}

func namesHosts(cell string) bool { return roleOf(cell) == roleName || roleOf(cell) == roleHostName }

func newReader(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	return reader
}

type sheet struct {
	at      fault.Position // of the header
	columns []column
	rows    []row
}

type row struct {
	line  int
	cells []string
}

func (s *sheet) filledCells(column int) []string {
	var cells []string
	for _, r := range s.rows {
		if column < len(r.cells) && r.cells[column] != "" {
			cells = append(cells, r.cells[column])
		}
	}
	return cells
}

// parse returns nil if the file is no table of hosts.
func parse(file source.File, report *fault.Report) *sheet {
	text, ok := source.TextOr(NotUTF8, file, report)
	if !ok {
		return nil
	}
	found := headerOf(file)
	if found.separator == 0 {
		report.Errorf(fault.Position{File: file.Name, Line: 1}, `no row names the columns; add a header above the hosts with a column "name", such as name,address,groups`)
		return nil
	}
	s := &sheet{at: fault.Position{File: file.Name, Line: found.line}}
	below := strings.SplitN(strings.ReplaceAll(text, "\r", "\n"), "\n", found.line)
	rows, err := readRows(newReader(below[len(below)-1], found.separator), found.line-1)
	if broken, ok := errors.AsType[*csv.ParseError](err); ok {
		report.Errorf(fault.Position{File: file.Name, Line: found.line - 1 + broken.StartLine},
			`a quote in this row is out of place or not closed; put the whole cell in quotes, and double those inside it ("")`)
		return nil
	}
	headers := rows[0].cells
	// A long report repeats its header on every page.
	s.rows = slices.DeleteFunc(rows[1:], func(r row) bool { return slices.Equal(r.cells, headers) })
	s.columns = understand(headers)
	for i := range s.columns {
		s.columns[i].chooseTyping(s.filledCells(i))
	}
	return s
}

// readRows leaves out empty rows, and the empty cells at the end of each.
func readRows(reader *csv.Reader, linesBefore int) ([]row, error) {
	var rows []row
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return nil, err
		}
		line, _ := reader.FieldPos(0)
		for i, cell := range cells {
			cells[i] = unguard(strings.TrimSpace(cell))
		}
		for len(cells) > 0 && cells[len(cells)-1] == "" {
			cells = cells[:len(cells)-1]
		}
		if len(cells) > 0 && (len(rows) == 0 || !strings.HasPrefix(cells[0], "#")) {
			rows = append(rows, row{line: linesBefore + line, cells: cells})
		}
	}
}

// Columns says how each column of a file is understood. Read reports what is wrong with it.
func Columns(file source.File) []Column {
	s := parse(file, &fault.Report{})
	if s == nil {
		return nil
	}
	columns := make([]Column, len(s.columns))
	for i, c := range s.columns {
		columns[i] = Column{Header: c.header, Meaning: c.meaning()}
		if cells := s.filledCells(i); len(cells) > 0 {
			columns[i].Example = cells[0]
		}
	}
	return columns
}
