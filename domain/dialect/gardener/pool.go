package gardener

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"rollcall/domain/dialect/mcm"
	"rollcall/domain/document"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

// annotation holds a pool's remembered, as JSON.
const annotation = "rollcall/gardener"

// remembered is what only the writer needs of a pool. It is stored, so its tags are a format.
type remembered struct {
	Pool     string `json:"pool"`
	Position int    `json:"position"`
	// Kubernetes, VolumeType and HashInputs enter Gardener's pool hash.
	Kubernetes string   `json:"kubernetes"`
	VolumeType string   `json:"volumeType,omitempty"`
	HashInputs []string `json:"hashInputs,omitempty"`

	SecretRef  mcm.Reference `json:"secretRef"`
	OwnAccount bool          `json:"ownAccount,omitempty"`
	Hibernated bool          `json:"hibernated,omitempty"`
	// NoBudget marks a pool whose maxUnavailable of 1 stands for a written 0.
	NoBudget bool `json:"noBudget,omitempty"`

	Region          string            `json:"region,omitempty"`
	Capacity        map[string]string `json:"capacity,omitzero"`
	Annotations     map[string]string `json:"annotations,omitempty"`
	MaxEvictRetries *int              `json:"maxEvictRetries,omitempty"`
	NodeConditions  string            `json:"nodeConditions,omitempty"`
}

func (c *converter) nodeSets() []*document.Document {
	pools, at := c.worker.Spec.Pools, c.workerAt.Field("spec", "pools")
	if c.name != "" && len(pools) > 1 {
		c.report.Errorf(at, "one name cannot serve %d pools; leave the name out", len(pools))
	}
	var keys []string
	if key := c.decodeText(c.worker.Spec.SSHPublicKey, c.workerAt.Field("spec", "sshPublicKey")); key != "" {
		keys = []string{key}
	}
	docs := make([]*document.Document, len(pools))
	for i := range pools {
		docs[i] = c.nodeSet(&pools[i], i, keys, at.Index(i))
	}
	return docs
}

func (c *converter) nodeSet(p *pool, position int, keys []string, at source.Place) *document.Document {
	spec := &document.NodeSet{Pool: &document.Pool{
		Cloud:           c.worker.Metadata.Namespace,
		Zones:           p.Zones,
		MachineType:     p.MachineType,
		Image:           p.MachineImage,
		Min:             p.Minimum,
		Max:             &p.Maximum,
		CreationTimeout: p.Controller.CreationTimeout,
		HealthTimeout:   p.Controller.HealthTimeout,
		DrainTimeout:    p.Controller.DrainTimeout,
		Labels:          p.Labels,
		Taints:          p.Taints,
		SSHPublicKeys:   keys,
		UserData:        c.decodeText(p.UserData, at.Field("userData")),
	}}
	if len(p.Zones) == 0 {
		c.report.Errorf(at.Field("zones"), "pool %s has no zones; list at least one", p.Name)
	}
	kept := c.remember(p, position, at)
	if p.Volume != nil {
		if spec.Pool.Disk, kept.VolumeType = p.Volume.Size, p.Volume.Type; p.Volume.Size == "" {
			c.report.Errorf(at.Field("volume", "size"), "the volume of pool %s needs a size, such as 20Gi", p.Name)
		}
	}
	kept.NoBudget = c.readBudget(p, &spec.Rollout, at)
	metadata := document.NewMetadata(cmp.Or(c.name, p.Name), c.environment)
	metadata.Annotations = mcm.Remember(annotation, kept)
	if metadata.Name == "all" || metadata.Name == "ungrouped" {
		metadata.Name += "-pool"
		c.report.Warnf(at.Field("name"), "%s is one of Ansible's own groups, so the node set is called %s", p.Name, metadata.Name)
	}
	return document.New(document.KindNodeSet, metadata, spec, source.Redirect{
		"":                        at,
		"metadata.name":           at.Field("name"),
		"spec.rollout":            at,
		"spec.pool":               at,
		"spec.pool.cloud":         c.workerAt.Field("metadata", "namespace"),
		"spec.pool.image":         at.Field("machineImage"),
		"spec.pool.disk":          at.Field("volume", "size"),
		"spec.pool.min":           at.Field("minimum"),
		"spec.pool.max":           at.Field("maximum"),
		"spec.pool.sshPublicKeys": c.workerAt.Field("spec", "sshPublicKey"),
	}, c.report)
}

