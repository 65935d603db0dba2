package api

import (
	"context"
	"net/http"
	"time"

	"rollcall/domain/rollout"
)

type freezeRequest struct {
	Reason string    `json:"reason"`
	Until  time.Time `json:"until,omitzero"`
}

type freezeState struct {
	Frozen bool            `json:"frozen"`
	Freeze *rollout.Freeze `json:"freeze,omitempty"`
}

type holdRequest struct {
	Reason string `json:"reason,omitempty"`
}

func (a *api) guardRoutes() {
	answer(a, http.StatusOK, "GET /freeze", "Read the fleet-wide freeze", func(ctx context.Context, _ *struct{}) (freezeState, error) {
		freeze, err := a.Fleet.Freeze(ctx)
		return freezeState{freeze != nil, freeze}, err
	})
	answer(a, http.StatusOK, "PUT /freeze", "Stop every rollout before its next batch", func(ctx context.Context, in *struct{ fields[freezeRequest] }) (freezeState, error) {
		freeze, err := a.Fleet.StartFreeze(ctx, in.body.Reason, in.body.Until)
		return freezeState{true, freeze}, err
	})
	act(a, "DELETE /freeze", "Lift the freeze", func(ctx context.Context, _ *struct{}) error { return a.Fleet.LiftFreeze(ctx) })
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
