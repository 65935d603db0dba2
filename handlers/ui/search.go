package ui

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/web"
)

const quickResults = 4

// search lists results under the box as one types. Enter leads to the result, if there is only one.
func (h *handler) search(w http.ResponseWriter, r *http.Request) {
	text, page := strings.TrimSpace(r.FormValue("q")), pageOf(r)
	if isFragment(r) {
		if page.Limit = quickResults; text == "" {
			h.render(w, r, http.StatusOK, templ.NopComponent)
			return
		}
	}
	found, err := h.find(r.Context(), text, web.Finding(r.FormValue("only")), page)
	switch only := found.OnlyURL(r.Context()); {
	case err != nil:
		h.refuse(w, r, err)
	case isFragment(r):
		h.render(w, r, http.StatusOK, web.SearchResults(found))
	case only != "":
		h.finish(w, r, done{to: only}, nil)
	default:
		h.render(w, r, http.StatusOK, web.SearchPage(found))
	}
}

// find returns the first page of each finding or, if only one is wanted, any page of that.
func (h *handler) find(ctx context.Context, text string, only web.Finding, page paging.Request) (found web.Found, err error) {
	environment := web.Environment(ctx)
	if only == "" {
		page.Cursor = ""
		found.Machines, err = h.Fleet.Machines(ctx, fleet.MachineQuery{Environment: environment, Text: text}, page)
		if err != nil && !fault.Is(err, fault.Invalid) { // a filter that is half typed finds nothing
			return found, err
		}
	}
	documents, err := paging.All(func(page paging.Request) (paging.Page[fleet.Version], error) {
		return h.Fleet.FindVersions(ctx, fleet.VersionQuery{Environment: environment, Name: text, Current: true}, page)
	})
	if err != nil {
		return found, err
	}
	names, err := h.Fleet.FindNames(ctx, environment, text)
	if err != nil {
		return found, err
	}
	users, err := h.findUsers(ctx, text)
	if err != nil {
		return found, err
	}
	found.Partial = names.Partial
	nameOf := func(used fleet.UsedName) string { return used.Name }
	cutter := findingCutter{only: only, page: page}
	found.Documents = cutFinding(&cutter, web.FindingDocuments, documents, func(v fleet.Version) string { return v.Key.Name + " " + string(v.Key.Kind) })
	found.Groups = cutFinding(&cutter, web.FindingGroups, undocumented(names.Groups, documents), nameOf)
	found.Variables = cutFinding(&cutter, web.FindingVariables, names.Variables, nameOf)
	found.Users = cutFinding(&cutter, web.FindingUsers, users, func(user access.User) string { return user.Name })
	return found, cutter.err
}

type findingCutter struct {
	only web.Finding
	page paging.Request
	err  error
}

func cutFinding[T any](c *findingCutter, finding web.Finding, items []T, name func(T) string) (page paging.Page[T]) {
	if c.err == nil && (c.only == "" || c.only == finding) {
		page, c.err = paging.Order[T]{Name: name}.Page(items, c.page)
	}
	return page
}

// undocumented leaves out the groups that are found as a Group or a node set already.
func undocumented(groups []fleet.UsedName, documents []fleet.Version) []fleet.UsedName {
	documented := map[string]bool{}
	for _, doc := range documents {
		if doc.Key.Kind == document.KindGroup || doc.Key.Kind == document.KindNodeSet {
			documented[doc.Key.Name] = true
		}
	}
	return slices.DeleteFunc(groups, func(group fleet.UsedName) bool { return documented[group.Name] })
}

// findUsers goes by names and mail addresses, and finds none for someone who may not list them.
func (h *handler) findUsers(ctx context.Context, text string) ([]access.User, error) {
	users, err := paging.All(func(page paging.Request) (paging.Page[access.User], error) { return h.Access.Users(ctx, page) })
	if fault.Is(err, fault.Forbidden) {
		return nil, nil
	}
	return slices.DeleteFunc(users, func(user access.User) bool {
		return !strings.Contains(strings.ToLower(user.Name+"\n"+user.Email), strings.ToLower(text))
	}), err
}
