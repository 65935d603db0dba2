package document

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"rollcall/domain/constraints"
	"rollcall/domain/fault"
	"rollcall/domain/source"
)

// DefaultSpace is the network of endpoints that are bound to no other. It
// exists without a document, though then it has no subnets.
const DefaultSpace = "alpha"

// Application is what a workload needs of its machine.
type Application struct {
	// Subordinate marks one that accompanies others, and has no say in the machine's size or networks.
	Subordinate bool            `json:"subordinate,omitempty"`
	Constraints constraints.Set `json:"constraints,omitempty"`
	// Endpoints need only be listed for those without a binding to get the default space.
	Endpoints []string `json:"endpoints,omitempty"`
	// Bindings gives the network of each endpoint, and under "" that of the rest.
	Bindings source.Ordered[string] `json:"bindings,omitempty"`
	// Storage is what each unit gets.
	Storage    source.Ordered[constraints.Directive] `json:"storage,omitempty"`
	Revision   int                                   `json:"revision,omitempty"`
	LXDProfile LXDProfile                            `json:"lxdProfile,omitzero"`
}

// LXDProfile is what a workload needs of a container.
type LXDProfile struct {
	Description string                                 `json:"description,omitempty"`
	Config      source.Ordered[string]                 `json:"config,omitempty"`
	Devices     source.Ordered[source.Ordered[string]] `json:"devices,omitempty"`
	// Force allows the settings and devices that can stop a container from starting or moving.
	Force bool `json:"force,omitempty"`
}

// Bound returns the network of every endpoint that has one, with the default applied.
func (a *Application) Bound() source.Ordered[string] {
	if a.Subordinate {
		return nil
	}
	bound := slices.Clone(a.Bindings)
	if len(a.Endpoints) == 0 {
		return bound
	}
	space, given := a.Bindings.Get("")
	if !given {
		space = DefaultSpace
	}
	for _, endpoint := range append([]string{""}, a.Endpoints...) {
		if _, given := a.Bindings.Get(endpoint); !given {
			bound = append(bound, source.Entry[string]{Name: endpoint, Value: space})
		}
	}
	return bound
}

// References returns the networks that the application names.
func (a *Application) References(Key) References {
	references := References{}
	references.addSpacesOf(a.Constraints)
	for _, binding := range a.Bound() {
		references.addSpace(binding.Value, true)
	}
	return references
}

var storageName = regexp.MustCompile(`^[A-Za-z][-A-Za-z0-9_]{0,62}$`)

func checkStorageName(name string) error {
	if !storageName.MatchString(name) {
		return errors.New("use letters, digits, hyphens and underscores, starting with a letter")
	}
	return nil
}

func (a *Application) validate(at source.Place, report *fault.Report) {
	checkConstraints(a.Constraints, at, report)
	if a.Subordinate && len(a.Constraints) > 0 {
		report.Warnf(at.Field("constraints"), "a subordinate runs where its principal does, so these are ignored; move them to the principal")
	}
	checkNames(a.Endpoints, checkSimpleName, at.Field("endpoints"), report)
	for _, binding := range a.Bindings {
		at := at.Field("bindings", binding.Name)
		checkName(binding.Value, checkSimpleName, at, report)
		if binding.Name == "" {
			continue
		}
		checkName(binding.Name, checkSimpleName, at, report)
		if len(a.Endpoints) > 0 && !slices.Contains(a.Endpoints, binding.Name) {
			report.Errorf(at, "there is no endpoint %s; %s", binding.Name, fault.Suggest(binding.Name, a.Endpoints))
		}
	}
	for _, store := range a.Storage {
		checkName(store.Name, checkStorageName, at.Field("storage", store.Name), report)
	}
	if a.Revision < 0 {
		report.Errorf(at.Field("revision"), "a revision is 0 or more")
	}
	a.LXDProfile.validate(at.Field("lxdProfile"), report)
}

func (p *LXDProfile) validate(at source.Place, report *fault.Report) {
	if p.Force {
		return
	}
	for _, setting := range p.Config {
		if slices.ContainsFunc([]string{"boot", "limits", "migration"}, func(prefix string) bool { return strings.HasPrefix(setting.Name, prefix) }) {
			report.Errorf(at.Field("config", setting.Name), "boot, limits and migration are the host's to decide; remove this setting, or set force: true")
		}
	}
	allowed := []string{"unix-char", "unix-block", "gpu", "usb"}
	for _, device := range p.Devices {
		if kind, _ := device.Value.Get("type"); !slices.Contains(allowed, kind) {
			report.Errorf(at.Field("devices", device.Name, "type"), "%.80q is not allowed; use one of %s, or set force: true", kind, strings.Join(allowed, ", "))
		}
	}
}
