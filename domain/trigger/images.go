package trigger

import (
	"fmt"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/inventory"
)

// resolve returns the node set's images after a look at the tags that the request covers.
func resolve(set NodeSet, request Request) (inventory.Images, error) {
	images := Settle(set.Images, set.Written)
	for target, image := range images {
		follows := func(trigger document.ImageTrigger) bool { return slices.Contains(trigger.To, target) }
		if !slices.ContainsFunc(set.Triggers.Images, follows) {
			image.Last = "" // the image stays, and a trigger that comes back is a new one
			images[target] = image
		}
	}
	if !request.Latest || slices.Contains(request.Exclude, ImageChange) {
		return images, nil
	}
	for _, trigger := range set.Triggers.Images {
		if !trigger.Automatic && !request.Force {
			continue
		}
		ref, err := set.Resolve(trigger.From)
		if err != nil {
			return nil, fmt.Errorf("look up %s: %w", trigger.From, err)
		}
		if ref == "" {
			continue
		}
		always := request.Force || moved(trigger, images, ref)
		for _, target := range trigger.To {
			if written := set.Written[target]; always || images.Value(target, written) == "" {
				images[target] = inventory.Image{From: trigger.From, Last: ref, Ref: ref, Over: written}
			}
		}
	}
	return images, nil
}

// Settle returns the images as they stand after an edit of the document: those of
// removed targets are gone, and an edited value keeps winning if it is edited back.
func Settle(images inventory.Images, written map[string]string) inventory.Images {
	settled := inventory.Images{}
	for target, image := range images {
		if value, exists := written[target]; exists {
			if value != image.Over {
				image.Over = ""
			}
			settled[target] = image
		}
	}
	return settled
}

// Values returns the image in effect for each target.
func Values(written map[string]string, images inventory.Images) map[string]string {
	values := make(map[string]string, len(written))
	for target, value := range written {
		values[target] = images.Value(target, value)
	}
	return values
}

// RollBack returns the images after a rollback to a revision that had the given
// values. Each that a trigger has set goes back. The trigger remembers the image
// that it last applied, so that only a new move of the tag fires it.
func RollBack(images inventory.Images, written, earlier map[string]string) inventory.Images {
	restored := Settle(images, written)
	for target, image := range restored {
		if image.Covers(written[target]) {
			image.Ref, image.Over = earlier[target], written[target]
			restored[target] = image
		}
	}
	return restored
}
