package web

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/a-h/templ"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/form"
)

// Editor is a document that someone is editing. All of its state is in the page.
type Editor struct {
	// Key has no name while the document is new.
	Key document.Key
	// Base is the version that the edit started from, or 0.
	Base int
	Text string
	// Folds counts the comments in Text that stand for nodes, and Node is the one that they leave in view.
	Folds int
	Node  string

	// Sections are the text as a form. Without them it is shown as YAML, and NoForm may say why.
	Sections []form.Section
	NoForm   string
	// Suggestions are the lists that the fields' Suggest names.
	Suggestions map[string][]string
	// Outputs name what the preview can show besides the plan.
	Outputs []string
}

// IsNew reports whether the document has never been saved.
func (e Editor) IsNew() bool { return e.Base == 0 }

// savable is generous with a new document, whose name may be one that a grant is for.
func (e Editor) savable(ctx context.Context) bool {
	if e.IsNew() {
		return operatesAnything(ctx)
	}
	return mayOperate(ctx, e.Key)
}

func (e Editor) url(ctx context.Context, below ...string) string {
	if e.IsNew() {
		return URL(ctx, slices.Concat([]string{"new", e.Key.Kind.Plural()}, below)...)
	}
	return DocumentURL(ctx, e.Key, slices.Concat([]string{"edit"}, below)...)
}

// reopens makes a button send what was typed, and get the editor back in a view.
func (e Editor) reopens(ctx context.Context, view string, pairs ...string) templ.Attributes {
	return templ.Attributes{
		"type": "button", "hx-post": With(e.url(ctx, "reopen"), append(pairs, "view", view)...), "hx-target": "#editor", "hx-swap": "outerHTML",
		"hx-replace-url": With(e.url(ctx), "view", view, "node", e.Node),
	}
}

// The views of an editor, as its URL names them.
const (
	FormView = ""
	YAMLView = "yaml"
)

// The names of the previews that every document has.
const (
	PlanOutput = "Plan"
	DiffOutput = "Diff"
)

// Preview is what an edit would do.
type Preview struct {
	Plan *fleet.Plan
	// Reviewed ties the plan to the text that it was made from.
	Reviewed string
	// Again says why the plan is shown instead of being saved.
	Again string
	// Output replaces the plan, if another one was asked for.
	Output  templ.Component
	Refusal *fault.Error
}

// cell is a control in a table, or a field by itself.
type cell struct {
	form.Field
	name, label, path, value string
}

func (c cell) id() string { return "field-" + strings.ReplaceAll(c.name, ".", "-") }

func (c cell) attributes(ctx context.Context) templ.Attributes {
	attributes := templ.Attributes{"name": c.name, "aria-label": c.label}
	if c.path != "" {
		attributes["data-path"] = c.path
		attributes["autofocus"] = c.Type != form.Key && c.path == query(ctx, "focus")
	}
	if c.Type.Hides(c.value) {
		attributes["placeholder"] = c.value + " (unchanged)"
	} else if c.Example != "" {
		attributes["placeholder"] = c.Example
	}
	if c.Suggest != "" {
		attributes["list"] = "suggest-" + c.Suggest
	}
	return attributes
}

// text is what the control holds.
func (c cell) text() string {
	if c.Type.Hides(c.value) {
		return ""
	}
	return c.value
}

// cellsOf returns the controls of a table's row, or with -1 of a new one. A table in a row has that as its owner.
func cellsOf(table form.Field, index int, owner string) []cell {
	_, names := table.InputNames()
	cells := make([]cell, len(table.Columns))
	for i, column := range table.Columns {
		cells[i] = cell{Field: column, name: names[i], label: column.Label + " of " + rowName(table, index) + of(owner)}
		if index >= 0 {
			row := table.Rows[index]
			cells[i].path, cells[i].value = strings.TrimSuffix(row.Path+"."+column.Path, "."), row.Cells[i]
		}
	}
	return cells
}

func of(owner string) string {
	if owner == "" {
		return ""
	}
	return " of " + owner
}

// tableIn returns the table that a row has in a column, or with -1 that of a new row.
func tableIn(table form.Field, index, column int) form.Field {
	if index < 0 {
		return table.TableIn(column)
	}
	return table.Rows[index].Tables[column]
}

func isShort(column form.Field) bool { return column.Type == form.Number || column.Type == form.Flag }

func rowName(table form.Field, index int) string {
	switch {
	case index < 0:
		return "new " + table.Noun
	case table.Columns[0].Type == form.Key:
		return table.Rows[index].Cells[0]
	}
	return table.Noun + " " + strconv.Itoa(index+1)
}

// choicesOf includes what the document holds, so that saving does not change it.
func choicesOf(c cell) []string {
	if c.value == "" || slices.Contains(c.Choices, c.value) {
		return c.Choices
	}
	return slices.Concat(c.Choices, []string{c.value})
}

func holdsFocus(ctx context.Context, section form.Section) bool {
	return slices.ContainsFunc(section.Fields, func(field form.Field) bool { return strings.HasPrefix(query(ctx, "focus"), field.Path) })
}
