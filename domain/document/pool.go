package document

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"rollcall/domain/fault"
	"rollcall/domain/source"
)

// mostReplicas bounds the placeholders that a preview builds.
const mostReplicas = 10_000

// Pool is VMs that Rollcall creates and replaces.
type Pool struct {
	Cloud       string    `json:"cloud"`
	Zones       []string  `json:"zones"`
	MachineType string    `json:"machineType,omitempty"`
	Image       ImageName `json:"image,omitzero"`
	Disk        Quantity  `json:"disk,omitempty"`
	// PortGroups are network cards that get their addresses by DHCP.
	PortGroups []string   `json:"portGroups,omitempty"`
	DataDisks  DiskPolicy `json:"dataDisks,omitempty"`
	// Template is set by compiling, for an image that is not among the cloud's own.
	Template string `json:"-"`

	Min      int  `json:"min"`
	Max      *int `json:"max,omitempty"`
	Replicas *int `json:"replicas,omitempty"`

	Identity        Identity `json:"identity,omitempty"`
	Repair          Repair   `json:"repair,omitempty"`
	CreationTimeout Duration `json:"creationTimeout,omitzero"`
	HealthTimeout   Duration `json:"healthTimeout,omitzero"`
	DrainTimeout    Duration `json:"drainTimeout,omitzero"`
	IgnoreChanges   []string `json:"ignoreChanges,omitempty"`
	// Generation is any text. Changing it replaces every machine.
	Generation string `json:"generation,omitempty"`

	// Tags are written on each VM.
	Tags map[string]string `json:"tags,omitempty"`
	// Labels add to the template's.
	Labels        map[string]string `json:"labels,omitempty"`
	Taints        []Taint           `json:"taints,omitempty"`
	SSHPublicKeys []string          `json:"sshPublicKeys,omitempty"`
	UserData      string            `json:"userData,omitempty"`
}

// Identity says what a replacement keeps of the machine that it replaces.
type Identity string

// The identities.
const (
	// IdentityChanging builds a replacement beside the old machine, under a new name.
	IdentityChanging Identity = "changing"
	// IdentityStable deletes a machine, then rebuilds it with its name and addresses.
	IdentityStable Identity = "stable"
)

// Repair says what becomes of a dead VM.
type Repair string

// The ways to repair.
const (
	RepairAuto   Repair = "auto"
	RepairManual Repair = "manual"
)

// Taint keeps Kubernetes workloads off a machine.
type Taint struct {
	Key    string `json:"key"`
	Value  string `json:"value,omitempty"`
	Effect string `json:"effect"`
}

// ignorableFields are what ignoreChanges may list.
var ignorableFields = []string{
	"machineType", "cpus", "memory", "extraConfig", "disk", "dataDisks", "image", "placement", "networks", "sshPublicKeys", "userData",
}

// Size returns how many machines the pool should have.
func (p *Pool) Size() int { return *cmp.Or(p.Replicas, &p.Min) }

// Most returns the size up to which the pool may be scaled.
func (p *Pool) Most() int { return *cmp.Or(p.Max, new(max(p.Min, p.Size()))) }

// Budget returns a policy's limits on replacing the pool's machines, with defaults.
// A stable machine cannot exist beside its replacement, so it has no surge.
func (p *Pool) Budget(policy *Policy) (maxSurge Surge, maxUnavailable Amount) {
	if p.Identity != IdentityStable {
		maxSurge = *cmp.Or(policy.MaxSurge, &Surge{Amount{Number: 1}})
	}
	if maxSurge.Number == 0 {
		maxUnavailable.Number = 1
	}
	return maxSurge, *cmp.Or(policy.MaxUnavailable, &maxUnavailable)
}

