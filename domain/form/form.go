// Package form shows a document as fields, and writes edited fields back into
// its text. Lines that no edit touches stay as their author wrote them, and so
// do comments and the order of keys.
//
// Nothing is validated here. What was typed reaches the document even when it
// is wrong, so that the document's own checks report it, at its field.
package form

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"rollcall/domain/fault"
	"rollcall/domain/source"
)

// MostRows is how many rows of a table a form shows. It leaves the others alone.
const MostRows = 50

// Section is fields that belong together.
type Section struct {
	Title, Hint string
	Fields      []Field
	// Rare sections are folded while they are empty.
	Rare bool
	// If and Unless are paths, whose presence decides whether the section is shown.
	If, Unless string
	// Connects says that the fields are the way into a cloud, which can be tested.
	Connects bool
}

// Field is one control, or a table of them.
type Field struct {
	Label string
	// Path is dotted. A column's starts at its row, and is empty for the row itself.
	Path          string
	Type          Type
	Hint, Example string
	// Choices are all that the field can hold, the default first.
	Choices []string
	// Suggest names the list from which the field is usually filled: a kind of document, say.
	Suggest string

	// Columns make the field a table, of Nouns. It is a mapping if the first column has the type Key, and else a list.
	// A column with columns of its own is a table in each row. It also takes one text, as its Type reads that.
	Columns []Field
	Noun    string
	// Cards shows each row as a card, for columns that are too many for one line.
	Cards bool
	// Paste turns pasted text into further rows.
	Paste func(text string) ([][]string, error)

	// Value, Rows and More are what Read found. More counts the rows past MostRows.
	Value string
	Rows  []Row
	More  int
}

// Row is one row of a table.
type Row struct {
	// Path is where problems with the row are reported.
	Path  string
	Cells []string
	// Tables are those of the columns that are tables, by column.
	Tables map[int]Field
}

// NextTable is what a table in a row submits as an index before its own rows, which tells them from the previous row's.
const NextTable = "next"

// TableIn returns a column that is a table, without rows. Its Path names its inputs, which all rows share.
func (f Field) TableIn(column int) Field {
	_, names := f.InputNames()
	table := f.Columns[column]
	table.Path = names[column]
	return table
}

// InputNames returns the names under which each row of a table submits its index,
// which is empty if it is new, and its cells. The table submits its Path too.
func (f Field) InputNames() (index string, cells []string) {
	for i := range f.Columns {
		cells = append(cells, f.Path+":"+strconv.Itoa(i))
	}
	return f.Path + ":row", cells
}

// PasteName returns the name under which pasted rows are submitted.
func (f Field) PasteName() string { return f.Path + ":paste" }

// Filled reports whether any field of the section has a value.
func (s Section) Filled() bool {
	return slices.ContainsFunc(s.Fields, func(f Field) bool { return f.Value != "" || len(f.Rows) > 0 })
}

// Read returns the sections that apply to a document, with its values. The
// error says why a text cannot be shown as a form.
func Read(text string, sections []Section) ([]Section, error) {
	_, root, err := open(text)
	if err != nil {
		return nil, err
	}
	sections = applicable(sections, root)
	for i := range sections {
		fields := slices.Clone(sections[i].Fields)
		for j := range fields {
			if node := find(root, fields[j].Path); fields[j].Columns != nil {
				fields[j].readRows(node, fields[j].Path)
			} else {
				fields[j].Value = fields[j].Type.show(node)
			}
		}
		sections[i].Fields = fields
	}
	return sections, nil
}

// Write returns the text with the submitted values that differ from what Read gives.
func Write(text string, sections []Section, submitted url.Values) (string, error) {
	editor, root, err := open(text)
	if err != nil {
		return "", err
	}
	for name, values := range submitted {
		if !utf8.ValidString(strings.Join(values, " ")) {
			return "", fault.New(fault.Invalid, "The field %.80q is not UTF-8 text; send the form as UTF-8.", name)
		}
	}
	for _, section := range applicable(sections, root) {
		for _, field := range section.Fields {
			switch values := submitted[field.Path]; {
			case len(values) == 0:
			case field.Columns != nil:
				rows, err := field.submittedRows(submitted)
				if err != nil {
					return "", err
				}
				field.writeRows(root, rows)
			default:
				field.write(root, values[len(values)-1]) // a ticked checkbox follows its hidden "off"
			}
		}
	}
	return write(editor, root)
}

func write(editor *source.Editor, root *yaml.Node) (string, error) {
	edited, ok := editor.WithTree(root)
	if !ok {
		return "", fault.New(fault.Invalid, "This change cannot be written into the text as that is laid out. Go back, and make it as YAML.")
	}
	return edited, nil
}

func open(text string) (*source.Editor, *yaml.Node, error) {
	editor, root, err := source.EditTree(text)
	if err != nil {
		return nil, nil, fault.New(fault.Invalid, "This text cannot be shown as a form, because %v. Edit it as YAML.", err)
	}
	return editor, root, nil
}

func applicable(sections []Section, root *yaml.Node) []Section {
	return slices.DeleteFunc(slices.Clone(sections), func(s Section) bool {
		return s.If != "" && find(root, s.If) == nil || s.Unless != "" && find(root, s.Unless) != nil
	})
}

func (f Field) write(parent *yaml.Node, typed string) {
	shown := f.Type.show(find(parent, f.Path))
	if f.Type.Hides(shown) && strings.TrimSpace(typed) == "" {
		return
	}
	if f.Type.inControl(typed) != f.Type.inControl(shown) {
		put(parent, f.Path, f.Type.parse(lineBreaks.Replace(typed)))
	}
}

var lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// inControl returns as much of a text as a browser keeps: one kind of line break, and none in a control of one line.
func (t Type) inControl(text string) string {
	if text = lineBreaks.Replace(text); t.TakesLines() {
		return text
	}
	return strings.ReplaceAll(text, "\n", "")
}
