package compat

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"

	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document/schema"
)

func TestReleasedRoutesRemain(t *testing.T) {
	t.Parallel()
	var routes []string
	check(chi.Walk(servertest.Start(t).Routes(), func(method, pattern string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		routes = append(routes, method+" "+pattern)
		return nil
	}))
	wantLines(t, "routes.txt", routes)
}

func TestReleasedAPIRemains(t *testing.T) {
	t.Parallel()
	answer := servertest.Start(t).Do("GET /openapi.json", "").Want(http.StatusOK)
	old, today := bothVersions("openapi.json", []byte(answer.Body))
	for _, broken := range apiBreaks(old, today) {
		t.Error(broken)
	}
}

func TestReleasedDocumentFieldsRemain(t *testing.T) {
	t.Parallel()
	old, today := bothVersions("documents.json", must(json.Marshal(schema.Documents())))
	for _, broken := range (place{sent: true}).breaks(old, today) {
		t.Error(broken)
	}
}

type object = map[string]any

func bothVersions(fixture string, text []byte) (old, today object) {
	check(json.Unmarshal(text, &today))
	check(json.Unmarshal([]byte(released(fixture, string(text))), &old))
	return old, today
}

// apiBreaks compares references by name, since generated clients name their types after the components.
func apiBreaks(old, today object) []string {
	components := func(api object) object { return api["components"].(object)["schemas"].(object) }
	sent := map[string]bool{}
	markSent(old["paths"], components(old), sent)
	broken := place{path: "paths"}.breaks(old["paths"], today["paths"])
	for _, name := range slices.Sorted(maps.Keys(components(old))) {
		broken = append(broken, place{name, sent[name]}.breaks(components(old)[name], components(today)[name])...)
	}
	return broken
}

// markSent finds the components that requests are made of.
func markSent(node any, components object, sent map[string]bool) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			markSent(item, components, sent)
		}
	case object:
		if ref, refers := node["$ref"].(string); refers && !sent[path.Base(ref)] {
			sent[path.Base(ref)] = true
			markSent(components[path.Base(ref)], components, sent)
		}
		for key, child := range node {
			if key != "responses" {
				markSent(child, components, sent)
			}
		}
	}
}

var (
	prose  = []string{"description", "summary", "title", "examples", "tags"}
	limits = []string{"type", "enum", "const", "pattern", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"}
)

// place is a part of a description. What users send there may not come under new demands.
type place struct {
	path string
	sent bool
}

func (p place) child(key string) place {
	return place{p.path + " > " + key, p.sent || key == "parameters" || key == "requestBody"}
}

func (p place) say(format string, values ...any) []string {
	return []string{p.path + ": " + fmt.Sprintf(format, values...)}
}

// breaks lists what the old description promised and today's does not.
func (p place) breaks(old, today any) []string {
	if today == nil && old != nil {
		return p.say("is gone")
	}
	switch old := old.(type) {
	case object:
		if today, same := today.(object); same {
			return p.objectBreaks(old, today)
		}
	case []any:
		if today, same := today.([]any); same {
			return p.listBreaks(old, today)
		}
	default:
		if old == today {
			return nil
		}
	}
	return p.say("changed from %v to %v", old, today)
}

func (p place) objectBreaks(old, today object) (broken []string) {
	// The keys of properties are the names of fields, even one that is called description or required.
	keywords := !strings.HasSuffix(p.path, " > properties")
	for _, key := range slices.Sorted(maps.Keys(old)) {
		mayChange := slices.Contains(prose, key) || p.sent && key == "required"
		if !keywords || !mayChange {
			broken = append(broken, p.child(key).breaks(old[key], today[key])...)
		}
	}
	if keywords {
		for _, demand := range p.demands(today) {
			if !slices.Contains(p.demands(old), demand) {
				broken = append(broken, p.say("now demands %s", demand)...)
			}
		}
	}
	return broken
}

// demands lists what a route or a schema asks of the sender.
func (p place) demands(node object) (all []string) {
	parameters, _ := node["parameters"].([]any)
	for _, parameter := range parameters {
		if parameter.(object)["required"] == true {
			all = append(all, fmt.Sprint("the parameter ", parameter.(object)["name"]))
		}
	}
	if body, _ := node["requestBody"].(object); body["required"] == true {
		all = append(all, "a body")
	}
	if !p.sent {
		return all
	}
	fields, _ := node["required"].([]any)
	for _, field := range fields {
		all = append(all, fmt.Sprint("the field ", field))
	}
	for _, limit := range limits {
		if node[limit] != nil {
			all = append(all, "a certain "+limit)
		}
	}
	if node["additionalProperties"] == false {
		all = append(all, "no other fields")
	}
	return all
}

// listBreaks compares each old item with the closest of today's, since order means nothing.
func (p place) listBreaks(old, today []any) (broken []string) {
	for i, item := range old {
		var closest []string
		if _, nested := item.(object); !nested || len(today) == 0 {
			closest = p.say("%v is gone", item)
		}
		for _, candidate := range today {
			found := p.child(fmt.Sprint(i)).breaks(item, candidate)
			if closest == nil || len(found) < len(closest) {
				closest = found
			}
			if len(closest) == 0 {
				break
			}
		}
		broken = append(broken, closest...)
	}
	return broken
}