// validatePool also checks the parts of the template and the policy that depend on there being a pool.
func (s *NodeSet) validatePool(at source.Place, report *fault.Report) {
	policy := at.Field("rollout")
	if s.Pool == nil {
		if s.Rollout.MaxSurge != nil {
			report.Errorf(policy.Field("maxSurge"), "only a pool can surge; pace listed nodes with batchSize")
		}
		if s.Rollout.MaxUnavailable != nil {
			report.Errorf(policy.Field("maxUnavailable"), "this limits the replacement of a pool's VMs; pace listed nodes with batchSize")
		}
		return
	}
	if len(s.Nodes) > 0 {
		report.Errorf(at.Field("pool"), "a node set has either nodes or a pool; move one of the two to a node set of its own")
	}
	for i, attachment := range s.Template.Networks {
		if attachment.Address.IsValid() {
			report.Errorf(at.Field("template", "networks").Index(i).Field("address"),
				"the machines of a pool cannot share one address; remove it, and each leases its own")
		}
	}
	s.Pool.validate(at.Field("pool"), report)
	switch surge, unavailable := s.Pool.Budget(&s.Rollout); {
	case surge.Number > 0 || unavailable.Number > 0:
	case s.Pool.Identity == IdentityStable:
		report.Errorf(policy.Field("maxUnavailable"),
			"with identity stable a machine is deleted before it is rebuilt, whatever maxSurge says; set maxUnavailable to 1 or more")
	default:
		report.Errorf(policy.Field("maxUnavailable"), "with maxSurge and maxUnavailable both 0, no machine could ever be replaced; raise one of the two")
	}
}

func (p *Pool) validate(at source.Place, report *fault.Report) {
	checkName(p.Cloud, checkSimpleName, at.Field("cloud"), report)
	if len(p.Zones) == 0 {
		report.Errorf(at.Field("zones"), "a pool needs at least one zone; list those of its cloud that it spreads over")
	}
	checkNames(p.Zones, checkSimpleName, at.Field("zones"), report)
	roomiest := roomiestProvider() // the pool's cloud is another document
	p.Disk.check("1Gi", roomiest.MostDisk, roomiest.Title, at.Field("disk"), report)
	p.validateSize(at, report)
	checkChoice(cmp.Or(p.Identity, IdentityChanging), []Identity{IdentityChanging, IdentityStable}, at.Field("identity"), report)
	checkChoice(cmp.Or(p.Repair, RepairAuto), []Repair{RepairAuto, RepairManual}, at.Field("repair"), report)
	checkChoice(cmp.Or(p.DataDisks, DisksKeep), []DiskPolicy{DisksKeep, DisksDelete}, at.Field("dataDisks"), report)
	for i, field := range p.IgnoreChanges {
		checkChoice(field, ignorableFields, at.Field("ignoreChanges").Index(i), report)
	}
	for i, name := range p.PortGroups {
		if name == "" {
			report.Errorf(at.Field("portGroups").Index(i), "the name of a port group is required")
		}
	}
	checkLabels(p.Labels, at.Field("labels"), report)
	checkLabels(p.Tags, at.Field("tags"), report)
	for _, name := range slices.Sorted(maps.Keys(p.Tags)) {
		if strings.HasPrefix(name, TagPrefix) {
			report.Errorf(at.Field("tags", name), "tags that start with %q are Rollcall's own; choose another name", TagPrefix)
		}
	}
	for i, taint := range p.Taints {
		at := at.Field("taints").Index(i)
		if taint.Key == "" {
			report.Errorf(at.Field("key"), "a taint needs a key")
		}
		checkChoice(taint.Effect, []string{"NoSchedule", "PreferNoSchedule", "NoExecute"}, at.Field("effect"), report)
	}
	for i, key := range p.SSHPublicKeys {
		if strings.TrimSpace(key) == "" || strings.Contains(key, "PRIVATE KEY") {
			report.Errorf(at.Field("sshPublicKeys").Index(i), "expected a public key, as in a .pub file: ssh-ed25519 AAAA and so on")
		}
	}
}

func (p *Pool) validateSize(at source.Place, report *fault.Report) {
	switch size, most := p.Size(), p.Most(); {
	case p.Min < 0 || p.Min > mostReplicas:
		report.Errorf(at.Field("min"), "%d is not a size for a pool; use 0 to %d", p.Min, mostReplicas)
	case most < p.Min:
		report.Errorf(at.Field("max"), "max is %d, below the min of %d; raise max or lower min", most, p.Min)
	case size < p.Min || size > most:
		report.Errorf(at.Field("replicas"), "%d is outside the pool's min and max, %d to %d; change those too", size, p.Min, most)
	case size > mostReplicas:
		report.Errorf(at.Field("replicas"), "a pool has at most %d machines; spread them over several", mostReplicas)
	case most > mostReplicas*100:
		report.Errorf(at.Field("max"), "a pool has at most %d machines; lower max", mostReplicas)
	}
}
