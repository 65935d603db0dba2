package gardener

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/source"
)

// leastStorageGiB is the smallest disk that Gardener lets a machine type have.
const leastStorageGiB = 10

var namePrefix = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`)

// cloud is named after the Worker's namespace, since its zones and network are that shoot's.
func (c *converter) cloud() *document.Document {
	infra, infraAt := c.worker.Spec.Infrastructure, c.workerAt.Field("spec", "infrastructureProviderStatus", "vsphereConfig")
	region, regionAt := c.region()
	c.checkConfig(region, regionAt)
	spec := &document.Cloud{
		VSphere: document.VSphere{
			URL:         "https://" + region.Host + "/sdk",
			Credentials: c.credentialsName(),
			Insecure:    region.Insecure,
			Folder:      infra.VSphereConfig.Folder,
			Network:     infra.NSXT.SegmentName,
		},
		Region: infra.VSphereConfig.Region,
	}
	origin := source.Redirect{
		"":                         c.profileAt,
		"metadata.name":            c.workerAt.Field("metadata", "namespace"),
		"spec.vsphere.url":         regionAt.Field("vsphereHost"),
		"spec.vsphere.credentials": c.workerAt.Field("spec", "secretRef"),
	}
	if region.Name == "" { // so that one mistake is reported once
		origin["spec.vsphere.url"] = regionAt
	}
	for i, zone := range infra.VSphereConfig.Zones {
		spec.Zones = append(spec.Zones, document.Zone{Name: zone.Name, Placement: zone.Value})
		origin[fmt.Sprintf("spec.zones[%d].name", i)] = infraAt.Field("zoneConfigs", zone.Name)
	}
	c.addMachineTypes(spec, origin)
	c.addImages(spec, region)
	return document.New(document.KindCloud, document.Metadata{Name: c.worker.Metadata.Namespace}, spec, origin, c.report)
}

func (c *converter) configAt() source.Place { return c.profileAt.Field("spec", "providerConfig") }

func (c *converter) region() (region, source.Place) {
	var names []string
	wanted, at := c.shoot.Spec.Region, c.shootAt.Field("spec", "region")
	for i, region := range c.profile.Spec.Config.Regions {
		if names = append(names, region.Name); region.Name == wanted {
			return region, c.configAt().Field("regions").Index(i)
		}
	}
	c.report.Errorf(at, "the cloud profile's providerConfig has no region %.80q; %s", wanted, fault.Suggest(wanted, names))
	return region{}, at
}

func (c *converter) checkConfig(region region, regionAt source.Place) {
	spec := &c.profile.Spec
	if !namePrefix.MatchString(spec.Config.NamePrefix) {
		c.report.Errorf(c.configAt().Field("namePrefix"), "%.80q is not a name prefix; use lower-case letters, digits and inner hyphens", spec.Config.NamePrefix)
	}
	offered := map[document.ImageName]bool{}
	for _, image := range flatten(spec.MachineImages) {
		offered[image.ImageName] = true
	}
	checkImages := func(list []images, at source.Place) {
		for i := range list {
			for j, image := range flatten(list[i : i+1]) {
				switch at := at.Field("machineImages").Index(i).Field("versions").Index(j); {
				case !offered[image.ImageName]:
					c.report.Errorf(at, "image %s is not among the profile's spec.machineImages; add it there, or remove it here", image)
				case image.Template == "":
					c.report.Errorf(at.Field("path"), "image %s needs the path of its VM template", image)
				}
			}
		}
	}
	checkImages(spec.Config.MachineImages, c.configAt())
	checkImages(region.MachineImages, regionAt)
	for i, options := range spec.Config.Options {
		if !slices.ContainsFunc(spec.MachineTypes, func(t machineType) bool { return t.Name == options.Name }) {
			c.report.Errorf(c.configAt().Field("machineTypeOptions").Index(i).Field("name"), "the profile has no machine type %.80q; add it, or remove these options", options.Name)
		}
	}
}

func flatten(list []images) []document.Image {
	var flat []document.Image
	for _, image := range list {
		for _, version := range image.Versions {
			flat = append(flat, version.of(image.Name))
		}
	}
	return flat
}

func (v imageVersion) of(name string) document.Image {
	return document.Image{ImageName: document.ImageName{Name: name, Version: v.Version}, Template: v.Path, GuestID: v.GuestID}
}

// addImages prefers the region's, then the profile's, then those that the Worker remembers.
func (c *converter) addImages(spec *document.Cloud, region region) {
	candidates := slices.Concat(flatten(region.MachineImages), flatten(c.profile.Spec.Config.MachineImages))
	for _, image := range c.worker.Status.ProviderStatus.MachineImages {
		candidates = append(candidates, image.of(image.Name))
	}
	taken := map[document.ImageName]bool{}
	for _, image := range candidates {
		if !taken[image.ImageName] && image.Template != "" {
			spec.Images, taken[image.ImageName] = append(spec.Images, image), true
		}
	}
}

// addMachineTypes leaves out a faulty type that no pool uses, since Gardener never looks at it.
func (c *converter) addMachineTypes(spec *document.Cloud, origin source.Redirect) {
	taken := map[string]bool{}
	for i, written := range c.profile.Spec.MachineTypes {
		if taken[written.Name] {
			continue
		}
		taken[written.Name] = true
		at := c.profileAt.Field("spec", "machineTypes").Index(i)
		converted, field, problem := written.convert()
		switch used := slices.ContainsFunc(c.worker.Spec.Pools, func(p pool) bool { return p.MachineType == written.Name }); {
		case problem == "":
		case used:
			c.report.Errorf(at.Field(field...), "machine type %s %s", written.Name, problem)
		default:
			c.report.Warnf(at.Field(field...), "machine type %s was not carried over: it %s", written.Name, problem)
			continue
		}
		for _, options := range slices.Backward(c.profile.Spec.Config.Options) {
			if options.Name == written.Name {
				converted.MemoryReservationLockedToMax, converted.ExtraConfig = options.MemoryReservationLockedToMax, options.ExtraConfig
			}
		}
		path := fmt.Sprintf("spec.machineTypes[%d]", len(spec.MachineTypes))
		origin[path], origin[path+".cpus"], origin[path+".disk"] = at, at.Field("cpu"), at.Field("storage", "size")
		spec.MachineTypes = append(spec.MachineTypes, converted)
	}
}

// convert returns the first of a type's problems, with its field.
func (t machineType) convert() (converted document.MachineType, field []string, problem string) {
	cpus, isWhole := wholeNumber(t.CPU)
	converted = document.MachineType{Name: t.Name, CPUs: cpus, Memory: t.Memory}
	if t.Storage != nil {
		converted.Disk = t.Storage.Size
	}
	switch _, wholeBytes := wholeNumber(converted.Disk); {
	case !isWhole || cpus < 1:
		return converted, []string{"cpu"}, fmt.Sprintf("has the CPU count %.40q; write a whole number, such as 2", t.CPU)
	case t.Memory.In(document.MiB) < 1:
		return converted, []string{"memory"}, fmt.Sprintf("has the memory %.40q; write a size of 1Mi or more, such as 4Gi", t.Memory)
	case t.Storage != nil && (!wholeBytes || converted.Disk.In(document.GiB) < leastStorageGiB):
		return converted, []string{"storage", "size"}, fmt.Sprintf("has the storage size %.40q; write whole bytes, and %dGi or more", cmp.Or(converted.Disk, "none"), leastStorageGiB)
	}
	return converted, nil, ""
}

func wholeNumber(quantity document.Quantity) (int, bool) {
	parsed, err := quantity.Parse()
	number := parsed.Value() // rounded up
	return int(number), err == nil && parsed.CmpInt64(number) == 0
}