// readBudget reports whether it had to raise a budget of nothing.
func (c *converter) readBudget(p *pool, policy *document.Policy, at source.Place) bool {
	valid := true
	read := func(field string, written value.Value, amount encoding.TextUnmarshaler) {
		isPercentage := written.Kind() == value.KindString && strings.HasSuffix(written.Text(), "%")
		if written.Kind() != value.KindNull && (written.Kind() != value.KindInt && !isPercentage || amount.UnmarshalText([]byte(written.Text())) != nil) {
			c.report.Errorf(at.Field(field), "pool %s has the %s %.40s; write a count without quotes, such as 2, or a percentage, such as 25%%", p.Name, field, written)
			valid = false
		}
	}
	policy.MaxSurge, policy.MaxUnavailable = &document.Surge{}, &document.Amount{}
	read("maxSurge", p.MaxSurge, policy.MaxSurge)
	read("maxUnavailable", p.MaxUnavailable, policy.MaxUnavailable)
	if policy.MaxSurge.Number > 0 || policy.MaxUnavailable.Number > 0 {
		return false
	}
	if valid {
		c.report.Warnf(at.Field("maxUnavailable"), "with no surge either, pool %s replaces a machine by deleting it first, so maxUnavailable is carried over as 1", p.Name)
	}
	policy.MaxUnavailable.Number = 1
	return true
}

var kubernetesVersion = regexp.MustCompile(`^v?0*([0-9]+)(?:\.0*([0-9]+))?(?:\.[0-9]+)?(?:[-+][-+.0-9A-Za-z]+)?$`)

func (c *converter) remember(p *pool, position int, at source.Place) remembered {
	kept := remembered{
		Pool:            p.Name,
		Position:        position,
		HashInputs:      c.hashInputs(p, at),
		SecretRef:       c.worker.Spec.SecretRef,
		OwnAccount:      c.ownAccount,
		Hibernated:      c.shoot.Spec.Hibernation.Enabled,
		Annotations:     p.Annotations,
		MaxEvictRetries: p.Controller.MaxEvictRetries,
		NodeConditions:  strings.Join(p.Controller.NodeConditions, ","),
	}
	version, versionAt := p.KubernetesVersion, at.Field("kubernetesVersion")
	if version == "" {
		version, versionAt = c.shoot.Spec.Kubernetes.Version, c.shootAt.Field("spec", "kubernetes", "version")
	}
	if parts := kubernetesVersion.FindStringSubmatch(version); parts != nil {
		kept.Kubernetes = fmt.Sprintf("%s.%s", parts[1], cmp.Or(parts[2], "0"))
	} else {
		c.report.Errorf(versionAt, "%.40q is not a Kubernetes version; write one such as 1.27.4", version)
	}
	if p.NodeTemplate != nil {
		kept.Region, kept.Capacity = c.worker.Spec.Region, map[string]string{}
		for name, written := range p.NodeTemplate.Capacity {
			quantity, err := written.Parse()
			if kept.Capacity[name] = quantity.String(); err != nil {
				c.report.Errorf(at.Field("nodeTemplate", "capacity", name), "%.40q is not a quantity; write one such as 2 or 8Gi", written)
			}
		}
	}
	return kept
}

// hashInputs returns those that follow the volume's.
func (c *converter) hashInputs(p *pool, at source.Place) []string {
	var inputs []string
	if p.ProviderConfig.Kind() != value.KindNull {
		var content any // decoding and encoding again sorts the keys
		if err := json.Unmarshal(p.ProviderConfig.AppendJSON(nil), &content); err != nil {
			c.report.Errorf(at.Field("providerConfig"), "this cannot be written as JSON, as Kubernetes would need: %v", err)
		}
		encoded, _ := json.Marshal(content) // it came from JSON
		inputs = append(inputs, string(encoded))
	}
	for _, worker := range c.shoot.Spec.Provider.Workers {
		if worker.Name == p.Name && worker.CRI.Name != "" && worker.CRI.Name != "docker" {
			inputs = append(inputs, worker.CRI.Name)
		}
	}
	rotations := c.shoot.Status.Credentials.Rotation
	for _, rotated := range []rotation{rotations.CertificateAuthorities, rotations.ServiceAccountKey} {
		if !rotated.LastInitiationTime.IsZero() {
			inputs = append(inputs, rotated.LastInitiationTime.UTC().String())
		}
	}
	if c.shoot.Spec.SystemComponents.NodeLocalDNS.Enabled {
		inputs = append(inputs, "node-local-dns")
	}
	return inputs
}
