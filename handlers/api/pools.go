package api

import (
	"context"
	"net/http"

	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/machineclass"
	"rollcall/domain/paging"
	"rollcall/domain/pool"
)

type scaleRequest struct {
	Replicas *int `json:"replicas" doc:"From the pool's min to its max, if it has one."`
}

type console struct {
	Text string `json:"text"`
}

func (a *api) poolRoutes() {
	answer(a, http.StatusOK, "GET /nodesets/{name}/pool", "Read a pool's VMs and their health", func(ctx context.Context, in *Named) (*fleet.PoolStatus, error) {
		return a.Fleet.Pool(ctx, in.nodeSet())
	})
	route(a, http.StatusCreated, "POST /nodesets/{name}/scale", "Save a pool's replicas, and add or remove VMs", func(ctx context.Context, in *struct {
		Named
		fields[scaleRequest]
	}) (*started, error) {
		if in.body.Replicas == nil {
			return nil, fault.New(fault.Invalid, `Say how many VMs the pool should have, as in {"replicas": 3}.`)
		}
		return startedOrNot(a.Fleet.Scale(ctx, in.nodeSet(), *in.body.Replicas))
	})
	answer(a, http.StatusOK, "GET /machines/{name}/provisioning/built", "List what a VM was built with, beside what is saved",
		func(ctx context.Context, in *Named) (paging.Page[machineclass.Fact], error) {
			return whole(a.Fleet.BuiltWith(ctx, in.Environment, in.Name))
		})
	route(a, http.StatusCreated, "POST /machines/{name}/replace", "Replace one VM of a pool", func(ctx context.Context, in *Named) (*started, error) {
		return startedOrNot(a.Fleet.ReplaceMachine(ctx, in.Environment, in.Name))
	})
	answer(a, http.StatusOK, "GET /machines/{name}/console", "Read the end of a VM's serial console", func(ctx context.Context, in *Named) (console, error) {
		text, err := a.Fleet.Console(ctx, in.Environment, in.Name)
		return console{text}, err
	})
	answer(a, http.StatusOK, "POST /clouds/{name}/test", "Sign in to a cloud, and look for all that its documents name", func(ctx context.Context, in *Named) (fleet.CloudTest, error) {
		return a.Fleet.TestCloud(ctx, in.Name)
	})
	answer(a, http.StatusOK, "GET /clouds/{name}/survey", "Read whether a cloud answers, and its unexplained VMs", func(ctx context.Context, in *Named) (fleet.Survey, error) {
		return a.Fleet.Survey(ctx, in.Name)
	})
	act(a, "DELETE /clouds/{name}/unexplained/{id}", "Destroy a VM that has Rollcall's marks and no record", func(ctx context.Context, in *struct {
		Named
		ID string `path:"id"`
	}) error {
		return a.Fleet.RemoveUnexplainedVM(ctx, in.Name, in.ID)
	})
}

func (a *api) diskRoutes() {
	answer(a, http.StatusOK, "GET /nodesets/{name}/disks", "List a pool's data disks", func(ctx context.Context, in *struct {
		Named
		Paged
	}) (paging.Page[pool.DiskSet], error) {
		return a.Fleet.Disks(ctx, in.nodeSet(), in.page())
	})
	act(a, "DELETE /nodesets/{name}/disks/{id}", "Delete spare data disks, with all that is on them", func(ctx context.Context, in *struct {
		Named
		ID string `path:"id"`
	}) error {
		return a.Fleet.DeleteDisks(ctx, in.nodeSet(), in.ID)
	})
}
