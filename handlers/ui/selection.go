package ui

import (
	"context"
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

func (h *handler) selectionDialog(r *http.Request) (templ.Component, error) {
	selected, err := h.selectionOf(r)
	if err != nil {
		return nil, err
	}
	action := web.SelectionAction(param(r, "action"))
	var plans []fleet.NodeSetPlan
	if action == web.RollOutSelection {
		for _, set := range selected.sets() {
			plan, err := h.planLimited(r.Context(), set, selected[set])
			if err != nil {
				return nil, err
			}
			plans = append(plans, plan)
		}
	}
	return web.SelectionDialog(action, r.Form["machine"], plans), nil
}

// planLimited returns what a rollout would do that is limited to some machines of a set.
func (h *handler) planLimited(ctx context.Context, set document.Key, names []string) (fleet.NodeSetPlan, error) {
	status, err := h.Fleet.Status(ctx, set)
	if err != nil {
		return fleet.NodeSetPlan{}, err
	}
	plan := fleet.NodeSetPlan{Name: set.Name, Environment: set.Environment, Untouched: status.Machines.Total - len(names)}
	for _, name := range names {
		pending, err := h.Fleet.MachinePending(ctx, set.Environment, name)
		if err != nil {
			return plan, err
		}
		if pending == nil {
			pending = &fleet.MachinePlan{Name: name, Action: rollout.Reconfigure, Reasons: []string{"up to date already"}}
		}
		plan.Machines = append(plan.Machines, *pending)
	}
	return plan, nil
}

func (h *handler) actOnSelection(r *http.Request) (done, error) {
	ctx, environment := r.Context(), environmentOf(r)
	switch web.SelectionAction(param(r, "action")) {
	case web.RollOutSelection:
		return h.startEach(r, func(set document.Key, names []string) (*rollout.Rollout, error) {
			return h.Fleet.Instantiate(ctx, set, fleet.Request{Force: true, Selection: fleet.Selection{Limit: names}})
		})
	case web.ProbeSelection:
		return h.startEach(r, func(set document.Key, names []string) (*rollout.Rollout, error) {
			return h.Fleet.RunJob(ctx, set, rollout.Job{Probe: true}, names)
		})
	case web.HoldSelection:
		return changeEach(r, "is:held", "now on hold", func(name string) error {
			return h.Fleet.HoldMachine(ctx, environment, name, r.PostFormValue("reason"))
		})
	case web.ReleaseSelection:
		return changeEach(r, "", "released", func(name string) error { return h.Fleet.ReleaseMachine(ctx, environment, name) })
	}
	return done{}, fault.New(fault.NotFound, "There is no such action; reload the page.")
}

// startEach starts one rollout for each node set of the selection.
func (h *handler) startEach(r *http.Request, start func(document.Key, []string) (*rollout.Rollout, error)) (done, error) {
	selected, err := h.selectionOf(r)
	if err != nil {
		return done{}, err
	}
	var started *rollout.Rollout
	for i, set := range selected.sets() {
		if started, err = start(set, selected[set]); err != nil {
			return done{}, partly(r, err, i, "node set")
		}
	}
	if len(selected) == 1 && started != nil {
		return done{to: web.RolloutURL(r.Context(), started)}, nil
	}
	return done{web.URL(r.Context(), "rollouts"), "Started in " + web.Count(len(selected), "node set") + "."}, nil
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
