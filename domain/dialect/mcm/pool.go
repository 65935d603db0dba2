// Package mcm writes pools as the objects of machine-controller-manager, and
// holds the checksum protocol by which it replaces their machines safely.
package mcm

import (
	"encoding/json"
	"maps"
	"net/url"
	"strconv"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/machineclass"
)

// Pool is a compiled pool, with the documents that it came from.
type Pool struct {
	*machineclass.Pool
	Document *document.Document
	VSphere  document.VSphere
	// Credentials is the cloud's Secret, or an empty one.
	Credentials *document.Secret
}

// NewPool finds the cloud and credentials of a compiled pool among the documents.
func NewPool(nodeSet *document.Document, compiled *machineclass.Pool, documents document.Set) Pool {
	pool := Pool{Pool: compiled, Document: nodeSet, Credentials: &document.Secret{}}
	if cloud := documents[document.KindCloud.Key("", compiled.Cloud)]; cloud != nil {
		pool.VSphere = cloud.Spec.(*document.Cloud).VSphere
	}
	if secret := documents[document.KindSecret.Key("", pool.VSphere.Credentials)]; secret != nil {
		pool.Credentials = secret.Spec.(*document.Secret)
	}
	return pool
}

// Name returns the name of the pool's node set.
func (p Pool) Name() string { return p.Document.Metadata.Name }

// Spec returns the pool as it was written.
func (p Pool) Spec() *document.Pool { return p.Document.Spec.(*document.NodeSet).Pool }

// Remember returns the annotations in which a reader keeps what only its writer needs.
func Remember(annotation string, content any) map[string]string {
	encoded, _ := json.Marshal(content) // plain structs cannot fail
	return map[string]string{annotation: string(encoded)}
}

// Recall reads what Remember kept, and reports whether the pool has that annotation.
func (p Pool) Recall(annotation string, content any, report *fault.Report) bool {
	text, found := p.Document.Metadata.Annotations[annotation]
	if found && json.Unmarshal([]byte(text), content) != nil {
		report.Errorf(p.Document.At("metadata", "annotations", annotation), "this is not the JSON that the import wrote; import the pool again, or remove the annotation")
	}
	return found
}

// Deployment is a pool's machines in one zone, as machine-controller-manager sees them.
type Deployment struct {
	Name, Namespace, ClassName string
	// Group is the node-group label, and Checksum the fingerprint of the class.
	Group, Zone, Checksum string
	// NamedByContent marks a class whose name changes with it, so that its
	// deployment needs a checksum only if it has one already.
	NamedByContent bool
	Selector       map[string]string

	Minimum, Maximum, Replicas int
	// Fixed keeps a live count from overruling Replicas.
	Fixed                    bool
	MaxSurge, MaxUnavailable document.Amount
	MinReadySeconds          int

	Provider ProviderSpec
	// Secret is nil where something else keeps the class's Secret.
	Secret        *Secret
	Credentials   *Reference
	Capacity      *Capacity
	Labels        map[string]string
	Annotations   map[string]string
	Taints        []document.Taint
	Configuration Configuration
}

// ProviderSpec is a class as the vSphere provider reads it.
type ProviderSpec struct {
	Region string `json:"region"`
	Folder string `json:"folder,omitempty"`
	document.Placement
	Network    string `json:"network"`
	TemplateVM string `json:"templateVM"`
	GuestID    string `json:"guestId,omitempty"`
	NumCPUs    int    `json:"numCpus"`
	Memory     int    `json:"memory"`
	SystemDisk struct {
		Size int `json:"size"`
	} `json:"systemDisk"`
	MemoryReservationLockedToMax *bool             `json:"memoryReservationLockedToMax,omitempty"`
	ExtraConfig                  map[string]string `json:"extraConfig,omitempty"`
	SSHKeys                      []string          `json:"sshKeys"`
	Tags                         map[string]string `json:"tags"`
	Extras
}

// Extras are the settings that Deckhouse's provider has and Gardener's lacks.
type Extras struct {
	AdditionalNetworks []string       `json:"additionalNetworks,omitempty"`
	DisableTimesync    *bool          `json:"disableTimesync,omitempty"`
	RuntimeOptions     runtimeOptions `json:"runtimeOptions,omitzero"`
}

type runtimeOptions struct {
	Nested     *bool      `json:"nestedHardwareVirtualization,omitempty"`
	Allocation allocation `json:"resourceAllocationInfo,omitzero"`
}

type allocation struct {
	CPUShares         int `json:"cpuShares,omitempty"`
	CPULimit          int `json:"cpuLimit,omitempty"`
	CPUReservation    int `json:"cpuReservation,omitempty"`
	MemoryShares      int `json:"memoryShares,omitempty"`
	MemoryLimit       int `json:"memoryLimit,omitempty"`
	MemoryReservation int `json:"memoryReservation,omitempty"`
}

// Secret is what a class keeps out of sight.
type Secret struct {
	UserData    string `json:"cloudConfig"`
	Username    string `json:"vsphereUsername"`
	Password    string `json:"vspherePassword"`
	Host        string `json:"vsphereHost"`
	InsecureSSL string `json:"vsphereInsecureSSL"`
}

// Reference names a Kubernetes object.
type Reference struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace,omitempty"`
}

