package provisioning

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"rollcall/domain/constraints"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
)

const (
	// DefaultStream holds the images of a cloud that names no stream.
	DefaultStream = "released"
	defaultArch   = "amd64"
	// The cloud's own images, and a source that gives no priority, rank as in Juju.
	ownSource      = "custom"
	ownPriority    = 50
	sourcePriority = 20
)

// ErrNoIndex is the error of a source that has nothing to read.
var ErrNoIndex = errors.New("there is no index under streams/v1 (.sjson for a source with keys, .json for an unsigned one); check the url or folder")

// Image is something to boot from.
type Image struct {
	ID              string `json:"image-id"`
	Stream          string `json:"stream,omitempty"`
	Region          string `json:"region"`
	OS              string `json:"os"`
	Version         string `json:"version"`
	Series          string `json:"series"`
	Arch            string `json:"arch"`
	VirtType        string `json:"virt-type,omitempty"`
	RootStorageType string `json:"root-storage-type,omitempty"`
	Source          string `json:"source"`
	Priority        int    `json:"priority"`
}

// Compare puts the preferred image first, and leaves no tie to chance.
func (i Image) Compare(other Image) int {
	rest := func(i Image) []string {
		return []string{i.OS, i.Version, i.Region, i.Arch, i.VirtType, i.RootStorageType, i.Source, i.ID}
	}
	return cmp.Or(cmp.Compare(other.Priority, i.Priority), slices.Compare(rest(i), rest(other)))
}

// ImageQuery asks one source for all that it has for a cloud.
type ImageQuery struct {
	Source document.ImageSource `json:"source"`
	Stream string               `json:"stream"`
	Region string               `json:"region"`
	// Downloads asks for images to fetch, if the source lists any, in place of the ids of images.
	Downloads bool `json:"downloads,omitempty"`
}

// Listing is what a source answered. It is stored as JSON, so its tags are a format.
type Listing struct {
	// Images are those of the last good answer.
	Images []Image `json:"images,omitempty"`
	// Error is that of the latest attempt. Missing says that it found no index.
	Error   string    `json:"error,omitempty"`
	Missing bool      `json:"missing,omitempty"`
	Checked time.Time `json:"checked"`
}

// Then returns the listing after another attempt to read the source.
func (l Listing) Then(images []Image, err error, now time.Time) Listing {
	if err != nil {
		return Listing{Images: l.Images, Error: fault.Words(err), Missing: errors.Is(err, ErrNoIndex), Checked: now}
	}
	return Listing{Images: images, Checked: now}
}

// Catalogue is the answers of image sources.
type Catalogue map[ImageQuery]Listing

// Queries returns a query for each of the cloud's sources.
func (c *Cloud) Queries() []ImageQuery {
	queries := make([]ImageQuery, len(c.ImageSources))
	for i, source := range c.ImageSources {
		source.Priority = cmp.Or(source.Priority, sourcePriority)
		queries[i] = ImageQuery{
			Source: source, Stream: cmp.Or(c.Defaults.ImageStream, DefaultStream), Region: c.Region,
			Downloads: c.traits().FetchesImages,
		}
	}
	return queries
}

// OwnImages returns those that the Cloud document lists.
func (c *Cloud) OwnImages() []Image {
	images := make([]Image, len(c.Images))
	for i, image := range c.Images {
		images[i] = Image{
			ID: image.Source(), Stream: cmp.Or(c.Defaults.ImageStream, DefaultStream), Region: c.Region, OS: image.Name, Version: image.Version,
			Series: constraints.Base{Name: image.Name, Version: image.Version}.Series(),
			Arch:   cmp.Or(image.Arch, defaultArch), Source: ownSource, Priority: ownPriority,
		}
	}
	return images
}

// Images returns what a source lists, under its name and priority.
func (c Catalogue) Images(query ImageQuery) []Image {
	images := slices.Clone(c[query].Images)
	for i := range images {
		images[i].Source, images[i].Priority = query.Source.Name, query.Source.Priority
	}
	return images
}

// Queries returns the sources that must be read to describe a host: none if its cloud lists a matching image.
func (s *Set) Queries(host *inventory.Host) []ImageQuery {
	m := s.machine(host, Controller{})
	if len(m.cloud.ImageSources) == 0 {
		return nil
	}
	m.addConstraints()
	m.addBase()
	return m.queries()
}

func (m *machine) queries() []ImageQuery {
	if m.wantedImage().Name == "" || len(m.matching(m.cloud.OwnImages())) > 0 {
		return nil
	}
	return m.cloud.Queries()
}

func (m *machine) wantedImage() document.ImageName {
	if m.set.Pool != nil && m.set.Pool.Image.Name != "" {
		return m.set.Pool.Image
	}
	return document.ImageName{Name: m.base.Name, Version: m.base.Version}
}

// matching filters images in place.
func (m *machine) matching(images []Image) []Image {
	wanted, arch := m.wantedImage(), m.constraints[constraints.Arch]
	return slices.DeleteFunc(images, func(image Image) bool {
		return image.OS != wanted.Name || image.Version != cmp.Or(wanted.Version, image.Version) || image.Arch != cmp.Or(arch, image.Arch)
	})
}

// addImages fails a machine only when no source answers. Finding nothing is no error.
func (m *machine) addImages(catalogue Catalogue) {
	images, origins := m.matching(m.cloud.OwnImages()), map[string]Origin{ownSource: m.cloudOrigin("images")}
	answered, broken := false, false
	for i, query := range m.queries() {
		listing := catalogue[query]
		origins[query.Source.Name] = m.cloudOrigin("imageSources", index(i))
		if listing.Error == "" {
			answered, images = true, append(images, m.matching(catalogue.Images(query))...)
			continue
		}
		broken = broken || !listing.Missing
		m.info.Warnings = append(m.info.Warnings, fmt.Sprintf("image source %q of cloud %s: %s", query.Source.Name, m.cloudName, listing.Error))
	}
	if broken && !answered {
		m.report(unready, m.cloudOrigin("imageSources"), "cannot look up images: %s", strings.Join(m.info.Warnings, "; "))
	}
	if pool := m.set.Pool; pool != nil && pool.Pin.Template != "" {
		m.explain("template", pool.Pin.Template+", the newest when the pool first asked", m.cloudOrigin("imageSources"))
	}
	slices.SortFunc(images, Image.Compare)
	m.info.ImageMetadata = images
	for _, image := range images {
		m.explain("image-metadata", fmt.Sprintf("%s (%s, priority %d)", image.ID, image.Arch, image.Priority), origins[image.Source])
	}
}
