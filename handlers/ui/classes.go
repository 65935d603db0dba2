package ui

import (
	"maps"
	"net/http"
	"slices"

	"github.com/a-h/templ"

	"rollcall/domain/dialect"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/source"
	"rollcall/domain/stream"
	"rollcall/handlers/download"
	"rollcall/web"
)

func (h *handler) classes(r *http.Request) (web.ClassesView, error) {
	format, err := dialect.ClassFormatNamed(r.FormValue("format"))
	if err != nil {
		return web.ClassesView{}, err
	}
	classes, err := h.Fleet.Classes(r.Context(), setOf(r), false)
	if err != nil {
		return web.ClassesView{}, err
	}
	text, err := format.Write(classes, new(fault.Report))
	return web.ClassesView{Format: format, Text: string(text), Omissions: format.Omissions(classes)}, err
}

func (h *handler) classesTab(r *http.Request, subject web.Subject) (templ.Component, error) {
	view, err := h.classes(r)
	if err != nil {
		return nil, err
	}
	view.Status, err = h.Fleet.Pool(r.Context(), subject.Key)
	return web.ClassesTab(subject, view), err
}

func (h *handler) downloadClasses(r *http.Request) (download.File, error) {
	view, err := h.classes(r)
	return download.File{Name: view.Format.FileName, MediaType: view.Format.MediaType, Content: stream.Of([]byte(view.Text))}, err
}

// shapesClasses reports whether an editor holds a pool or a cloud.
func shapesClasses(editor web.Editor) bool {
	if editor.Key.Kind != document.KindNodeSet {
		return editor.Key.Kind == document.KindCloud
	}
	text, err := source.Edit(editor.Text)
	if err != nil {
		return true // it may be one, once it is mended
	}
	_, found, _ := text.Get("spec", "pool")
	return found
}

func (h *handler) classPreview(r *http.Request, plan *fleet.Plan, _ document.Key) (templ.Component, error) {
	var pools []web.PoolClasses
	for _, key := range slices.SortedFunc(maps.Keys(plan.Revisions), document.Key.Compare) {
		classes := web.PoolClasses{Name: key.Name, Pool: plan.Revisions[key].Pool}
		if classes.Pool == nil {
			continue
		}
		if saved, err := h.Fleet.Revision(r.Context(), key, 0); err == nil {
			classes.Saved = saved.Pool
		} else if !fault.Is(err, fault.NotFound) {
			return nil, err
		}
		pools = append(pools, classes)
	}
	return web.ClassPreview(pools), nil
}
