package provisioning

import (
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

// Info is all that a machine needs, under Juju's field names.
type Info struct {
	Constraints       value.Map           `json:"constraints"`
	Base              *Base               `json:"base,omitempty"`
	Series            string              `json:"series"`
	Placement         string              `json:"placement"`
	Jobs              []string            `json:"jobs"`
	RootDisk          *Volume             `json:"root-disk,omitempty"`
	Volumes           []Volume            `json:"volumes,omitempty"`
	VolumeAttachments []VolumeAttachment  `json:"volume-attachments,omitempty"`
	Tags              map[string]string   `json:"tags,omitempty"`
	SubnetsToZones    map[string][]string `json:"subnets-to-zones,omitempty"`
	SubnetZones       map[string][]string `json:"subnet-zones"`
	SpaceSubnets      map[string][]string `json:"space-subnets"`
	EndpointBindings  map[string]string   `json:"endpoint-bindings,omitempty"`
	ImageMetadata     []Image             `json:"image-metadata,omitempty"`
	ControllerConfig  Controller          `json:"controller-config"`
	CloudInitUserData value.Map           `json:"cloudinit-userdata,omitempty"`
	CharmLXDProfiles  []string            `json:"charm-lxd-profiles,omitempty"`
	// Warnings name the image sources that could not be read. Juju has no such field.
	Warnings []string `json:"warnings,omitempty"`
}

// Base is an operating system.
type Base struct {
	Name    string `json:"name"`
	Channel string `json:"channel"`
}

// Volume is a disk to create. Its size is in MiB.
type Volume struct {
	Tag        string            `json:"volume-tag"`
	Size       int               `json:"size"`
	Provider   string            `json:"provider"`
	Attributes map[string]string `json:"attributes,omitempty"`
	Tags       map[string]string `json:"tags,omitempty"`
	Attachment *VolumeAttachment `json:"attachment,omitempty"`
}

// VolumeAttachment joins a volume to a machine.
type VolumeAttachment struct {
	VolumeTag  string `json:"volume-tag"`
	MachineTag string `json:"machine-tag"`
	VolumeID   string `json:"volume-id,omitempty"`
	Provider   string `json:"provider"`
	ReadOnly   bool   `json:"read-only,omitempty"`
}

// Controller is what any machine may know of the installation.
type Controller struct {
	UUID string `json:"controller-uuid"`
}

// Origin is the field of a document in which a value is written. The zero value is Rollcall itself.
type Origin struct {
	Kind document.Kind `json:"kind,omitempty"`
	Name string        `json:"name,omitempty"`
	// Path starts below the spec.
	Path source.Path `json:"path,omitempty"`
}

func (o Origin) String() string {
	if o.Kind == "" {
		return "Rollcall"
	}
	return string(o.Kind) + " " + o.Name + " (" + o.Path.String() + ")"
}

func (o Origin) field(keys ...string) Origin {
	o.Path = slices.Concat(o.Path, keys)
	return o
}

// Reason says why a field of Info has a value, or would have had it.
type Reason struct {
	Field  string `json:"field"`
	Value  string `json:"value"`
	Origin Origin `json:"origin"`
	// Unused says why the value has no effect, if it has none.
	Unused string `json:"unused,omitempty"`
}
