package provisioning

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rollcall/domain/cloudinit"
	"rollcall/domain/constraints"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/machineclass"
)

func (s *Set) member(zone string) *machine {
	m := s.machine(&inventory.Host{Zone: zone}, Controller{})
	m.describe()
	m.problems = nil // Compile reports these
	return m
}

// Fit returns a copy of a pool's document that spells out what its needs imply:
// the machine type, template, disk, networks, tags and user data. earlier may be nil.
func (s *Set) Fit(doc *document.Document, documents document.Set, earlier *Set, catalogue Catalogue, report *fault.Report) *document.Document {
	if s.Pool == nil || s.Clouds[s.Pool.Cloud] == nil || len(s.Pool.Zones) == 0 {
		return doc
	}
	fitted, spec := *doc, *doc.Spec.(*document.NodeSet)
	pool := *spec.Pool
	fitted.Spec, spec.Pool = &spec, &pool

	m := s.member(s.Pool.Zones[0])
	machineType := m.chooseType(pool.MachineType)
	pool.MachineType = machineType.Name
	pool.Disk = m.fitDisk(pool.Disk, machineType.Disk)
	if pool.Template == "" {
		m.fitImage(&pool, earlier, catalogue)
	}
	for _, name := range m.addedSpaces(spec.Template.Networks, true) {
		spec.Template.Networks = append(slices.Clip(spec.Template.Networks), document.Attachment{Name: name})
	}
	if len(m.cloud.Defaults.Tags) > 0 {
		pool.Tags = maps.Clone(m.cloud.Defaults.Tags)
		maps.Copy(pool.Tags, s.Pool.Tags)
	}
	if len(m.settings()) > 0 {
		pool.UserData = string(cloudinit.UserData(m.info.CloudInitUserData))
	}
	m.checkBuildable(doc.Spec.(*document.NodeSet).Template.Networks)
	(&checker{set: s, doc: doc, documents: documents, report: report, said: map[string]bool{}}).say(m.problems)
	return &fitted
}

// chooseType records its choice in the set. A name that the cloud lacks is left for the class to refuse.
func (m *machine) chooseType(written string) document.MachineType {
	choice, at := &m.set.Pool.Choice, m.set.origin("pool", "machineType")
	wanted := constraints.Set{}
	for _, key := range []constraints.Key{constraints.Cores, constraints.Mem, constraints.InstanceType} {
		if m.constraints[key] != "" {
			wanted[key] = m.constraints[key]
		}
	}
	types := slices.SortedFunc(slices.Values(m.cloud.MachineTypes), func(a, b document.MachineType) int {
		return cmp.Or(cmp.Compare(shortfall(a, wanted), shortfall(b, wanted)),
			cmp.Compare(a.Memory.In(document.MiB), b.Memory.In(document.MiB)), cmp.Compare(a.CPUs, b.CPUs), cmp.Compare(a.Name, b.Name))
	})
	name := cmp.Or(written, wanted[constraints.InstanceType])
	found := slices.IndexFunc(types, func(t document.MachineType) bool { return name == "" || t.Name == name })
	if found < 0 {
		return document.MachineType{Name: name}
	}
	chosen := types[found]
	*choice = Reason{Field: "machine type", Value: describeType(chosen), Origin: at}
	switch fits := shortfall(chosen, wanted) == 0; {
	case written != "" && !fits:
		m.report(notice, at, "%s does not meet the constraints %s; leave machineType out to get a type that does", describeType(chosen), wanted)
	case !fits:
		m.report(refused, m.origins[wanted.Keys()[0]], "no machine type of cloud %s has %s for pool %s; the nearest is %s: ask for less, or add a type",
			m.cloudName, wanted, m.set.Name, describeType(chosen))
	case written == "" && len(wanted) > 0:
		choice.Value, choice.Origin = choice.Value+", the smallest with "+wanted.String(), m.origins[wanted.Keys()[0]]
	case written == "":
		choice.Value, choice.Origin = choice.Value+", the smallest", m.cloudOrigin("machineTypes")
	}
	return chosen
}

// shortfall adds up the fractions by which a type misses what is wanted.
func shortfall(t document.MachineType, wanted constraints.Set) float64 {
	lack := func(has, needs int) float64 { return float64(max(needs-has, 0)) / float64(max(needs, 1)) }
	if name := wanted[constraints.InstanceType]; name != "" && name != t.Name {
		return 1
	}
	return lack(t.CPUs, wanted.Number(constraints.Cores)) + lack(t.Memory.In(document.MiB), wanted.Number(constraints.Mem))
}

func describeType(t document.MachineType) string {
	return fmt.Sprintf("%s (%d CPUs, %s)", t.Name, t.CPUs, t.Memory)
}

func largestDisk(traits document.Traits) constraints.Size {
	return constraints.Size(traits.MostDisk.In(document.MiB))
}

