package machineclass

import (
	"cmp"
	"slices"
	"strings"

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
	if provider := r.cloud.Provider(); !provider.Given() {
		traits := provider.Traits()
		report.Warnf(at.Field("cloud"), "Cloud %s names no %s; Rollcall can build no VM until it has %s", spec.Cloud, traits.Server, traits.Required)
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
	machineType, image := r.machineType(), r.image()
	machine := r.machine(machineType, image)
	if spec.Disk == "" && slices.Contains(spec.IgnoreChanges, "machineType") {
		pool.IgnoredDiskGiB = machine.DiskGiB
	}
	for i, name := range spec.Zones {
		zone, class := r.zone(name, at.Field("zones").Index(i)), machine
		class.Zone, class.Cards = name, r.cards(zone)
		class.SetSite(r.cloud.Provider().Site(zone, machineType, image))
		pool.Deployments = append(pool.Deployments, Deployment{Zone: name, Class: class, Fingerprint: pool.Fingerprint(&class)})
	}
	for rank, zone := range pool.zonesByName() {
		pool.In(zone).Replicas = Share(pool.Replicas, rank, len(spec.Zones))
	}
	return pool
}

// CheckCredentials refuses a cloud whose Secret is missing or incomplete.
func CheckCredentials(cloud *document.Document, documents document.Set, report *fault.Report) {
	provider := cloud.Spec.(*document.Cloud).Provider()
	name, traits := provider.Secret(), provider.Traits()
	at := cloud.At("spec", string(traits.Name), "credentials")
	if name == "" {
		return
	}
	secret := documents[document.KindSecret.Key("", name)]
	if secret == nil {
		report.Errorf(at, "Secret %s does not exist; add it, with the values %s", name, strings.Join(traits.SecretValues, " and "))
		return
	}
	for _, needed := range traits.SecretValues {
		if _, found := secret.Spec.(*document.Secret).Values.Get(needed); !found {
			report.Errorf(at, "Secret %s has no value %s; add that of the %s account", name, needed, traits.Server)
		}
	}
}

// Samples returns classes that between them name all that a cloud does: each zone, and each image once in each scope.
func Samples(name string, cloud *document.Cloud) []Class {
	var classes []Class
	provider, searched := cloud.Provider(), map[string]bool{}
	for _, zone := range cloud.Zones {
		class, site := Class{Cloud: name}, provider.Site(zone, document.MachineType{}, document.Image{})
		class.SetSite(site)
		if network := provider.DefaultNetwork(zone); network != "" {
			class.Cards = []Card{{PortGroup: network}}
		}
		classes = append(classes, class)
		if searched[site.Scope()] {
			continue
		}
		searched[site.Scope()] = true
		for _, image := range cloud.Images {
			class.Template = image.Source()
			classes = append(classes, class)
		}
	}
	return classes
}

type resolver struct {
	spec      *document.Pool
	cloud     *document.Cloud
	blueprint *inventory.Blueprint
	at        source.Place
	report    *fault.Report
}

// machine returns what the classes of all zones share.
func (r *resolver) machine(machineType document.MachineType, image document.Image) Class {
	return Class{
		Cloud:         r.spec.Cloud,
		Region:        r.cloud.Region,
		MachineType:   machineType.Name,
		Image:         image.ImageName,
		CPUs:          machineType.CPUs,
		MemoryMiB:     machineType.Memory.In(document.MiB),
		DiskGiB:       cmp.Or(r.spec.Disk.In(document.GiB), machineType.Disk.In(document.GiB), DefaultDiskGiB),
		Template:      image.Source(),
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

// zone has the name even if the cloud lacks it.
func (r *resolver) zone(name string, at source.Place) document.Zone {
	zone := choose(r, r.cloud.Zones, func(z document.Zone) string { return z.Name }, "zone", name, at)
	zone.Name = name
	return zone
}

// cards returns nothing if no network is named anywhere, which keeps the template's card.
func (r *resolver) cards(zone document.Zone) []Card {
	fallback := r.cloud.Provider().DefaultNetwork(zone)
	var cards []Card
	for _, link := range r.blueprint.Links {
		subnet := link.SubnetIn(zone.Name)
		if subnet == nil {
			continue
		}
		cards = append(cards, Card{
			PortGroup:    cmp.Or(subnet.ProviderID, fallback, link.Name),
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
	if len(cards) == 0 && fallback != "" {
		cards = []Card{{PortGroup: fallback}}
	}
	return cards
}

// choose returns the entry of one of the cloud's lists that has the wanted name.
func choose[T any](r *resolver, entries []T, nameOf func(T) string, noun, wanted string, at source.Place) (none T) {
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = nameOf(entry)
		if names[i] == wanted {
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
