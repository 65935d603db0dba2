package api

import (
	"context"
	"net/http"

	"rollcall/domain/dialect"
	"rollcall/domain/fault"
	"rollcall/domain/source"
	"rollcall/domain/stream"
)

// ClassOptions is the parameters of a download of machine classes.
type ClassOptions struct {
	Named
	Format string `query:"format" doc:"yaml, json, gardener, mcm or checksums. By default yaml."`
	Reveal bool   `query:"reveal" doc:"Gives the vCenter account. It is for admins, and is audited."`
}

func (a *api) classRoutes() {
	route(a, http.StatusOK, "GET /nodesets/{name}/classes", "Download a pool's machine classes", func(ctx context.Context, in *ClassOptions) (*file, error) {
		return a.classes(ctx, in, nil, false)
	})
	route(a, http.StatusOK, "POST /nodesets/{name}/classes", "Download a pool's classes for the live MachineDeployments in the body", func(ctx context.Context, in *struct {
		ClassOptions
		Assign bool `query:"assign" doc:"With format=mcm, writes fresh checksums on existing deployments."`
		text
	}) (*file, error) {
		return a.classes(ctx, &in.ClassOptions, &in.file, in.Assign)
	})
}

func (a *api) classes(ctx context.Context, in *ClassOptions, live *source.File, assign bool) (*file, error) {
	format, err := dialect.ClassFormatNamed(in.Format)
	if err != nil {
		return nil, err
	}
	classes, err := a.Fleet.Classes(ctx, in.nodeSet(), in.Reveal)
	if err != nil {
		return nil, err
	}
	var report fault.Report
	if classes.Assign = assign; live != nil {
		classes.ReadLive(*live, &report)
	}
	content, err := format.Write(classes, &report)
	return newFile(format.MediaType, format.FileName, stream.Of(content)), err
}
