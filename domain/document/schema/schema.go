// Package schema describes Rollcall's documents as JSON Schema, for editors. It is
// made from the types that documents are decoded into, so it knows the same fields
// and shapes. Checks of values are left to planning.
package schema

import (
	"encoding"
	"reflect"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"rollcall/domain/document"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

// draft is the latest that YAML editors agree on.
const draft = "http://json-schema.org/draft-07/schema#"

// Documents returns the schema of a document of any kind.
func Documents() *jsonschema.Schema {
	kinds := &jsonschema.Schema{}
	metadata := of(reflect.TypeFor[document.Metadata]())
	metadata.Required = []string{"name"}
	root := &jsonschema.Schema{
		Schema:   draft,
		Title:    "Rollcall document",
		Type:     "object",
		Required: []string{"apiVersion", "kind", "metadata"},
		Properties: map[string]*jsonschema.Schema{
			"apiVersion": {Const: new(any(document.APIVersion))},
			"kind":       kinds,
			"metadata":   metadata,
			"spec":       {Description: "The fields depend on the kind."},
		},
		AdditionalProperties: nothing(),
	}
	for _, kind := range document.Kinds() {
		kinds.Enum = append(kinds.Enum, string(kind))
		root.AllOf = append(root.AllOf, &jsonschema.Schema{
			If:   &jsonschema.Schema{Required: []string{"kind"}, Properties: map[string]*jsonschema.Schema{"kind": {Const: new(any(string(kind)))}}},
			Then: &jsonschema.Schema{Properties: map[string]*jsonschema.Schema{"spec": of(reflect.TypeOf(kind.NewSpec()))}},
		})
	}
	return root
}

// of follows the decoder of package source, to which any single value is text, and an empty field is absent.
func of(t reflect.Type) *jsonschema.Schema {
	typed := func(names ...string) *jsonschema.Schema { return &jsonschema.Schema{Types: append(names, "null")} }
	switch {
	case t == reflect.TypeFor[value.Value]():
		return &jsonschema.Schema{}
	case t == reflect.TypeFor[value.Map]():
		return typed("object")
	case t.Kind() == reflect.String, reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return typed("string", "number", "boolean")
	case t.Kind() == reflect.Pointer:
		return of(t.Elem())
	case t.Kind() == reflect.Int:
		return typed("integer")
	case t.Kind() == reflect.Bool:
		return typed("boolean")
	}
	described := typed("object")
	switch {
	case t.Kind() == reflect.Struct:
		described.Properties, described.AdditionalProperties = fieldsOf(t), nothing()
	case t.Kind() == reflect.Map:
		described.AdditionalProperties = of(t.Elem())
	case isEntry(t.Elem()):
		field, _ := t.Elem().FieldByName("Value")
		described.AdditionalProperties = of(field.Type)
	default:
		described = typed("array")
		described.Items = of(t.Elem())
	}
	return described
}

func fieldsOf(structure reflect.Type) map[string]*jsonschema.Schema {
	fields := map[string]*jsonschema.Schema{}
	for _, field := range reflect.VisibleFields(structure) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			fields[name] = of(field.Type)
		}
	}
	return fields
}

// isEntry reports whether a type is the element of a source.Ordered.
func isEntry(t reflect.Type) bool {
	return t.PkgPath() == reflect.TypeFor[source.File]().PkgPath() && strings.HasPrefix(t.Name(), "Entry[")
}

func nothing() *jsonschema.Schema { return &jsonschema.Schema{Not: &jsonschema.Schema{}} }
