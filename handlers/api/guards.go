package api

import (
	"context"
	"net/http"
	"slices"
	"time"

	"rollcall/domain/rollout"
)

type freezeRequest struct {
	Reason       string    `json:"reason"`
	Until        time.Time `json:"until,omitzero"`
	Environments []string  `json:"environments,omitempty" doc:"By default, the whole fleet. Freezes of other environments stay."`
}

type freezeScope struct {
	Environment string `query:"environment" doc:"By default, all."`
}

type freezeState struct {
	Frozen  bool              `json:"frozen"`
	Freeze  *rollout.Freeze   `json:"freeze,omitempty" doc:"That of the whole fleet, or else the newest."`
	Freezes []*rollout.Freeze `json:"freezes,omitempty"`
}

type holdRequest struct {
	Reason string `json:"reason,omitempty"`
}

func (a *api) guardRoutes() {
	answer(a, http.StatusOK, "GET /freeze", "Read the freezes in force", a.freezes)
	answer(a, http.StatusOK, "PUT /freeze", "Stop rollouts before their next batch", func(ctx context.Context, in *struct{ fields[freezeRequest] }) (freezeState, error) {
		freeze, err := a.Fleet.FreezeEnvironments(ctx, in.body.Environments, in.body.Reason, in.body.Until)
		if err != nil {
			return freezeState{}, err
		}
		state, err := a.freezes(ctx, &freezeScope{})
		state.Freeze = freeze
		return state, err
	})
	act(a, "DELETE /freeze", "Lift every freeze, or that of one environment", func(ctx context.Context, in *freezeScope) error {
		if in.Environment == "" {
			return a.Fleet.LiftFreeze(ctx)
		}
		return a.Fleet.LiftFreezeOf(ctx, []string{in.Environment})
	})
	act(a, "PUT /machines/{name}/hold", "Keep rollouts and jobs off a machine", func(ctx context.Context, in *struct {
		Named
		fields[holdRequest]
	}) error {
		return a.Fleet.HoldMachine(ctx, in.Environment, in.Name, in.body.Reason)
	})
	act(a, "DELETE /machines/{name}/hold", "Release a machine", func(ctx context.Context, in *Named) error {
		return a.Fleet.ReleaseMachine(ctx, in.Environment, in.Name)
	})
}

func (a *api) freezes(ctx context.Context, in *freezeScope) (state freezeState, _ error) {
	freezes, err := a.Fleet.Freezes(ctx)
	state.Freezes = slices.DeleteFunc(freezes, func(freeze *rollout.Freeze) bool { return in.Environment != "" && !freeze.Covers(in.Environment) })
	if state.Frozen = len(state.Freezes) > 0; state.Frozen {
		state.Freeze = state.Freezes[0]
	}
	return state, err
}
