package simplestreams

import (
	"cmp"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"rollcall/domain/constraints"
	"rollcall/domain/document"
	"rollcall/domain/provisioning"
)

type header struct {
	Format string `json:"format"`
}

func (h header) format() string { return h.Format }

type indexFile struct {
	header
	Index map[string]struct {
		Datatype string   `json:"datatype"`
		Path     string   `json:"path"`
		Products []string `json:"products"`
		Clouds   []cloud  `json:"clouds"`
	} `json:"index"`
}

type cloud struct {
	Region   string `json:"region"`
	Endpoint string `json:"endpoint"`
}

// productFiles returns the paths of the entries that can hold an answer.
func (f *indexFile) productFiles(query provisioning.ImageQuery) []string {
	if downloads := f.filesOf("image-downloads", query); query.Downloads && query.Source.URL != "" && len(downloads) > 0 {
		return downloads
	}
	return f.filesOf("image-ids", query)
}

func (f *indexFile) filesOf(datatype string, query provisioning.ImageQuery) []string {
	squeezed := func(region string) string { return strings.ToLower(strings.ReplaceAll(region, " ", "")) }
	isOurs := func(c cloud) bool {
		return (query.Region == "" || squeezed(c.Region) == squeezed(query.Region)) && servesEndpoint(query, c.Endpoint)
	}
	inStream := func(product string) bool { return parseProduct(product).stream == query.Stream }
	var paths []string
	for _, entry := range f.Index {
		if entry.Datatype == datatype && slices.ContainsFunc(entry.Products, inStream) && (len(entry.Clouds) == 0 || slices.ContainsFunc(entry.Clouds, isOurs)) {
			paths = append(paths, entry.Path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func servesEndpoint(query provisioning.ImageQuery, endpoint string) bool {
	return query.Source.Endpoint == "" || endpoint == "" || strings.TrimSuffix(endpoint, "/") == strings.TrimSuffix(query.Source.Endpoint, "/")
}

type product struct{ stream, version, arch string }

// parseProduct reads com.ubuntu.cloud[.STREAM]:server:VERSION:ARCH. Others' ids are of the default stream.
func parseProduct(id string) product {
	parsed, parts := product{stream: provisioning.DefaultStream}, strings.Split(id, ":")
	if stream, found := strings.CutPrefix(parts[0], "com.ubuntu.cloud."); found {
		parsed.stream = stream
	}
	if len(parts) == 4 {
		parsed.version, parsed.arch = parts[2], parts[3]
	}
	return parsed
}

type productsFile struct {
	header
	attributes
	// Aliases gives the attributes that follow from the value of another.
	Aliases  map[string]map[string]attributes `json:"_aliases"`
	Products map[string]struct {
		attributes
		Versions map[string]struct {
			attributes
			// Any attribute of an item can have aliases.
			Items map[string]map[string]any `json:"items"`
		} `json:"versions"`
	} `json:"products"`
}

// attributes can stand at every level of a products file.
type attributes struct {
	cloud
	ID        string `json:"id"`
	OS        string `json:"os"`
	Version   string `json:"version"`
	Arch      string `json:"arch"`
	Virt      string `json:"virt"`
	RootStore string `json:"root_store"`
}

// or fills in the blanks.
func (a attributes) or(b attributes) attributes {
	return attributes{
		cloud: cloud{cmp.Or(a.Region, b.Region), cmp.Or(a.Endpoint, b.Endpoint)},
		ID:    cmp.Or(a.ID, b.ID), OS: cmp.Or(a.OS, b.OS), Version: cmp.Or(a.Version, b.Version),
		Arch: cmp.Or(a.Arch, b.Arch), Virt: cmp.Or(a.Virt, b.Virt), RootStore: cmp.Or(a.RootStore, b.RootStore),
	}
}

func (f *productsFile) attributesOf(item map[string]any) attributes {
	text := func(name string) string {
		written, _ := item[name].(string)
		return written
	}
	own := attributes{
		cloud: cloud{text("region"), text("endpoint")},
		ID:    text("id"), OS: text("os"), Version: text("version"), Arch: text("arch"), Virt: text("virt"), RootStore: text("root_store"),
	}
	for _, name := range slices.Sorted(maps.Keys(f.Aliases)) {
		own = f.Aliases[name][text(name)].or(own)
	}
	return own
}

// newest holds the latest build of each kind of image. A key has no id.
type newest map[provisioning.Image]build

type build struct{ serial, id string }

func (n newest) add(file *productsFile, query provisioning.ImageQuery) {
	for id, entry := range file.Products {
		product := parseProduct(id)
		if product.stream != query.Stream {
			continue
		}
		inherited := entry.or(file.attributes).or(attributes{OS: "ubuntu", Version: product.version, Arch: product.arch})
		for serial, version := range entry.Versions {
			for _, written := range version.Items {
				item := file.attributesOf(written).or(version.attributes).or(inherited)
				if template := downloadOf(written, query); template != "" {
					item.ID, item.Region = template, query.Region
				}
				if item.ID != "" && (query.Region == "" || item.Region == query.Region) && servesEndpoint(query, item.Endpoint) {
					n.keep(item.kind(query.Stream), build{serial, item.ID})
				}
			}
		}
	}
}

// downloadOf returns the template for an item that is a disk to boot from, or "".
func downloadOf(item map[string]any, query provisioning.ImageQuery) string {
	path, _ := item["path"].(string)
	checksum, _ := item["sha256"].(string)
	if !query.Downloads || item["ftype"] != "disk1.img" || checksum == "" || !fs.ValidPath(path) {
		return ""
	}
	address, err := addressOf(query.Source.URL, path)
	if err != nil {
		return ""
	}
	return document.Download{URL: address, SHA256: checksum}.Template()
}

func (n newest) keep(kind provisioning.Image, candidate build) {
	if best := n[kind]; cmp.Or(cmp.Compare(candidate.serial, best.serial), cmp.Compare(candidate.id, best.id)) > 0 {
		n[kind] = candidate
	}
}

func (a attributes) kind(stream string) provisioning.Image {
	base, err := constraints.ParseBase(a.Version) // such as centos7
	if err != nil {
		base = constraints.Base{Name: strings.ToLower(a.OS), Version: a.Version}
	}
	return provisioning.Image{
		Stream: stream, Region: a.Region, OS: base.Name, Version: base.Version,
		Arch: a.Arch, VirtType: a.Virt, RootStorageType: a.RootStore,
	}
}

func (n newest) images() []provisioning.Image {
	var images []provisioning.Image
	for image, build := range n {
		image.ID = build.id
		image.Series = constraints.Base{Name: image.OS, Version: image.Version}.Series()
		images = append(images, image)
	}
	slices.SortFunc(images, provisioning.Image.Compare)
	return images
}
