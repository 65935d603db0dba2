package ui

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/a-h/templ"

	"rollcall/domain/dialect/ansible"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/form"
	"rollcall/domain/source"
	"rollcall/web"
)

// output is something that a node set compiles to, which its editor can show as it would be.
type output struct {
	name string
	show func(*http.Request, *fleet.Plan, document.Key) (templ.Component, error)
}

func (h *handler) outputsOf(editor web.Editor) (outputs []output) {
	if editor.Key.Kind == document.KindNodeSet {
		outputs = append(outputs, output{"Inventory", inventoryPreview})
	}
	if shapesClasses(editor) {
		outputs = append(outputs, output{"Classes", h.classPreview})
	}
	return outputs
}

func inventoryPreview(_ *http.Request, plan *fleet.Plan, key document.Key) (templ.Component, error) {
	code, err := web.CodeOf("Inventory", ansible.YAML(plan.Inventory(key)))
	return web.Boxed(code), err
}

// proposal is what an editor submitted, ready to be planned or saved.
type proposal struct {
	web.Editor
	whole form.Unfolded
	// target is the editor's key, with the name that a new document was given.
	target document.Key
	edit   fleet.Edit
}

func (d documents) propose(r *http.Request) (p proposal, err error) {
	if p.Editor, err = d.submitted(r); err != nil {
		return p, err
	}
	if p.whole, err = d.unfold(r, p.Editor); err != nil {
		return p, err
	}
	file := source.File{Name: web.EditedFile, Content: []byte(p.whole.Text)}
	if p.target = p.Key; p.IsNew() {
		if trees := source.Read(file, new(fault.Report)); len(trees) > 0 {
			p.target = d.kind.Key(environmentOf(r), trees[0].Scalar("metadata", "name"))
		}
	}
	p.edit = fleet.Put(p.target, file).From(p.Base)
	return p, nil
}

func (d documents) unfold(r *http.Request, editor web.Editor) (form.Unfolded, error) {
	if editor.Folds == 0 {
		return form.Unfolded{Text: editor.Text}, nil
	}
	if form.Folds(editor.Text) < editor.Folds {
		return form.Unfolded{}, fault.New(fault.Invalid, "This would also remove the hosts that are folded away. Keep one host in view, and the comments that stand for the others.")
	}
	_, saved, err := d.Fleet.Text(r.Context(), editor.Key, editor.Base)
	if err != nil {
		return form.Unfolded{}, err
	}
	return form.Unfold(editor.Text, saved)
}

func (p proposal) digest() string { return fmt.Sprintf("%x", sha256.Sum256([]byte(p.Text))) }

// locate moves problems from their lines in the whole text to those in the editor.
func (p proposal) locate(problems ...[]fault.Problem) {
	for _, list := range problems {
		for i := range list {
			if list[i].File == web.EditedFile {
				list[i].Line = p.whole.EditedLine(list[i].Line)
			}
		}
	}
}

func (d documents) preview(r *http.Request) (templ.Component, error) {
	p, err := d.propose(r)
	if err != nil {
		return d.explain(r, p, err)
	}
	return d.review(r, p, "")
}

// review shows a proposal's plan, or the output that was asked for.
func (d documents) review(r *http.Request, p proposal, again string) (templ.Component, error) {
	p.edit.Unfinished = again == ""
	plan, err := d.Fleet.Plan(r.Context(), p.edit)
	if err != nil {
		return d.explain(r, p, err)
	}
	p.locate(plan.Remarks)
	preview := web.Preview{Plan: plan, Reviewed: p.digest(), Again: again}
	if again == "" {
		if preview.Output, err = d.output(r, p, plan); err != nil {
			return d.explain(r, p, err)
		}
	}
	return web.PreviewOf(preview), nil
}

