package web

import (
	"fmt"
	"strings"

	"github.com/a-h/templ"
)

// Tone is the colour of a state.
type Tone string

// The tones.
const (
	Idle Tone = "idle"
	Good Tone = "good"
	Busy Tone = "busy"
	Warn Tone = "warn"
	Bad  Tone = "bad"
)

func (t Tone) icon() string {
	switch t {
	case Good:
		return "circle-check"
	case Warn:
		return "triangle-alert"
	case Bad:
		return "circle-alert"
	default:
		return "info"
	}
}

// Look is how a state is shown: by colour, shape and word together.
type Look struct {
	Tone Tone
	// Icon is one of static/src/icons.txt.
	Icon  string
	Label string
}

// Link is a label that leads somewhere.
type Link struct {
	Label, URL string
}

// Heading is the top of a page.
type Heading struct {
	Title string
	// Above are the pages that lead to this one.
	Above []Link
	// Badge follows the title.
	Badge templ.Component
	About string
}

// Confirmation is a button that asks before it acts.
type Confirmation struct {
	// ID is unique on the page.
	ID string
	// Label is on the button, and Verb on the one that confirms.
	Label, Icon, Verb string
	// Class styles the button: "primary", "quiet", "compact".
	Class    string
	Question string
	// Action is where the form is posted.
	Action      string
	Destructive bool
}

// Share is one part of a bar.
type Share struct {
	Look
	Count int
}

func (s Share) counted() Look {
	return Look{s.Tone, s.Icon, number(s.Count) + " " + strings.ToLower(s.Label)}
}

// slice is where a share lies in its bar.
type slice struct {
	tone     Tone
	x, width string
}

func slicesOf(shares []Share) (parts []slice) {
	total, before := 0, 0
	for _, share := range shares {
		total += share.Count
	}
	for _, share := range shares {
		if share.Count > 0 && share.Tone != Idle {
			// One failure among thousands must still be seen.
			width := max(float64(share.Count)/float64(total), 0.005)
			parts = append(parts, slice{share.Tone, percent(min(float64(before)/float64(total), 1-width)), percent(width)})
		}
		before += share.Count
	}
	return parts
}

func percent(fraction float64) string { return fmt.Sprintf("%.2f%%", 100*fraction) }

func currentIf(is bool) templ.Attributes {
	if !is {
		return nil
	}
	return templ.Attributes{"aria-current": "page"}
}

// opens makes a button open the Dialog with the given id.
func opens(dialog string) templ.Attributes {
	return templ.Attributes{"type": "button", "commandfor": dialog, "command": "show-modal"}
}

// loadsDialog makes a button fetch a Dialog and open it.
func loadsDialog(address string) templ.Attributes {
	return templ.Attributes{"type": "button", "hx-get": address, "hx-target": "#dialog"}
}

// posts makes a form post without leaving the page, so that a refusal, which
// lands in its .outcome, loses nothing that was typed.
func posts(action string) templ.Attributes {
	return templ.Attributes{"method": "post", "action": action, "hx-post": action, "hx-target": "find .outcome", "hx-sync": "this:drop"}
}

// filters makes a search form replace one part of the page as someone types. The form gives the address its query.
func filters(path, id string) templ.Attributes {
	return templ.Attributes{
		"role": "search", "action": path, "hx-get": path, "hx-trigger": "input delay:150ms", "hx-sync": "this:replace",
		"hx-target": "#" + id, "hx-select": "#" + id, "hx-swap": "outerHTML", "hx-replace-url": "true",
	}
}
