package dataplane

import (
	"bufio"
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"slices"

	"rollcall/domain/dialect/ansible"
	"rollcall/domain/inventory"
	"rollcall/domain/stream"
	"rollcall/domain/value"
)

// Secrets returns a Kubernetes Secret for each node set, with its inventory as YAML.
func Secrets(inv *inventory.Inventory) stream.Output {
	return func(to io.Writer) error {
		out := bufio.NewWriter(to) // which keeps its first error for Flush
		for i, set := range inv.Sets {
			if i > 0 {
				fmt.Fprintln(out, "---")
			}
			metadata := value.Member{Name: "metadata", Value: secretMetadata(set)}.AppendYAML(nil, 0)
			fmt.Fprintf(out, "apiVersion: v1\nkind: Secret\n%sdata:\n  inventory: \"", metadata)
			encoder := base64.NewEncoder(base64.StdEncoding, out)
			if err := cmp.Or(ansible.YAML(&inventory.Inventory{Sets: []*inventory.Set{set}, Reveal: inv.Reveal})(encoder), encoder.Close()); err != nil {
				return err
			}
			fmt.Fprintln(out, `"`)
		}
		return out.Flush()
	}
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