// Capacity tells an autoscaler what a machine would offer.
type Capacity struct {
	Capacity     map[string]string `json:"capacity"`
	InstanceType string            `json:"instanceType"`
	Region       string            `json:"region"`
	Zone         string            `json:"zone"`
}

// Configuration is how machine-controller-manager treats a machine.
type Configuration struct {
	DrainTimeout    string `json:"drainTimeout,omitempty"`
	HealthTimeout   string `json:"healthTimeout,omitempty"`
	CreationTimeout string `json:"creationTimeout,omitempty"`
	MaxEvictRetries *int   `json:"maxEvictRetries,omitempty"`
	NodeConditions  string `json:"nodeConditions,omitempty"`
}

// Zones returns a deployment for each zone of the pool, in the written order and
// named by zone. The dialects start from these.
func (p Pool) Zones() []Deployment {
	deployments := make([]Deployment, len(p.Deployments))
	namespace := strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(p.Cloud))
	for i, zone := range p.Deployments {
		name := strings.ReplaceAll(strings.ToLower(p.Name()+"-"+zone.Zone), "_", "-")
		deployments[i] = Deployment{
			Name: name, Namespace: namespace, ClassName: name,
			Group: p.Name(), Zone: zone.Zone, Checksum: zone.Fingerprint,
			Selector:        map[string]string{"name": name},
			Replicas:        zone.Replicas,
			Fixed:           p.Spec().Replicas != nil,
			MinReadySeconds: 500,
			Provider:        p.provider(&zone.Class),
			Secret:          p.secret(&zone.Class),
			Labels:          p.Labels,
			Taints:          p.Taints,
			Configuration:   p.configuration(),
		}
		deployment := &deployments[i]
		p.Share(deployment, p.Rank(zone.Zone))
		// The controller has no pool-wide budget, and would read two zeros as leave to delete first.
		if deployment.MaxSurge.Number == 0 && deployment.MaxUnavailable.Number == 0 && p.MaxSurge.Number > 0 {
			deployment.MaxSurge = document.Amount{Number: 1}
		}
	}
	return deployments
}

// Share gives a deployment the sizes and budgets of the zone with an index.
func (p Pool) Share(deployment *Deployment, index int) {
	zones := len(p.Deployments)
	deployment.Minimum = machineclass.Share(p.Min, index, zones)
	deployment.Maximum = machineclass.Share(p.Max, index, zones)
	deployment.Replicas = machineclass.Share(p.Replicas, index, zones)
	deployment.MaxSurge = machineclass.ShareAmount(p.MaxSurge.Amount, p.Max, index, zones)
	deployment.MaxUnavailable = machineclass.ShareAmount(p.MaxUnavailable, p.Min, index, zones)
}

func (p Pool) provider(class *machineclass.Class) ProviderSpec {
	spec := ProviderSpec{
		Region:                       class.Region,
		Folder:                       class.Folder,
		Placement:                    class.Placement,
		TemplateVM:                   class.Template,
		GuestID:                      class.GuestID,
		NumCPUs:                      class.CPUs,
		Memory:                       class.MemoryMiB,
		MemoryReservationLockedToMax: class.MemoryReservationLockedToMax,
		ExtraConfig:                  class.ExtraConfig,
		SSHKeys:                      append([]string{}, class.SSHPublicKeys...),
		Tags:                         Overlay(p.Tags, map[string]string{"mcm.gardener.cloud/cluster": p.Cloud, "mcm.gardener.cloud/role": "node"}),
	}
	spec.SystemDisk.Size = class.DiskGiB
	for i, card := range class.Cards {
		if i == 0 {
			spec.Network = card.PortGroup
		} else {
			spec.AdditionalNetworks = append(spec.AdditionalNetworks, card.PortGroup)
		}
	}
	if class.SyncTimeWithHost != nil {
		spec.DisableTimesync = new(!*class.SyncTimeWithHost)
	}
	cpu, memory := class.CPUAllocation, class.MemoryAllocation
	spec.RuntimeOptions = runtimeOptions{class.NestedVirtualization, allocation{cpu.Shares, cpu.Limit, cpu.Reservation, memory.Shares, memory.Limit, memory.Reservation}}
	return spec
}

func (p Pool) secret(class *machineclass.Class) *Secret {
	secret := &Secret{UserData: class.UserData, InsecureSSL: strconv.FormatBool(p.VSphere.Insecure)}
	secret.Username, _ = p.Credentials.Values.Get(document.UsernameValue)
	secret.Password, _ = p.Credentials.Values.Get(document.PasswordValue)
	if address, err := url.Parse(p.VSphere.URL); err == nil {
		secret.Host = address.Host
	}
	return secret
}

// configuration has only the timeouts that were written, so that the controller's own defaults apply.
func (p Pool) configuration() Configuration {
	text := func(timeout document.Duration) string {
		if timeout.Duration == 0 {
			return ""
		}
		return timeout.Duration.String()
	}
	spec := p.Spec()
	return Configuration{DrainTimeout: text(spec.DrainTimeout), HealthTimeout: text(spec.HealthTimeout), CreationTimeout: text(spec.CreationTimeout)}
}

// Overlay returns the labels of both maps, those of top winning.
func Overlay(base, top map[string]string) map[string]string {
	merged := make(map[string]string, len(base)+len(top))
	maps.Copy(merged, base)
	maps.Copy(merged, top)
	return merged
}
