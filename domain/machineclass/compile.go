package machineclass

import (
	"cmp"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/source"
)

// DefaultDiskGiB is the system disk where neither the pool nor its machine type gives one.
const DefaultDiskGiB = 20

// Compile resolves the pool of a node set, whose inventory has the blueprint.
// Its result means nothing if the report has errors, and is nil without the cloud.
func Compile(doc *document.Document, documents document.Set, blueprint *inventory.Blueprint, report *fault.Report) *Pool {
	set, at := doc.Spec.(*document.NodeSet), doc.At("spec", "pool")
	spec := set.Pool
	cloudDoc := documents[document.KindCloud.Key("", spec.Cloud)]
	if cloudDoc == nil {
		report.Errorf(at.Field("cloud"), "Cloud %s does not exist; add it, or correct the name", spec.Cloud)
		return nil
	}
	r := resolver{spec: spec, cloud: cloudDoc.Spec.(*document.Cloud), blueprint: blueprint, at: at, report: report}
	if r.cloud.VSphere.URL == "" {
		report.Warnf(at.Field("cloud"), "Cloud %s names no vCenter; Rollcall can build no VM until it has vsphere.url and vsphere.credentials", spec.Cloud)
	}
	pool := &Pool{
		Cloud:           spec.Cloud,
		Min:             spec.Min,
		Max:             spec.Most(),
		Replicas:        spec.Size(),
		Identity:        cmp.Or(spec.Identity, document.IdentityChanging),
		Repair:          cmp.Or(spec.Repair, document.RepairAuto),
		CreationTimeout: document.Duration{Duration: spec.CreationTimeout.Or(defaultCreationTimeout)},
		HealthTimeout:   document.Duration{Duration: spec.HealthTimeout.Or(defaultHealthTimeout)},
		DrainTimeout:    document.Duration{Duration: spec.DrainTimeout.Or(defaultDrainTimeout)},
		IgnoreChanges:   spec.IgnoreChanges,
		DataDisks:       cmp.Or(spec.DataDisks, document.DisksKeep),
		Tags:            spec.Tags,
		Labels:          blueprint.Labels,
		Taints:          spec.Taints,
	}
	pool.MaxSurge, pool.MaxUnavailable = spec.Budget(&set.Rollout)
	machine := r.machine()
	if spec.Disk == "" && slices.Contains(spec.IgnoreChanges, "machineType") {
		pool.IgnoredDiskGiB = machine.DiskGiB
	}
	for i, zone := range spec.Zones {
		class := r.placed(machine, zone, at.Field("zones").Index(i))
		pool.Deployments = append(pool.Deployments, Deployment{Zone: zone, Class: class, Fingerprint: pool.Fingerprint(&class)})
	}
	for rank, zone := range pool.zonesByName() {
		pool.In(zone).Replicas = Share(pool.Replicas, rank, len(spec.Zones))
	}
	return pool
}

// CheckCredentials refuses a cloud whose Secret is missing or incomplete.
func CheckCredentials(cloud *document.Document, documents document.Set, report *fault.Report) {
	name, at := cloud.Spec.(*document.Cloud).VSphere.Credentials, cloud.At("spec", "vsphere", "credentials")
	if name == "" {
		return
	}
	secret := documents[document.KindSecret.Key("", name)]
	if secret == nil {
		report.Errorf(at, "Secret %s does not exist; add it, with the values %s and %s", name, document.UsernameValue, document.PasswordValue)
		return
	}
	for _, needed := range []string{document.UsernameValue, document.PasswordValue} {
		if _, found := secret.Spec.(*document.Secret).Values.Get(needed); !found {
			report.Errorf(at, "Secret %s has no value %s; add that of the vCenter account", name, needed)
		}
	}
}

type resolver struct {
	spec      *document.Pool
	cloud     *document.Cloud
	blueprint *inventory.Blueprint
	at        source.Place
	report    *fault.Report
}

// machine returns what the classes of all zones share.
func (r *resolver) machine() Class {
	machineType, image := r.machineType(), r.image()
	return Class{
		Cloud:         r.spec.Cloud,
		Region:        r.cloud.Region,
		Folder:        r.cloud.VSphere.Folder,
		MachineType:   machineType.Name,
		Image:         image.ImageName,
		CPUs:          machineType.CPUs,
		MemoryMiB:     machineType.Memory.In(document.MiB),
		DiskGiB:       cmp.Or(r.spec.Disk.In(document.GiB), machineType.Disk.In(document.GiB), DefaultDiskGiB),
		Tuning:        machineType.Tuning,
		Template:      image.Template,
		GuestID:       image.GuestID,
		SSHPublicKeys: r.spec.SSHPublicKeys,
		UserData:      r.spec.UserData,
		Generation:    r.spec.Generation,
	}
}

func (r *resolver) machineType() document.MachineType {
	return choose(r, r.cloud.MachineTypes, func(t document.MachineType) string { return t.Name }, "machine type", r.spec.MachineType, r.at.Field("machineType"))
}

// image lets a pool leave out the version of an image that has only one.
func (r *resolver) image() document.Image {
	wanted := r.spec.Image
	if r.spec.Template != "" {
		return document.Image{ImageName: wanted, Template: r.spec.Template}
	}
	versions := slices.DeleteFunc(slices.Clone(r.cloud.Images), func(image document.Image) bool { return image.Name != wanted.Name })
	if wanted.Version == "" && len(versions) == 1 {
		return versions[0]
	}
	return choose(r, r.cloud.Images, document.Image.String, "image", wanted.String(), r.at.Field("image"))
}

func (r *resolver) placed(class Class, zone string, at source.Place) Class {
	class.Zone = zone
	class.Placement = choose(r, r.cloud.Zones, func(z document.Zone) string { return z.Name }, "zone", zone, at).Placement
	class.Cards = r.cards(zone)
	return class
}

// cards returns nothing if no port group is named anywhere, which keeps the template's card.
func (r *resolver) cards(zone string) []Card {
	var cards []Card
	for _, link := range r.blueprint.Links {
		subnet := link.SubnetIn(zone)
		if subnet == nil {
			continue
		}
		cards = append(cards, Card{
			PortGroup:    cmp.Or(subnet.ProviderID, r.cloud.VSphere.Network, link.Name),
			Network:      link.Name,
			Subnet:       subnet.Name,
			CIDR:         subnet.CIDR,
			Gateway:      subnet.Gateway,
			DefaultRoute: link.DefaultRoute,
			Routes:       subnet.Routes,
			Nameservers:  link.Network.Nameservers,
			Domain:       link.Network.DomainOf(subnet),
			MTU:          link.Network.MTU,
		})
	}
	for _, name := range r.spec.PortGroups {
		cards = append(cards, Card{PortGroup: name})
	}
	if len(cards) == 0 && r.cloud.VSphere.Network != "" {
		cards = []Card{{PortGroup: r.cloud.VSphere.Network}}
	}
	return cards
}

// choose returns the entry of one of the cloud's lists that has the wanted name.
func choose[T any](r *resolver, entries []T, nameOf func(T) string, noun, wanted string, at source.Place) (none T) {
	names := make([]string, len(entries))
	for i, entry := range entries {
		if names[i] = nameOf(entry); names[i] == wanted {
			return entry
		}
	}
	if wanted == "" {
		r.report.Errorf(at, "say which %s of cloud %s is meant; %s", noun, r.spec.Cloud, fault.Suggest(wanted, names))
	} else {
		r.report.Errorf(at, "cloud %s has no %s %.80q; %s", r.spec.Cloud, noun, wanted, fault.Suggest(wanted, names))
	}
	return none
}
