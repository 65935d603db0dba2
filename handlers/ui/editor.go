package ui

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"rollcall/domain/document"
	"rollcall/domain/form"
	"rollcall/domain/paging"
	"rollcall/web"
)

const mostSuggestions = 200

func (d documents) editorRoutes(r chi.Router, path string) {
	r.Post(path, d.save)
	r.Post(path+"/preview", d.page(d.preview))
	r.Post(path+"/rehearse", d.page(d.rehearse))
	r.Post(path+"/reopen", d.reopen)
	if d.kind == document.KindCloud {
		r.Post(path+"/test", d.page(d.tryCloud))
	}
}

func (d documents) newPage(r *http.Request) (templ.Component, error) {
	starters := form.Starters(d.kind)
	chosen := max(slices.IndexFunc(starters, func(s form.Starter) bool { return s.Name == r.FormValue("start") }), 0)
	editor := web.Editor{Key: keyOf(r, d.kind), Text: starters[chosen].Text(d.kind, r.FormValue("name"))}
	err := d.open(r, &editor)
	return web.NewDocumentPage(editor), err
}

func (d documents) editTab(r *http.Request, subject web.Subject) (templ.Component, error) {
	if subject.IsReadOnly() {
		return d.readOnlyTab(r, subject)
	}
	version, text, err := d.Fleet.Text(r.Context(), subject.Key, 0)
	if err != nil {
		return nil, err
	}
	editor := web.Editor{Key: subject.Key, Base: version.Number, Node: r.FormValue("node")}
	editor.Text = form.Fold(text, editor.Node)
	editor.Folds = form.Folds(editor.Text) - form.Folds(text)
	err = d.open(r, &editor)
	return web.EditorWithScript(editor), err
}

// reopen gives the editor back with what was typed: in another view, or on top of a newer version.
func (d documents) reopen(w http.ResponseWriter, r *http.Request) {
	d.page(func(r *http.Request) (templ.Component, error) {
		editor, err := d.submitted(r)
		if err != nil {
			return nil, err
		}
		if onto, err := numberOf(r.FormValue("onto")); err != nil {
			return nil, err
		} else if onto > 0 {
			conflict, combined, err := d.conflict(r, editor, onto)
			if err != nil {
				return nil, err
			}
			if !conflict.IsDecided() {
				conflict.IsAskedAgain = true
				swapInto(w, "#preview .outcome", "innerHTML")
				return web.ConflictOf(conflict), nil
			}
			editor = combined
		}
		err = d.open(r, &editor)
		return web.EditorForm(editor, true), err
	})(w, r)
}

// open prepares an editor for the view that the request asks for.
func (d documents) open(r *http.Request, editor *web.Editor) (err error) {
	editor.Outputs = []string{web.PlanOutput}
	if !editor.IsNew() {
		editor.Outputs = append(editor.Outputs, web.DiffOutput)
	}
	for _, output := range d.outputsOf(*editor) {
		editor.Outputs = append(editor.Outputs, output.name)
	}
	if r.FormValue("view") == web.YAMLView {
		return nil
	}
	if editor.Sections, err = form.Read(editor.Text, form.Of(d.kind, editor.IsNew())); err != nil {
		editor.NoForm = refusalOf(r, err).Message
		return nil
	}
	editor.Suggestions, err = d.suggestions(r.Context(), editor.Sections)
	return err
}

// submitted returns the editor that a request comes from, with its fields written into its text.
func (d documents) submitted(r *http.Request) (editor web.Editor, err error) {
	editor = web.Editor{Key: keyOf(r, d.kind), Node: r.PostFormValue("node"), Text: strings.ReplaceAll(r.PostFormValue("text"), "\r\n", "\n")}
	if editor.Base, err = numberOf(r.PostFormValue("base")); err != nil {
		return editor, err
	}
	if editor.Folds, err = numberOf(r.PostFormValue("folds")); err != nil || !r.PostForm.Has("as-form") {
		return editor, err
	}
	editor.Text, err = form.Write(editor.Text, form.Of(d.kind, editor.IsNew()), r.PostForm)
	return editor, err
}

// suggestions returns the lists that a form's fields are usually filled from.
func (h *handler) suggestions(ctx context.Context, sections []form.Section) (map[string][]string, error) {
	lists := map[string][]string{}
	for _, name := range form.Suggested(sections) {
		if !slices.Contains(document.Kinds(), document.Kind(name)) {
			continue
		}
		docs, err := h.Fleet.Catalogue(ctx, document.Kind(name), web.Environment(ctx), paging.Request{Limit: mostSuggestions})
		if err != nil {
			return nil, err
		}
		for _, doc := range docs.Items {
			lists[name] = append(lists[name], doc.Key.Name)
		}
	}
	if lists[string(document.KindCloud)] == nil {
		return lists, nil
	}
	clouds, err := h.Fleet.Documents(ctx, document.KindCloud, "", paging.Request{})
	for _, cloud := range clouds.Items {
		form.SuggestFrom(cloud.Document.Spec.(*document.Cloud), lists)
	}
	return lists, err
}
