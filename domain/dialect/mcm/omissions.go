package mcm

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"

	"rollcall/domain/document"
	"rollcall/domain/fault"
)

// WarnOfOmissions says what of a pool machine-controller-manager has no field for.
func (p Pool) WarnOfOmissions(report *fault.Report) {
	warn := func(format string, args ...any) {
		report.Warnf(p.Document.At("spec", "pool"), "pool %s: "+format, append([]any{p.Name()}, args...)...)
	}
	var disks, networks []string
	for _, zone := range p.Deployments {
		if traits := zone.Class.Provider.Traits(); traits.Name != document.ProviderVSphere {
			warn("this format describes VMs in vSphere, so all that is %s's own is left out, and no controller can build from it", traits.Title)
		}
		for _, disk := range zone.Class.DataDisks {
			disks = append(disks, disk.Name)
		}
		for _, card := range zone.Class.Cards {
			if card.CIDR.IsValid() {
				networks = append(networks, card.Network)
			}
		}
	}
	if len(disks) > 0 {
		warn("this format has no data disks, so it leaves out %s; give the cluster persistent volumes instead", listed(disks))
	}
	if len(networks) > 0 {
		warn("this format has no static addresses, so it leaves out the leases on %s; the VMs need DHCP there", listed(networks))
	}
	if p.Identity == document.IdentityStable {
		warn("this format has no stable identity, so each replacement gets a new name")
	}
	if p.Repair == document.RepairManual {
		warn("this format has no manual repair, so the controller replaces dead machines by itself")
	}
	if p.VSphere.CABundle+p.VSphere.Thumbprint != "" {
		warn("this format has no vsphere.caBundle or thumbprint, so the controller must trust the vCenter's certificate by itself")
	}
}

// WarnOfExtras names a pool's Extras, and says what becomes of them.
func (p Pool) WarnOfExtras(fate string, report *fault.Report) {
	warn := func(what string) {
		report.Warnf(p.Document.At("spec", "pool"), "pool %s: Gardener's classes have %s %s", p.Name(), what, fate)
	}
	var further []string
	for _, zone := range p.Deployments {
		extras := p.provider(&zone.Class).Extras
		further = append(further, extras.AdditionalNetworks...)
		if extras.DisableTimesync != nil || extras.RuntimeOptions != (runtimeOptions{}) {
			warn("no allocation, virtualisation or clock settings, so those of machine type " + zone.Class.MachineType)
		}
	}
	if len(further) > 0 {
		warn("one network card, so the further cards on " + listed(further))
	}
}

// WarnOfNames says which of a pool's deployments Kubernetes would refuse.
func (p Pool) WarnOfNames(deployments []Deployment, report *fault.Report) {
	check := func(what, text string, problems func(string) []string) {
		if len(problems(text)) > 0 {
			report.Warnf(p.Document.At("metadata", "name"),
				"pool %s: Kubernetes refuses the %s %q; use shorter names for the node set, its zones and its cloud, with a letter or digit at each end",
				p.Name(), what, text)
		}
	}
	for _, d := range deployments {
		check("name", d.Name, content.IsDNS1123Subdomain)
		check("namespace", d.Namespace, content.IsDNS1123Label)
		check("label", d.Group, content.IsLabelValue)
		for _, label := range d.Selector {
			check("label", label, content.IsLabelValue)
		}
	}
}

func listed(names []string) string {
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}
