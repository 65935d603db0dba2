package api

import (
	"encoding/json"
	"io"
	"path"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"rollcall/domain/document"
	"rollcall/domain/value"
)

// documentShape describes a document of any kind.
type documentShape struct {
	APIVersion string            `json:"apiVersion"`
	Kind       string            `json:"kind"`
	Metadata   document.Metadata `json:"metadata"`
	Spec       anyObject         `json:"spec"`
}

type anyObject struct {
	_ struct{} `additionalProperties:"true"`
}

type countOrPercentage struct{}

func (countOrPercentage) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{OneOf: []*huma.Schema{{Type: huma.TypeInteger}, {Type: huma.TypeString, Pattern: "^[0-9]+%$"}}}
}

// description leaves out huma's own pages, which load scripts from another host.
func description() huma.Config {
	schemas := huma.NewMapRegistry("#/components/schemas/", schemaName)
	for actual, described := range map[reflect.Type]reflect.Type{
		reflect.TypeFor[document.Document](): reflect.TypeFor[documentShape](),
		reflect.TypeFor[document.Amount]():   reflect.TypeFor[countOrPercentage](),
		reflect.TypeFor[value.Value]():       reflect.TypeFor[any](),
		reflect.TypeFor[value.Map]():         reflect.TypeFor[anyObject](),
	} {
		schemas.RegisterTypeAlias(actual, described)
	}
	format := huma.Format{Marshal: func(w io.Writer, body any) error { return json.NewEncoder(w).Encode(body) }, Unmarshal: json.Unmarshal}
	return huma.Config{
		OpenAPI: &huma.OpenAPI{
			OpenAPI:  "3.1.0",
			Info:     &huma.Info{Title: "Rollcall", Version: "1"},
			Servers:  []*huma.Server{{URL: Prefix}},
			Security: []map[string][]string{{"token": {}}},
			Components: &huma.Components{
				Schemas:         schemas,
				SecuritySchemes: map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}},
			},
		},
		OpenAPIPath:   "/openapi",
		Formats:       map[string]huma.Format{mediaJSON: format, "json": format},
		DefaultFormat: mediaJSON,
	}
}

// schemaName includes the package, since a Machine of a fleet is not that of a rollout.
func schemaName(t reflect.Type, hint string) string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	name, pkg := huma.DefaultSchemaNamer(t, hint), path.Base(t.PkgPath())
	if strings.HasPrefix(t.PkgPath(), "rollcall/domain/fleet/") && pkg != "inputs" {
		pkg = "fleet" // whichever room it is in, but the Version of an input is not that of a document
	}
	if pkg == "api" || pkg == "paging" || t.Name() == "" || strings.EqualFold(pkg, name) {
		return name
	}
	return strings.ToUpper(pkg[:1]) + pkg[1:] + name
}
