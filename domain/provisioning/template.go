package provisioning

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rollcall/domain/constraints"
	"rollcall/domain/document"
	"rollcall/domain/source"
)

// Pin is a template that a pool took from an image source. The pool keeps it for
// as long as it asks for the same, so that a mirror never replaces a machine.
type Pin struct {
	Template string `json:"template"`
	For      Demand `json:"for"`
}

// Demand is what a pool asks of image sources.
type Demand struct {
	Image      document.ImageName `json:"image"`
	Arch       string             `json:"arch"`
	Cloud      string             `json:"cloud"`
	Region     string             `json:"region,omitempty"`
	Stream     string             `json:"stream"`
	Generation string             `json:"generation,omitempty"`
}

func (m *machine) demand(pool *document.Pool) Demand {
	return Demand{
		Image: m.wantedImage(), Arch: cmp.Or(m.constraints[constraints.Arch], defaultArch), Cloud: m.cloudName, Region: m.cloud.Region,
		Stream: cmp.Or(m.cloud.Defaults.ImageStream, DefaultStream), Generation: pool.Generation,
	}
}

func (s *Set) pinned(demand Demand) bool {
	return s != nil && s.Pool != nil && s.Pool.Pin.For == demand
}

// Remembers reports whether compiling a node set makes use of its earlier revision.
func Remembers(doc *document.Document) bool {
	spec := doc.Spec.(*document.NodeSet)
	return spec.Pool != nil || len(spec.Template.Applications) > 0 ||
		slices.ContainsFunc(spec.Nodes, func(node source.Entry[document.Node]) bool { return len(node.Value.Applications) > 0 })
}

// PoolQueries returns the sources that Fit needs for a node set. earlier may be nil.
func PoolQueries(doc *document.Document, documents document.Set, earlier *Set) []ImageQuery {
	pool := doc.Spec.(*document.NodeSet).Pool
	if pool == nil {
		return nil
	}
	if m := gather(doc, documents).member(""); m.constraints[constraints.ImageID] == "" && !earlier.pinned(m.demand(pool)) {
		return m.queries()
	}
	return nil
}

// fitImage takes the template from image-id, else from the cloud's images, else from its sources.
func (m *machine) fitImage(pool *document.Pool, earlier *Set, catalogue Catalogue) {
	demand := m.demand(pool)
	pool.Image, pool.Template = demand.Image, m.constraints[constraints.ImageID]
	otherArch := m.constraints[constraints.Arch] != "" && slices.ContainsFunc(m.cloud.Images, func(image document.Image) bool {
		return image.ImageName == demand.Image && cmp.Or(image.Arch, defaultArch) != demand.Arch
	})
	switch {
	case pool.Template != "", len(m.queries()) == 0 && !otherArch:
		return
	case earlier.pinned(demand):
		m.set.Pool.Pin = earlier.Pool.Pin
	default:
		m.set.Pool.Pin = Pin{Template: m.newestTemplate(demand, catalogue), For: demand}
	}
	pool.Template = m.set.Pool.Pin.Template
}

// newestTemplate stands a broken source's last good answer in for it, rather than choosing another's image.
func (m *machine) newestTemplate(demand Demand, catalogue Catalogue) string {
	var images []Image
	var failures strings.Builder
	for _, query := range m.queries() {
		images = append(images, m.matching(catalogue.Images(query))...)
		if listing, read := catalogue[query]; !read || listing.Error != "" {
			cause := cmp.Or(listing.Error, "not read, which takes an operator and documents without errors")
			fmt.Fprintf(&failures, "; image source %q: %s", query.Source.Name, cause)
		}
	}
	images = slices.DeleteFunc(images, func(image Image) bool { return image.Arch != demand.Arch || demand.Image.Version == "" })
	at := m.set.origin("pool", "image")
	if len(images) == 0 {
		m.report(refused, at, "cloud %s has no image %s for %s, in its images or its sources; add one, or correct the name and version%s",
			m.cloudName, demand.Image, demand.Arch, &failures)
		return ""
	}
	template := slices.MinFunc(images, Image.Compare).ID
	if failures.Len() > 0 {
		m.report(notice, at, "template %s comes from what the sources last listed%s", template, &failures)
	}
	return template
}
