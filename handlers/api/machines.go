package api

import (
	"context"
	"net/http"

	"rollcall/domain/fleet"
	"rollcall/domain/inventory"
	"rollcall/domain/paging"
	"rollcall/domain/value"
)

type machineSearch struct {
	MachineQuery
	Paged
}

type sourcedValue struct {
	Value  value.Value `json:"value"`
	Source string      `json:"source"`
	Secret bool        `json:"secret,omitempty" doc:"The value comes from a Secret, and is masked unless it was revealed."`
}

type explainedValue struct {
	Value    value.Value    `json:"value"`
	Source   string         `json:"source"`
	Secret   bool           `json:"secret,omitempty" doc:"The value comes from a Secret, and is masked unless it was revealed."`
	Shadowed []sourcedValue `json:"shadowed" nullable:"false" doc:"The values that this one hides, nearest first."`
}

func (a *api) machineRoutes() {
	answer(a, http.StatusOK, "GET /machines", "Search machines", func(ctx context.Context, in *machineSearch) (paging.Page[*fleet.Machine], error) {
		return a.Fleet.Machines(ctx, in.query(), in.page())
	})
	answer(a, http.StatusOK, "GET /machines/{name}", "Read one machine", func(ctx context.Context, in *Named) (*fleet.Machine, error) {
		return a.Fleet.Machine(ctx, in.Environment, in.Name)
	})
	answer(a, http.StatusOK, "GET /machines/{name}/vars", "Explain a machine's variables", func(ctx context.Context, in *struct {
		Named
		Reveal bool `query:"reveal" doc:"Gives secret values. It is for admins, and is audited."`
	}) (map[string]explainedValue, error) {
		read := a.Fleet.MachineVars
		if in.Reveal {
			read = a.Fleet.RevealMachineVars
		}
		vars, err := read(ctx, in.Environment, in.Name)
		return explain(vars), err
	})
	answer(a, http.StatusOK, "GET /machines/{name}/history", "List a machine's latest runs", func(ctx context.Context, in *Named) (paging.Page[fleet.Visit], error) {
		return whole(a.Fleet.MachineHistory(ctx, in.Environment, in.Name))
	})
	act(a, "DELETE /machines/{name}", "Forget a retiring machine, and free its addresses", func(ctx context.Context, in *Named) error {
		return a.Fleet.ForgetMachine(ctx, in.Environment, in.Name)
	})
	act(a, "DELETE /machines/{name}/host-key", "Accept the next host key that a machine shows", func(ctx context.Context, in *Named) error {
		return a.Fleet.ForgetHostKey(ctx, in.Environment, in.Name)
	})
}

func explain(vars []inventory.Explained) map[string]explainedValue {
	explained := make(map[string]explainedValue, len(vars))
	for _, variable := range vars {
		shadowed := make([]sourcedValue, len(variable.Shadowed))
		for i, hidden := range variable.Shadowed {
			shadowed[i] = sourcedValue{hidden.Value, hidden.Source.String(), hidden.Secret != nil}
		}
		explained[variable.Name] = explainedValue{variable.Value, variable.Source.String(), variable.Secret != nil, shadowed}
	}
	return explained
}

// MachineQuery is the parameters of a search.
type MachineQuery struct {
	InEnvironment
	Query string `query:"q" doc:"Words in names and addresses, and filters: set:web state:failed is:outdated label:rack=4 group:db var:http_port=80."`
	Sort  string `query:"sort" doc:"name, set, state or address, with - in front to reverse it."`
}

func (in MachineQuery) query() fleet.MachineQuery {
	return fleet.MachineQuery{Environment: in.Environment, Text: in.Query, Sort: in.Sort}
}
