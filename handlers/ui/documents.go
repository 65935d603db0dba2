package ui

import (
	"net/http"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"rollcall/domain/document"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/web"
)

// documents serves the pages that every kind has.
type documents struct {
	*handler
	kind document.Kind
}

func (h *handler) documentRoutes(r chi.Router) {
	for _, kind := range document.Kinds() {
		d, list := documents{h, kind}, "/"+kind.Plural()
		one := list + "/{name}"
		if kind != document.KindNodeSet {
			r.Get(list, h.page(d.listPage))
			r.Get(one, h.tab(kind, web.OverviewTab, d.overview))
		}
		r.Get(one+"/delete", h.page(d.deleteDialog))
		r.Post(one+"/delete", h.action(d.delete))
		d.versionRoutes(r, one+"/versions")
		r.Get("/new"+list, h.page(d.newPage))
		d.editorRoutes(r, "/new"+list)
		r.Get(one+"/edit", h.tab(kind, web.EditTab, d.editTab))
		d.editorRoutes(r, one+"/edit")
	}
}

// part is a tab of a document's page, or a panel of its overview. A panel may be nil.
type part = func(*http.Request, web.Subject) (templ.Component, error)

// panels returns what a kind adds to its overview.
func (h *handler) panels(r *http.Request, subject web.Subject) ([]templ.Component, error) {
	byKind := map[document.Kind][]part{
		document.KindNodeSet:     {h.promotionPanel, h.templatesPanel, h.feedPanel, h.poolPanel, h.stoppedSchedules, h.triggersPanel},
		document.KindRepository:  {h.firstStepsPanel, h.repositoryPanel, h.holdingsPanel},
		document.KindCloud:       {h.cloudPanels},
		document.KindSecret:      {h.feedPanel},
		document.KindNetwork:     {h.addressMaps},
		document.KindImageStream: {h.tagsPanel},
		document.KindApplication: {h.unitsPanel},
		document.KindPlaybook:    {h.commitPanel},
		document.KindJobTemplate: {h.templatesPanel},
	}
	return gather(r, subject, byKind[subject.Key.Kind]...)
}

// tab serves one tab of the document that the path names. Its label is one of web.Subject's tabs.
func (h *handler) tab(kind document.Kind, label string, load part) http.HandlerFunc {
	return h.page(func(r *http.Request) (templ.Component, error) {
		subject, err := h.subject(r, keyOf(r, kind))
		if err != nil {
			return nil, err
		}
		content, err := load(r, subject)
		return web.DocumentPage(subject, label, content), err
	})
}

func keyOf(r *http.Request, kind document.Kind) document.Key {
	return kind.Key(environmentOf(r), param(r, "name"))
}

func (h *handler) subject(r *http.Request, key document.Key) (subject web.Subject, err error) {
	versions, err := h.Fleet.Versions(r.Context(), key, paging.Request{Limit: 1})
	if err != nil {
		return subject, err
	}
	if subject.Holding, err = h.Fleet.Holding(r.Context(), key); err != nil {
		return subject, err
	}
	if subject.Version = versions.Items[0]; key.Kind == document.KindNodeSet && !subject.Deleted {
		subject.Revision, err = h.Fleet.Revision(r.Context(), key, 0)
	}
	return subject, err
}

func (d documents) listPage(r *http.Request) (templ.Component, error) {
	docs, err := d.Fleet.Documents(r.Context(), d.kind, environmentOf(r), pageOf(r))
	return web.LibraryPage(d.kind, docs), err
}

func (d documents) overview(r *http.Request, subject web.Subject) (templ.Component, error) {
	_, text, err := d.Fleet.Text(r.Context(), subject.Key, 0)
	if err != nil {
		return nil, err
	}
	usage, err := d.Fleet.Usage(r.Context(), subject.Key)
	if err != nil {
		return nil, err
	}
	subject.HiddenUsers = usage.Hidden
	panels, err := d.panels(r, subject)
	return web.DocumentOverview(subject, text, usage.Visible, panels), err
}

func (h *handler) addressMaps(r *http.Request, network web.Subject) (templ.Component, error) {
	subnets, err := h.Fleet.Subnets(r.Context(), network.Key.Name)
	return web.AddressMaps(subnets), err
}

func (d documents) deleteDialog(r *http.Request) (templ.Component, error) {
	key := keyOf(r, d.kind)
	plan, err := d.Fleet.Plan(r.Context(), fleet.Delete(key))
	return web.DeleteDialog(key, plan), err
}

func (d documents) delete(r *http.Request) (done, error) {
	key := keyOf(r, d.kind)
	_, err := d.Fleet.Apply(r.Context(), confirmed(r, fleet.Delete(key)))
	if err == nil && d.leavesDisks(r, key) {
		return done{web.DocumentURL(r.Context(), key, "disks"), "Deleted node set " + key.Name + ". These spare disks stay until you delete them."}, nil
	}
	return done{web.URL(r.Context(), d.kind.Plural()), "Deleted " + web.Noun(d.kind) + " " + key.Name + "."}, err
}
