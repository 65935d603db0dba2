package ui

import (
	"maps"
	"net/http"
	"slices"

	"github.com/a-h/templ"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/rollout"
	"rollcall/web"
)

// selection is machines by node set.
type selection map[document.Key][]string

func (s selection) sets() []document.Key {
	return slices.SortedFunc(maps.Keys(s), document.Key.Compare)
}

func selectedNames(r *http.Request) ([]string, error) {
	names := r.Form["machine"]
	if len(names) == 0 || len(names) > pageSize {
		return nil, fault.New(fault.Invalid, "Select 1 to %d machines.", pageSize)
	}
	return names, nil
}

func (h *handler) selectionOf(r *http.Request) (selection, error) {
	names, err := selectedNames(r)
	if err != nil {
		return nil, err
	}
	selected := selection{}
	for _, name := range names {
		machine, err := h.Fleet.Machine(r.Context(), environmentOf(r), name)
		if err != nil {
			return nil, err
		}
		selected[machine.Set()] = append(selected[machine.Set()], name)
	}
	return selected, nil
}

func (h *handler) serveSelection(w http.ResponseWriter, r *http.Request) {
	switch action := web.SelectionAction(param(r, "action")); {
	case action == web.RollOutSelection:
		h.serveStarter(h.onSelection(fleet.Intent{Kind: rollout.KindRollout}))(w, r)
	case action == web.ProbeSelection:
		h.serveStarter(h.onSelection(jobIntent(rollout.Job{Probe: true})))(w, r)
	case opening(r):
		h.page(func(r *http.Request) (templ.Component, error) {
			_, err := h.selectionOf(r)
			return web.SelectionReview(action, r.Form["machine"], web.Review{}), err
		})(w, r)
	default:
		h.action(h.actOnSelection)(w, r)
	}
}

// onSelection starts one rollout or job for each node set of the selection.
func (h *handler) onSelection(intent fleet.Intent) starter {
	return starter{
		read: func(r *http.Request) (proposals []web.Proposal, err error) {
			selected, err := h.selectionOf(r)
			for _, set := range selected.sets() {
				intent.Limit = selected[set]
				proposals = append(proposals, web.Proposal{Set: set, Intent: intent})
			}
			return proposals, err
		},
		dialog: func(r *http.Request, review web.Review) (templ.Component, error) {
			return web.SelectionReview(web.SelectionAction(param(r, "action")), r.Form["machine"], review), nil
		},
	}
}

func (h *handler) actOnSelection(r *http.Request) (done, error) {
	ctx, environment := r.Context(), environmentOf(r)
	switch web.SelectionAction(param(r, "action")) {
	case web.HoldSelection:
		return changeEach(r, "is:held", "now on hold", func(name string) error {
			return h.Fleet.HoldMachine(ctx, environment, name, r.PostFormValue("reason"))
		})
	case web.ReleaseSelection:
		return changeEach(r, "", "released", func(name string) error { return h.Fleet.ReleaseMachine(ctx, environment, name) })
	default:
		return done{}, fault.New(fault.NotFound, "There is no such action; reload the page.")
	}
}

func changeEach(r *http.Request, filter, outcome string, change func(name string) error) (done, error) {
	names, err := selectedNames(r)
	if err != nil {
		return done{}, err
	}
	for i, name := range names {
		if err := change(name); err != nil {
			return done{}, partly(r, err, i, "machine")
		}
	}
	if len(names) == 1 {
		return done{web.URL(r.Context(), "machines", names[0]), names[0] + " is " + outcome + "."}, nil
	}
	return done{web.With(web.URL(r.Context(), "machines"), "q", filter), web.Count(len(names), "machine") + " " + outcome + "."}, nil
}

// partly adds to a refusal how much was done before it.
func partly(r *http.Request, err error, count int, noun string) error {
	if count == 0 {
		return err
	}
	refusal := refusalOf(r, err)
	return fault.New(refusal.Code, "%s It was done for the %s before that.", refusal.Message, web.Count(count, noun))
}
