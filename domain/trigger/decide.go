// Package trigger decides whether a rollout starts, and why. It does no I/O.
package trigger

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/rollout"
	"rollcall/domain/source"
)

// The types of cause that a decision gives.
const (
	Manual       = "Manual"
	ImageChange  = "ImageChange"
	ConfigChange = "ConfigChange"
)

// Request asks for a rollout.
type Request struct {
	// Latest looks up where the tags of automatic triggers point now.
	Latest bool
	// Force starts a rollout whatever has changed. With Latest, it also looks up the tags of manual triggers.
	Force bool
	// Exclude lists ImageChange or ConfigChange, to leave those triggers out.
	Exclude []string
}

// NodeSet is what the decision needs to know of one.
type NodeSet struct {
	Name     string
	Paused   bool
	Triggers document.Triggers
	// Suspended is set from a rollback until a person resumes the triggers. Only Force gets past it.
	Suspended bool
	// Written is the document's own value for each image target.
	Written map[string]string
	// Images is what triggers have laid over those so far.
	Images inventory.Images
	// Digest is that of the revision which the documents and Images compile to.
	Digest string
	// Version is that of the latest rollout, or 0.
	Version int
	// Previous returns the snapshot of that rollout, successful or not, or nil if it is gone.
	Previous func() (*Snapshot, error)
	// Resolve returns the image that a STREAM:TAG points at, or "" if there is none.
	Resolve func(from string) (string, error)
}

// Snapshot is what a rollout shipped, as far as later decisions need it. It is
// stored as JSON, so its tags are a format.
type Snapshot struct {
	Digest string           `json:"digest"`
	Images inventory.Images `json:"images,omitempty"`
}

// Decision is a rollout to start or, if it has no causes, the reason for none.
type Decision struct {
	Message string
	Causes  []rollout.Cause
	// Version and Images are to be saved with the rollout, and only with it.
	Version int
	Images  inventory.Images
}

// Starts reports whether the decision is to start a rollout.
func (d Decision) Starts() bool { return len(d.Causes) > 0 }

// Decide judges a request. A paused node set is an Invalid fault, and a trigger
// that has never had an image an Unresolved one, even when forced.
func Decide(set NodeSet, request Request) (Decision, error) {
	if err := check(set, request); err != nil {
		return Decision{}, err
	}
	if set.Suspended && !request.Force {
		return Decision{Message: "the triggers are suspended since a rollback"}, nil
	}
	images, err := resolve(set, request)
	if err != nil {
		return Decision{}, err
	}
	previous, err := previousOf(set, request)
	if err != nil {
		return Decision{}, err
	}
	if err := checkResolved(set, images); err != nil {
		return Decision{}, err
	}
	start := func(message string, causes ...rollout.Cause) (Decision, error) {
		return Decision{Message: message, Causes: causes, Version: set.Version + 1, Images: images}, nil
	}
	if request.Force {
		return start("manual change", rollout.Cause{Type: Manual})
	}
	if causes := imageCauses(set.Triggers.Images, images, previous.Images); len(causes) > 0 {
		return start("image change", causes...)
	}
	changed := set.Version == 0 || set.Digest != previous.Digest || !maps.Equal(Values(set.Written, set.Images), Values(set.Written, images))
	if changed && set.Triggers.ConfigChange && !slices.Contains(request.Exclude, ConfigChange) {
		return start("config change", rollout.Cause{Type: ConfigChange})
	}
	return Decision{Message: "no trigger has seen a change"}, nil
}

func check(set NodeSet, request Request) error {
	for _, excluded := range request.Exclude {
		if known := []string{ConfigChange, ImageChange, Manual}; !slices.Contains(known, excluded) {
			return fault.New(fault.Invalid, "excludeTriggers has %.80q, which is no type of trigger; %s", excluded, fault.Suggest(excluded, known))
		}
	}
	if set.Paused {
		return Paused(set.Name)
	}
	var report fault.Report
	set.Triggers.Check(slices.Sorted(maps.Keys(set.Written)), source.TopOf(fieldsOnly{}).Field("spec", "triggers"), &report)
	return report.Err()
}

// Paused returns the refusal of anything that would start on a paused node set.
func Paused(name string) error {
	return fault.New(fault.Invalid, "Node set %s is paused, so nothing starts on it; remove spec.paused first.", name)
}

// fieldsOnly is the origin of a document whose text is not at hand.
type fieldsOnly struct{}

func (fieldsOnly) Position(path source.Path) fault.Position {
	return fault.Position{Field: path.String()}
}

// previousOf spares a forced request, which compares nothing and so needs no history.
func previousOf(set NodeSet, request Request) (*Snapshot, error) {
	if set.Version == 0 || request.Force {
		return &Snapshot{}, nil
	}
	previous, err := set.Previous()
	if err != nil {
		return nil, fmt.Errorf("read rollout %d of %s: %w", set.Version, set.Name, err)
	}
	if previous == nil {
		return nil, fault.New(fault.NotFound, "Rollout %d of %s is gone, so there is nothing to compare with; force a rollout.", set.Version, set.Name)
	}
	return previous, nil
}

func checkResolved(set NodeSet, images inventory.Images) error {
	var unresolved []string
	remedy := "point the tag at an image, then roll out with latest"
	for _, trigger := range set.Triggers.Images {
		if lastImage(trigger, images) == "" {
			unresolved = append(unresolved, trigger.From)
			if !trigger.Automatic {
				remedy = "point the tag at an image, then roll out by hand (force and latest), since its trigger is not automatic"
			}
		}
	}
	if len(unresolved) == 0 {
		return nil
	}
	return fault.New(fault.Unresolved, "Node set %s has no image from %s yet; %s.", set.Name, strings.Join(unresolved, " and "), remedy)
}

// imageCauses judges each automatic trigger alone.
func imageCauses(triggers []document.ImageTrigger, images, previous inventory.Images) []rollout.Cause {
	var causes []rollout.Cause
	for _, trigger := range triggers {
		if trigger.Automatic && moved(trigger, previous, lastImage(trigger, images)) {
			causes = append(causes, rollout.Cause{Type: ImageChange, From: trigger.From})
		}
	}
	return causes
}

// lastImages returns what a trigger last applied to each of its targets that it
// has reached. Going by target keeps apart two triggers that share a tag.
func lastImages(trigger document.ImageTrigger, images inventory.Images) []string {
	var last []string
	for _, target := range trigger.To {
		if image := images[target]; image.From == trigger.From && image.Last != "" {
			last = append(last, image.Last)
		}
	}
	return last
}

func lastImage(trigger document.ImageTrigger, images inventory.Images) string {
	return cmp.Or(lastImages(trigger, images)...)
}

// moved reports whether an image is news to a trigger.
func moved(trigger document.ImageTrigger, images inventory.Images, image string) bool {
	return !slices.Equal(slices.Compact(lastImages(trigger, images)), []string{image})
}