// fitDisk grows the type's disk to root-disk, in whole GiB.
func (m *machine) fitDisk(written, ofType document.Quantity) document.Quantity {
	traits := m.cloud.traits()
	switch wanted := m.constraints.Number(constraints.RootDisk); {
	case wanted > int(largestDisk(traits)):
		m.report(refused, m.origins[constraints.RootDisk], "root-disk is more than the %s that %s allows; use a smaller size",
			largestDisk(traits), traits.Title)
	case written != "" && written.In(document.MiB) < wanted:
		m.report(notice, m.set.origin("pool", "disk"), "%s is less than root-disk=%s; leave disk out to get that much", written, constraints.Size(wanted))
	case written == "" && wanted > cmp.Or(ofType.In(document.MiB), machineclass.DefaultDiskGiB*1024):
		return document.QuantityOf((wanted + 1023) / 1024 * 1024)
	}
	return written
}

// addedSpaces returns the spaces that the template does not attach: those whose addresses are leased, or the others.
func (m *machine) addedSpaces(attached []document.Attachment, leased bool) []string {
	var names []string
	for _, space := range m.spaces {
		subnets := m.network(space.name).Subnets
		hasRanges := slices.ContainsFunc(subnets, func(subnet document.Subnet) bool { return len(subnet.Ranges) > 0 })
		if len(subnets) > 0 && hasRanges == leased && !attaches(attached, space.name) {
			names = append(names, space.name)
		}
	}
	slices.Sort(names)
	return names
}

func attaches(attached []document.Attachment, space string) bool {
	return slices.ContainsFunc(attached, func(a document.Attachment) bool { return strings.EqualFold(a.Name, space) })
}

func (m *machine) providerNetwork(space, zone string) string {
	for _, subnet := range m.network(space).Subnets {
		if subnet.ProviderID != "" && (len(subnet.Zones) == 0 || slices.Contains(subnet.Zones, zone)) {
			return subnet.ProviderID
		}
	}
	return ""
}

func (m *machine) checkBuildable(attached []document.Attachment) {
	traits := m.cloud.traits()
	for _, key := range traits.Unused {
		if m.constraints[key] != "" {
			m.report(notice, m.origins[key], "%s has no use for the constraint %s, so it changes nothing about the VMs of pool %s",
				traits.Title, key, m.set.Name)
		}
	}
	for _, space := range m.spaces {
		for _, zone := range m.set.Pool.Zones {
			if !attaches(attached, space.name) && m.providerNetwork(space.name, zone) == "" {
				m.report(refused, space.origin, "space %s has no subnet with a providerID in zone %s, so pool %s has no %s there; add one to the Network",
					space.name, zone, m.set.Name, traits.Network)
			}
		}
	}
	for _, zone := range m.set.Pool.Zones {
		m.checkDisks(m.set.member(zone).dataDisks(), zone)
	}
}

func (m *machine) checkDisks(disks []disk, zone string) {
	traits := m.cloud.traits()
	for i, disk := range disks {
		switch {
		case disk.pool.Provider != string(traits.Name):
			m.report(refused, disk.origin, "a pool's disks need the provider %s, not %s; name a storage pool of cloud %s that has it",
				traits.Name, disk.pool.Provider, m.cloudName)
		case disk.pool.Attributes[traits.Storage] == "":
			m.report(refused, disk.origin,
				"a data disk needs a %s on which to outlive its VM, and zone %s has none of its own; name a storage pool with the attribute %s",
				traits.Storage, zone, traits.Storage)
		case disk.ID != "":
			m.report(refused, disk.origin, "a pool's VMs get disks of their own; remove the id, or move the volume to a listed node")
		case disk.Size > largestDisk(traits):
			m.report(refused, disk.origin, "%s is more than the %s that %s allows; use a smaller size", disk.Size, largestDisk(traits), traits.Title)
		case i >= traits.MostDataDisks:
			m.report(refused, disk.origin, "a VM has at most %d data disks; use fewer and larger ones", traits.MostDataDisks)
		}
	}
}

func (m *machine) dataDisks() []disk {
	return slices.DeleteFunc(slices.Clone(m.disks), func(d disk) bool { return slices.Contains(machineProviders, d.pool.Provider) })
}

// Complete adds to a class what no field of a pool can say: data disks, the
// system disk's place, and cards on spaces that lease no addresses.
func (s *Set) Complete(class *machineclass.Class, fitted *document.NodeSet) {
	m := s.member(class.Zone)
	if source := m.constraints[constraints.RootDiskSource]; source != "" {
		if pool, found := m.definedPool(source); found {
			source = pool.Attributes[m.cloud.traits().Storage]
		}
		if source != "" {
			class.SetSite(class.Site().WithStorage(source))
		}
	}
	for _, disk := range m.dataDisks() {
		class.DataDisks = append(class.DataDisks, m.inClass(&disk))
	}
	for i, space := range m.addedSpaces(fitted.Template.Networks, false) {
		if i == 0 && len(fitted.Template.Networks)+len(fitted.Pool.PortGroups) == 0 {
			class.Cards = nil // the cloud's network is for machines that name none
		}
		class.Cards = append(class.Cards, machineclass.Card{PortGroup: m.providerNetwork(space, class.Zone)})
	}
}
