// Package provisioning works out all that a machine needs from its cloud, its
// applications, its node set and its node, and says where each value comes from.
//
// A Set keeps those layers as they were written, and a machine's Info is derived
// from them on request. Nothing here does I/O or changes anything.
package provisioning

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rollcall/domain/constraints"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/machineclass"
)

// Set is what a node set's machines are provisioned from. It is stored as JSON, so its tags are a format.
type Set struct {
	Environment  string                           `json:"environment"`
	Name         string                           `json:"name"`
	Template     document.Needs                   `json:"template,omitzero"`
	Pool         *Pool                            `json:"pool,omitempty"`
	Clouds       map[string]*Cloud                `json:"clouds,omitempty"`
	Applications map[string]*document.Application `json:"applications,omitempty"`
	// Networks are by their names in lower case.
	Networks map[string]*document.Network `json:"networks,omitempty"`

	// kept and ordinal are those of the one VM that a copy of the set describes.
	kept    []machineclass.DataDisk
	ordinal int
}

// Cloud is the part of a Cloud document that provisioning reads.
type Cloud struct {
	Region string `json:"region,omitempty"`
	// VSphere stands for a Provider that is document.DefaultProvider.
	VSphere      bool                   `json:"vsphere,omitempty"`
	Zones        []document.Zone        `json:"zones,omitempty"`
	MachineTypes []document.MachineType `json:"machineTypes,omitempty"`
	StoragePools []document.StoragePool `json:"storagePools,omitempty"`
	Images       []document.Image       `json:"images,omitempty"`
	ImageSources []document.ImageSource `json:"imageSources,omitempty"`
	Defaults     document.CloudDefaults `json:"defaults,omitzero"`
	// Provider is any other that the cloud gives, and Storage is its default for zones that name none.
	Provider document.ProviderName `json:"provider,omitempty"`
	Storage  string                `json:"storage,omitempty"`
}

// CloudOf returns what provisioning reads of a cloud.
func CloudOf(spec *document.Cloud) *Cloud {
	provider := spec.Provider()
	cloud := &Cloud{
		Region: spec.Region, Storage: provider.DefaultStorage(document.Zone{}), Zones: spec.Zones, MachineTypes: spec.MachineTypes,
		StoragePools: spec.StoragePools, Images: spec.Images, ImageSources: spec.ImageSources, Defaults: spec.Defaults,
	}
	if name := provider.Traits().Name; name == document.DefaultProvider {
		cloud.VSphere = provider.Given()
	} else {
		cloud.Provider = name
	}
	return cloud
}

func (c *Cloud) givesProvider() bool { return c.VSphere || c.Provider != "" }

func (c *Cloud) traits() document.Traits { return c.Provider.Traits() }

// Pool is the part of a node set's pool that provisioning reads.
type Pool struct {
	Cloud string `json:"cloud"`
	// Zones are sorted.
	Zones         []string           `json:"zones"`
	Stable        bool               `json:"stable,omitempty"`
	Image         document.ImageName `json:"image,omitzero"`
	Tags          map[string]string  `json:"tags,omitempty"`
	SSHPublicKeys []string           `json:"sshPublicKeys,omitempty"`
	UserData      string             `json:"userData,omitempty"`
	// Choice says which machine type the pool has, and why.
	Choice Reason `json:"choice"`
	Pin    Pin    `json:"pin,omitzero"`
}

// Description is a machine's provisioning info, with the reasons for it.
type Description struct {
	Info    *Info
	Reasons []Reason
}

// Describe returns what a host needs. The catalogue must answer Queries(host).
// An error concerns this machine alone, and comes with all that could be worked out.
func (s *Set) Describe(host *inventory.Host, controller Controller, catalogue Catalogue) (Description, error) {
	m := s.machine(host, controller)
	m.describe()
	m.addImages(catalogue)
	var messages []string
	for _, problem := range m.problems {
		if problem.severity != notice {
			messages = append(messages, problem.message)
		}
	}
	description := Description{Info: &m.info, Reasons: m.reasons}
	if messages != nil {
		return description, fault.New(fault.Invalid, "%s: %s", host.Name, strings.Join(messages, "\n"))
	}
	return description, nil
}

// severity is how much a problem matters.
type severity int

const (
	// notice is worth a warning when the documents are applied.
	notice severity = iota
	// unready fails the machine's info, until the world around it catches up.
	unready
	// refused keeps the documents from being applied.
	refused
)

type problem struct {
	severity severity
	at       Origin
	message  string
}

// layer is the needs that a template or a node writes.
type layer struct {
	*document.Needs
	origin Origin
}

// machine is a host while it is being described.
type machine struct {
	set        *Set
	host       *inventory.Host
	controller Controller
	layers     []layer // lowest precedence first
	cloudName  string
	cloud      *Cloud // empty if there is none
	units      []unit

	constraints constraints.Set
	origins     map[constraints.Key]Origin
	zone        string
	base        constraints.Base
	spaces      []space
	disks       []disk

	info     Info
	reasons  []Reason
	problems []problem
}

