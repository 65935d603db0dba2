package api

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/domain/provisioning"
	"rollcall/domain/stream"
)

type (
	// InOwnEnvironment is ?environment= where a machine's token may stand in for it.
	InOwnEnvironment struct {
		Environment string `query:"environment" doc:"By default that of a machine's token, or else default."`
	}
	// OwnMachine is a machine that its own token may ask about.
	OwnMachine struct {
		InOwnEnvironment
		Name string `path:"name"`
	}
	// Shared is a document that belongs to no environment.
	Shared struct {
		Name string `path:"name"`
	}

	entities struct {
		Entities []entity `json:"entities"`
	}
	entity struct {
		Tag string `json:"tag" doc:"machine-NAME"`
	}
	entityResults struct {
		Results []entityResult `json:"results" nullable:"false"`
	}
	entityResult struct {
		Result *provisioning.Info `json:"result"`
		Error  *entityError       `json:"error,omitempty"`
	}
	entityError struct {
		Message string `json:"message"`
		Code    string `json:"code" doc:"not found, unauthorized access, or empty."`
	}
	machineToken struct {
		Token string `json:"token"`
	}
)

func (in InOwnEnvironment) check() error {
	return InEnvironment{cmp.Or(in.Environment, document.DefaultEnvironment)}.check()
}

func (a *api) provisioningRoutes() {
	answer(a, http.StatusOK, "GET /machines/{name}/provisioning", "Read a machine's provisioning info", func(ctx context.Context, in *OwnMachine) (*provisioning.Info, error) {
		described, err := a.provision(ctx, in.Environment, in.Name)
		return described.Info, err
	})
	answer(a, http.StatusOK, "GET /machines/{name}/provisioning/origins", "Explain a machine's provisioning info", func(ctx context.Context, in *Named) (paging.Page[provisioning.Reason], error) {
		described, err := a.provision(ctx, in.Environment, in.Name)
		return whole(described.Reasons, err)
	})
	answer(a, http.StatusOK, "POST /provisioning-info", "Read the provisioning info of many machines", func(ctx context.Context, in *struct {
		InOwnEnvironment
		fields[entities]
	}) (entityResults, error) {
		return a.provisionAll(ctx, in.Environment, in.body.Entities)
	})
	answer(a, http.StatusCreated, "POST /machines/{name}/token", "Create a machine's token, in place of any earlier one", func(ctx context.Context, in *Named) (machineToken, error) {
		token, err := a.Fleet.CreateMachineToken(ctx, in.Environment, in.Name)
		return machineToken{token}, err
	})
	act(a, "DELETE /machines/{name}/token", "Revoke a machine's token", func(ctx context.Context, in *Named) error {
		return a.Fleet.RevokeMachineToken(ctx, in.Environment, in.Name)
	})
}

func (a *api) seedRoutes() {
	route(a, http.StatusOK, "GET /machines/{name}/seed/{file}", "Download a file of a machine's NoCloud seed", func(ctx context.Context, in *struct {
		OwnMachine
		File string `path:"file" doc:"meta-data, user-data, network-config or vendor-data."`
	}) (*file, error) {
		seed, err := a.Fleet.Seed(ctx, in.Environment, in.Name)
		if _, found := seed[in.File]; !found && err == nil {
			err = fault.New(fault.NotFound, "A seed has no file %.80q; %s", in.File, fault.Suggest(in.File, slices.Sorted(maps.Keys(seed))))
		}
		return newFile("text/plain; charset=utf-8", in.File, stream.Of(seed[in.File])), err
	})
	answer(a, http.StatusOK, "GET /machines/{name}/lxd-profiles", "List a machine's LXD profiles", func(ctx context.Context, in *OwnMachine) (paging.Page[provisioning.Profile], error) {
		return whole(a.Fleet.LXDProfiles(ctx, in.Environment, in.Name))
	})
	route(a, http.StatusOK, "GET /machines/{name}/lxd-profiles/{profile}", "Download an LXD profile", func(ctx context.Context, in *struct {
		OwnMachine
		Profile string `path:"profile"`
	}) (*file, error) {
		profiles, err := a.Fleet.LXDProfiles(ctx, in.Environment, in.Name)
		for _, profile := range profiles {
			if profile.Name == in.Profile {
				return newFile("application/yaml", profile.Name+".yaml", stream.Of([]byte(profile.YAML))), nil
			}
		}
		return nil, cmp.Or(err, fault.New(fault.NotFound, "The machine has no LXD profile %.260q; see its lxd-profiles.", in.Profile))
	})
}

func (a *api) catalogueRoutes() {
	answer(a, http.StatusOK, "GET /clouds/{name}/images", "List a cloud's images, and how its sources answered", func(ctx context.Context, in *struct {
		Shared
		Paged
	}) (fleet.ImageCatalogue, error) {
		return a.Fleet.CloudImages(ctx, in.Name, in.page())
	})
	answer(a, http.StatusOK, "POST /clouds/{name}/images/refresh", "Read a cloud's image sources again", func(ctx context.Context, in *Shared) (fleet.ImageCatalogue, error) {
		return a.Fleet.RefreshCloudImages(ctx, in.Name)
	})
	answer(a, http.StatusOK, "GET /applications/{name}/units", "List an application's units", func(ctx context.Context, in *struct {
		Shared
		Paged
	}) (paging.Page[fleet.Unit], error) {
		return a.Fleet.Units(ctx, in.Name, in.page())
	})
}

func (a *api) provision(ctx context.Context, environment, name string) (provisioning.Description, error) {
	results, err := a.Fleet.Provision(ctx, environment, []string{name})
	if err != nil {
		return provisioning.Description{}, err
	}
	return results[0].Description, results[0].Err
}

// provisionAll answers as Juju does, to which a tag that is not a machine's is a forbidden one.
func (a *api) provisionAll(ctx context.Context, environment string, asked []entity) (entityResults, error) {
	names := make([]string, len(asked))
	for i, entity := range asked {
		if name, isMachine := strings.CutPrefix(entity.Tag, "machine-"); isMachine && !strings.ContainsRune(name, 0) {
			names[i] = name
		}
	}
	described, err := a.Fleet.Provision(ctx, environment, names)
	codes := map[fault.Code]string{fault.NotFound: "not found", fault.Forbidden: "unauthorized access"}
	results := make([]entityResult, len(described))
	for i, machine := range described {
		if names[i] == "" {
			machine.Err = fleet.ErrNoAccess
		}
		if machine.Err != nil {
			results[i].Error = &entityError{Message: machine.Err.Error(), Code: codes[fault.CodeOf(machine.Err)]}
		} else {
			results[i].Result = machine.Info
		}
	}
	return entityResults{results}, err
}
