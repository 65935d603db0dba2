package ui

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/web"
)

func (d documents) versionRoutes(r chi.Router, path string) {
	r.Get(path, d.tab(d.kind, web.VersionsTab, d.versionsTab))
	r.Get(path+"/{version}", d.tab(d.kind, web.VersionsTab, d.versionsTab))
	r.Get(path+"/{version}/restore", d.page(d.restoreDialog))
	r.Post(path+"/{version}/restore", d.action(d.restore))
}

func (d documents) versionsTab(r *http.Request, subject web.Subject) (templ.Component, error) {
	number, err := numberOf(param(r, "version"))
	if err != nil {
		return nil, err
	}
	var c web.Comparison
	if c.Shown, c.After, err = d.Fleet.Text(r.Context(), subject.Key, cmp.Or(number, subject.Number)); err != nil {
		return nil, err
	}
	if c.Against, err = numberOf(cmp.Or(r.FormValue("against"), strconv.Itoa(c.Shown.Number-1))); err != nil {
		return nil, err
	}
	if c.Against > 0 {
		if _, c.Before, err = d.Fleet.Text(r.Context(), subject.Key, c.Against); err != nil {
			return nil, err
		}
	}
	c.Versions, err = d.Fleet.Versions(r.Context(), subject.Key, pageOf(r))
	return web.Versions(subject, c), err
}

func (d documents) restoreDialog(r *http.Request) (templ.Component, error) {
	number, err := numberOf(param(r, "version"))
	if err != nil {
		return nil, err
	}
	plan, err := d.Fleet.Plan(r.Context(), d.Fleet.Restore(keyOf(r, d.kind), number))
	return web.RestoreDialog(number, plan), err
}

func (d documents) restore(r *http.Request) (done, error) {
	key := keyOf(r, d.kind)
	number, err := numberOf(param(r, "version"))
	if err != nil {
		return done{}, err
	}
	_, err = d.Fleet.Apply(r.Context(), confirmed(r, d.Fleet.Restore(key, number)))
	return done{web.DocumentURL(r.Context(), key), fmt.Sprintf("Restored version %d of %s.", number, key.Name)}, err
}

func (h *handler) changesPage(r *http.Request) (templ.Component, error) {
	from, until, err := dayOf(r)
	if err != nil {
		return web.ChangesPage(paging.Page[fleet.Version]{}, refusalOf(r, err)), nil
	}
	query := fleet.VersionQuery{Environment: environmentOf(r), Name: r.FormValue("name"), Author: r.FormValue("author"), From: from, Until: until}
	changes, err := h.Fleet.FindVersions(r.Context(), query, pageOf(r))
	return web.ChangesPage(changes, nil), err
}