func (s *Set) origin(path ...string) Origin {
	return Origin{Kind: document.KindNodeSet, Name: s.Name, Path: path}
}

func (s *Set) machine(host *inventory.Host, controller Controller) *machine {
	m := &machine{set: s, host: host, controller: controller, layers: []layer{{&s.Template, s.origin("template")}}}
	if host.Needs != nil {
		m.layers = append(m.layers, layer{host.Needs, s.origin("nodes", host.Name)})
	}
	m.cloudName, _ = last(m, func(needs *document.Needs) string { return needs.Cloud })
	if s.Pool != nil {
		m.cloudName = s.Pool.Cloud
	}
	m.cloud = cmp.Or(s.Clouds[m.cloudName], &Cloud{})
	m.units = m.findUnits()
	return m
}

// last returns what the highest layer that gives a field says, and that layer's origin.
func last[T comparable](m *machine, field func(*document.Needs) T) (found T, origin Origin) {
	for _, layer := range slices.Backward(m.layers) {
		if written := field(layer.Needs); written != found {
			return written, layer.origin
		}
	}
	return found, origin
}

func (m *machine) cloudOrigin(path ...string) Origin {
	return Origin{Kind: document.KindCloud, Name: m.cloudName, Path: path}
}

// model is the name under which Juju would know the machine's cloud.
func (m *machine) model() string { return cmp.Or(m.cloudName, m.set.Environment) }

func (m *machine) explain(field, value string, origin Origin) {
	m.reasons = append(m.reasons, Reason{Field: field, Value: value, Origin: origin})
}

func (m *machine) explainUnused(field, value string, origin Origin, why string) {
	m.reasons = append(m.reasons, Reason{Field: field, Value: value, Origin: origin, Unused: why})
}

func (m *machine) report(severity severity, at Origin, format string, args ...any) {
	m.problems = append(m.problems, problem{severity, at, fmt.Sprintf(format, args...)})
}

// describe fills in all but the images, which alone depend on the outside world.
func (m *machine) describe() {
	m.addConstraints()
	m.addBase()
	m.addPlacement()
	m.addJobs()
	m.addVolumes()
	m.addBindings()
	m.addTopology()
	m.addTags()
	m.addUserData()
	m.addProfiles()
	m.info.ControllerConfig = m.controller
}

func (m *machine) addBase() {
	base, origin := last(m, func(needs *document.Needs) constraints.Base { return needs.Base })
	switch pool := m.set.Pool; {
	case base.Name != "":
		origin = origin.field("base")
	case pool != nil && pool.Image.Version != "":
		base, origin = constraints.Base{Name: pool.Image.Name, Version: pool.Image.Version}, m.set.origin("pool", "image")
	case m.cloud.Defaults.Base.Name != "":
		base, origin = m.cloud.Defaults.Base, m.cloudOrigin("defaults", "base")
	default:
		return
	}
	m.base, m.info.Series = base, base.Series()
	m.info.Base = &Base{Name: base.Name, Channel: base.Version + "/" + cmp.Or(base.Risk, "stable")}
	m.explain("base", base.String(), origin)
}

func (m *machine) addPlacement() {
	placement, origin := last(m, func(needs *document.Needs) string { return needs.Placement })
	origin = origin.field("placement")
	if m.set.Pool != nil {
		placement, origin = "zone="+m.host.Zone, m.set.origin("pool", "zones")
	}
	if parent, origin := last(m, func(needs *document.Needs) string { return needs.Parent }); parent != "" {
		m.explain("parent", parent, origin.field("parent"))
	}
	m.info.Placement = placement
	if placement == "" {
		return
	}
	m.explain("placement", placement, origin)
	zone, isZone := strings.CutPrefix(placement, "zone=")
	if !isZone {
		return
	}
	m.zone = zone
	if m.set.Pool == nil {
		m.checkZone(zone, origin)
	}
	if allowed := m.constraints.List(constraints.Zones); len(allowed) > 0 && !slices.Contains(allowed, zone) {
		m.report(refused, origin, "zone %s is not among zones=%s, which %s asks for; change one of the two",
			zone, m.constraints[constraints.Zones], m.origins[constraints.Zones])
	}
}

func (m *machine) addJobs() {
	jobs, origin := []string{document.JobHostUnits}, Origin{}
	for _, layer := range m.layers {
		if len(layer.Jobs) > 0 {
			jobs, origin = layer.Jobs, layer.origin.field("jobs")
		}
	}
	m.info.Jobs = jobs
	m.explain("jobs", strings.Join(jobs, ", "), origin)
}

// Parent returns the machine on which a host is a container, or "".
func (s *Set) Parent(host *inventory.Host) string {
	if host.Needs == nil {
		return s.Template.Parent
	}
	return cmp.Or(host.Needs.Parent, s.Template.Parent)
}
