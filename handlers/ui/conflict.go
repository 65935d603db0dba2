package ui

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/form"
	"rollcall/domain/merge"
	"rollcall/domain/source"
	"rollcall/web"
)

// conflict compares an edit with a version that was saved since it began, or for 0 with the current one.
// It also returns the editor on top of that version, with both changes and the sides that the request chooses.
func (d documents) conflict(r *http.Request, editor web.Editor, latest int) (conflict web.Conflict, combined web.Editor, err error) {
	conflict = web.Conflict{Editor: editor, View: web.YAMLView}
	if r.PostForm.Has("as-form") {
		conflict.View = web.FormView
	}
	if _, conflict.Original, err = d.Fleet.Text(r.Context(), editor.Key, editor.Base); err != nil {
		return conflict, editor, err
	}
	conflict.Latest, conflict.Theirs, err = d.Fleet.Text(r.Context(), editor.Key, latest)
	if fault.Is(err, fault.NotFound) {
		err = fault.New(fault.Stale, "%s was deleted while you were editing. Copy your text from the YAML view, and import it.", editor.Key)
	}
	if err != nil {
		return conflict, editor, err
	}
	whole, err := d.unfold(r, editor)
	if err != nil {
		return conflict, editor, err
	}
	var syntax fault.Report // a text must have fields to be merged by them
	if source.Read(source.File{Name: web.EditedFile, Content: []byte(whole.Text)}, &syntax); syntax.Failed() {
		return conflict, editor, syntax.Err()
	}
	conflict.Mine, combined = whole.Text, editor
	if d.kind == document.KindSecret {
		combined.Text, err = d.mergeSecret(r, &conflict)
	} else {
		combined.Text, conflict.Choices = merge.Texts(conflict.Original, conflict.Mine, conflict.Theirs, chosenSides(r))
	}
	conflict.Clashes, combined.Base = len(conflict.Choices), conflict.Latest.Number
	if editor.Folds > 0 {
		folded := form.FoldEdit(combined.Text, conflict.Theirs, editor.Node)
		combined.Text, combined.Folds = folded, form.Folds(folded)-form.Folds(combined.Text)
	}
	return conflict, combined, err
}

func chosenSides(r *http.Request) map[string]merge.Side {
	chosen := map[string]merge.Side{}
	for name := range r.PostForm {
		if id, isChoice := strings.CutPrefix(name, web.ChoicePrefix); isChoice {
			chosen[id] = merge.Side(r.PostForm.Get(name))
		}
	}
	return chosen
}

// mergeSecret merges a Secret, whose saved texts have the same mask for every value. It marks the
// masks of the values that were changed, and leaves nothing that was typed as a value in the conflict.
func (d documents) mergeSecret(r *http.Request, conflict *web.Conflict) (string, error) {
	changed, err := d.Fleet.ChangedValues(r.Context(), conflict.Key.Name, conflict.Base, conflict.Latest.Number)
	if err != nil {
		return "", err
	}
	// With the number in it, a choice against one version is no choice against the next.
	marked := document.Mask + " (new in version " + strconv.Itoa(conflict.Latest.Number) + ")"
	if conflict.Theirs, err = form.WithValues(conflict.Theirs, changed, marked); err != nil {
		return "", err
	}
	merged, clashes := merge.Texts(conflict.Original, conflict.Mine, conflict.Theirs, chosenSides(r))
	for i, clash := range clashes {
		isOpen := slices.ContainsFunc([]string{"metadata.", "spec.from."}, func(start string) bool { return strings.HasPrefix(clash.Field, start) })
		if clashes[i].Theirs = strings.ReplaceAll(clash.Theirs, "'"+marked+"'", marked); clash.Mine != "" && !isOpen {
			clashes[i].Mine = document.Mask + " (as you typed it)"
		}
	}
	conflict.Mine, conflict.Choices = "", clashes
	return strings.ReplaceAll(merged, marked, document.Mask), nil
}