func (d documents) output(r *http.Request, p proposal, plan *fleet.Plan) (templ.Component, error) {
	wanted := r.PostFormValue("output")
	if wanted == web.DiffOutput {
		_, saved, err := d.Fleet.Text(r.Context(), p.Key, p.Base)
		return web.Boxed(web.Diff(saved, p.whole.Text)), err
	}
	for _, output := range d.outputsOf(p.Editor) {
		if output.name == wanted {
			return output.show(r, plan, p.target)
		}
	}
	return nil, nil
}

// explain shows why a proposal cannot be saved. That is what a preview is for, so it is no failure.
func (d documents) explain(r *http.Request, p proposal, err error) (templ.Component, error) {
	refusal, isRefusal := errors.AsType[*fault.Error](err)
	switch {
	case !isRefusal:
		return nil, err
	case refusal.Code == fault.Stale && p.IsNew():
		var report fault.Report
		report.Errorf(fault.Position{File: web.EditedFile, Field: "metadata.name"}, "there is a %s %s already; choose another name", web.Noun(d.kind), p.target.Name)
		return d.explain(r, p, report.Err())
	case refusal.Code == fault.Stale:
		conflict, _, err := d.conflict(r, p.Editor, 0)
		if fault.Is(err, fault.Invalid) {
			return d.explain(r, p, err)
		}
		return web.ConflictOf(conflict), err
	}
	p.locate(refusal.Problems, refusal.Warnings)
	return web.PreviewOf(web.Preview{Refusal: refusal}), nil
}

// save applies the plan that was shown. Someone who saves faster than the
// preview is held up only if saving would start a rollout.
func (d documents) save(w http.ResponseWriter, r *http.Request) {
	p, err := d.propose(r)
	if err != nil {
		d.refuse(w, r, err)
		return
	}
	again := "Something else has changed since this plan was made. Review it, and save again."
	planID := r.PostFormValue("plan")
	if r.PostFormValue("reviewed") != p.digest() {
		again = "Saving this starts a rollout. Review the plan, and save again."
		planID, err = d.harmlessPlan(r, p.edit)
	}
	var plan *fleet.Plan
	if err == nil {
		plan, err = d.Fleet.Apply(r.Context(), p.edit.Reviewed(planID))
	}
	if err == nil {
		d.finish(w, r, done{web.DocumentURL(r.Context(), p.target), savedMessage(plan)}, nil)
		return
	}
	d.page(func(r *http.Request) (templ.Component, error) {
		if fault.Is(err, fault.Stale) {
			return d.review(r, p, again)
		}
		return d.explain(r, p, err)
	})(w, r)
}

// confirmed binds an edit to the plan that its dialog showed, if there was one.
func confirmed(r *http.Request, edit fleet.Edit) fleet.Edit {
	if id := r.PostFormValue("plan"); id != "" {
		return edit.Reviewed(id)
	}
	return edit
}

// harmlessPlan returns the ID of an edit's plan, unless that starts a rollout.
func (h *handler) harmlessPlan(r *http.Request, edit fleet.Edit) (string, error) {
	plan, err := h.Fleet.Plan(r.Context(), edit)
	if err != nil {
		return "", err
	}
	if startsRollout(plan) {
		return "", fault.New(fault.Stale, "The plan was not reviewed.")
	}
	return plan.ID, nil
}

func startsRollout(plan *fleet.Plan) bool {
	return slices.ContainsFunc(plan.NodeSets, func(set fleet.NodeSetPlan) bool { return set.StartsRollout })
}

func savedMessage(plan *fleet.Plan) string {
	touched := 0
	for _, set := range plan.NodeSets {
		touched += len(set.Machines)
	}
	switch {
	case len(plan.Documents) == 0:
		return "Nothing had changed, so nothing was saved."
	case startsRollout(plan):
		return "Saved. A rollout follows."
	case touched > 0:
		return "Saved. " + web.Count(touched, "machine") + " will change in the next rollout."
	}
	return "Saved. No machine changes."
}
