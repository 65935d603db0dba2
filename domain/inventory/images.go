package inventory

import (
	"slices"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/value"
)

// Images is what triggers have laid over a node set's document, by target.
type Images map[string]Image

// Image is what a trigger has done to one target. It is stored as JSON, so its tags are a format.
type Image struct {
	// From is the STREAM:TAG of the trigger.
	From string `json:"from"`
	// Last is where that tag pointed when the trigger last fired. It is empty once the trigger is removed.
	Last string `json:"last,omitempty"`
	// Ref is the image laid over the document. After a rollback it differs from Last.
	Ref string `json:"ref,omitempty"`
	// Over is the document's own value at that time.
	Over string `json:"over,omitempty"`
}

// Covers reports whether the image wins over the document's value: it does until
// that is edited, and whenever that is blank.
func (i Image) Covers(written string) bool {
	return i.Ref != "" && (written == "" || written == i.Over)
}

// Value returns the image in effect for a target, given the document's value.
func (images Images) Value(target, written string) string {
	if image := images[target]; image.Covers(written) {
		return image.Ref
	}
	return written
}

// LayOver puts the images right above template.images, which is the first of a template's layers.
func (images Images) LayOver(set *Set, spec *document.NodeSet) {
	var triggered []Layer
	written := spec.ImageTargets()
	for _, variable := range spec.Template.Images {
		if image := images[variable.Name]; image.Covers(written[variable.Name]) {
			stream, tag, _ := strings.Cut(image.From, ":")
			triggered = append(triggered, Layer{
				Source: Source{Kind: document.KindImageStream, Name: stream, Part: tag},
				Vars:   value.Map{{Name: variable.Name, Value: value.Literal(image.Ref)}},
			})
		}
	}
	if len(triggered) > 0 {
		set.Layers = slices.Insert(set.Layers, 1, triggered...)
	}
}

// TemplateImages returns the template's image variables, as triggers have left them.
func (s *Set) TemplateImages() map[string]string {
	images := map[string]string{}
	for _, layer := range s.Layers {
		if layer.Source.Kind != document.KindImageStream && layer.Source.Part != "template.images" {
			continue
		}
		for _, variable := range layer.Vars {
			if variable.Value.Kind() == value.KindString {
				images[variable.Name] = variable.Value.Text()
			}
		}
	}
	return images
}
