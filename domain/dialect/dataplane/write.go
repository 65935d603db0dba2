package dataplane

import (
	"encoding/base64"
	"maps"
	"slices"

	"rollcall/domain/dialect/ansible"
	"rollcall/domain/inventory"
	"rollcall/domain/value"
)

// Secrets returns a Kubernetes Secret for each node set, with its inventory as YAML.
func Secrets(inv *inventory.Inventory) ([]byte, error) {
	var out []byte
	for _, set := range inv.Sets {
		text, err := ansible.YAML(&inventory.Inventory{Sets: []*inventory.Set{set}, Reveal: inv.Reveal})
		if err != nil {
			return nil, err
		}
		if len(out) > 0 {
			out = append(out, "---\n"...)
		}
		out = value.Mapping(value.Map{
			{Name: "apiVersion", Value: value.String("v1")},
			{Name: "kind", Value: value.String("Secret")},
			{Name: "metadata", Value: secretMetadata(set)},
			{Name: "data", Value: value.Mapping(value.Map{{Name: "inventory", Value: value.String(base64.StdEncoding.EncodeToString(text))}})},
		}).AppendYAML(out)
	}
	return out, nil
}

func secretMetadata(set *inventory.Set) value.Value {
	metadata := value.Map{{Name: "name", Value: value.String("dataplanenodeset-" + set.Name())}}
	if namespace := set.Metadata.Annotations[namespaceAnnotation]; namespace != "" {
		metadata.Add("namespace", value.String(namespace))
	}
	var labels value.Map
	for _, name := range slices.Sorted(maps.Keys(set.Metadata.Labels)) {
		labels.Add(name, value.String(set.Metadata.Labels[name]))
	}
	if len(labels) > 0 {
		metadata.Add("labels", value.Mapping(labels))
	}
	return value.Mapping(metadata)
}
