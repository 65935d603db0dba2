package dialect

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"rollcall/domain/dialect/ansible"
	"rollcall/domain/dialect/dataplane"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/stream"
	"rollcall/domain/value"
)

const (
	yamlType = "application/yaml"
	jsonType = "application/json"
)

// Format is a way to write an inventory.
type Format struct {
	Name      string
	MediaType string
	// FileName ends as Ansible needs it to.
	FileName string
	// Output refuses an inventory that the format cannot carry.
	Output func(*inventory.Inventory) (stream.Output, error)
}

// Formats returns every format, the default first.
func Formats() []Format {
	return []Format{
		{"yaml", yamlType, "inventory.yml", refusingNone(ansible.YAML)},
		{"json", jsonType, "inventory.json", refusingNone(ansible.JSON)},
		{"ini", "text/plain; charset=utf-8", "inventory.ini", ansible.INI},
		{"script", jsonType, "inventory-list.json", refusingNone(ansible.Script)},
		{"secret", yamlType, "inventory-secret.yml", refusingNone(dataplane.Secrets)},
	}
}

// Purpose says what the format is for.
func (f Format) Purpose() string {
	return map[string]string{
		"yaml":   "An inventory file for ansible-playbook -i. It carries every value, !vault and !unsafe too.",
		"json":   "The same inventory file as JSON, for ansible-playbook -i and for programs.",
		"ini":    "An inventory file for tools that read only INI. It cannot carry !vault or !unsafe values.",
		"script": "What an inventory script prints for --list. It is for programs that read that, and is no file for -i.",
		"secret": "Kubernetes Secrets that hold the inventory, as the OpenStack data plane operator makes them.",
	}[f.Name]
}

func refusingNone(output func(*inventory.Inventory) stream.Output) func(*inventory.Inventory) (stream.Output, error) {
	return func(inv *inventory.Inventory) (stream.Output, error) { return output(inv), nil }
}

// FormatNamed returns the format of a name, or the default for none.
func FormatNamed(name string) (Format, error) {
	return chooseFormat(name, Formats(), func(f Format) string { return f.Name })
}

// ClassFormat is a way to write machine classes.
type ClassFormat struct {
	Name      string
	MediaType string
	FileName  string

	content func(*Classes, *fault.Report) ([]any, error)
	// omits is nil for a format that holds all.
	omits func(*Classes, *fault.Report)
}

// ClassFormats returns every format, the default first.
func ClassFormats() []ClassFormat {
	return []ClassFormat{
		{"yaml", yamlType, "classes.yml", (*Classes).listing, nil},
		{"json", jsonType, "classes.json", (*Classes).listing, nil},
		{"gardener", jsonType, "gardener-values.json", (*Classes).gardenerValues, (*Classes).omittedByGardener},
		{"mcm", yamlType, "mcm-manifests.yml", (*Classes).manifests, (*Classes).omittedByMCM},
		{"checksums", jsonType, "checksums.json", (*Classes).checksums, nil},
	}
}

// Purpose says what the format is for.
func (f ClassFormat) Purpose() string {
	return map[string]string{
		"yaml":      "Each class as Rollcall builds VMs from it, to read or to compare.",
		"json":      "The same classes as JSON, for programs.",
		"gardener":  "Values for the machine class chart of Gardener's vSphere extension.",
		"mcm":       "Kubernetes manifests for machine-controller-manager.",
		"checksums": "The checksums that a cluster's machine deployments have.",
	}[f.Name]
}

// ClassFormatNamed returns the format of a name, or the default for none.
func ClassFormatNamed(name string) (ClassFormat, error) {
	return chooseFormat(name, ClassFormats(), func(f ClassFormat) string { return f.Name })
}

// Omissions says what of the classes the format cannot express.
func (f ClassFormat) Omissions(classes *Classes) []string { return classes.omissions(f.omits) }

// Write returns the classes in the format. What the format cannot hold is a warning in the report, and at the top of the text.
func (f ClassFormat) Write(classes *Classes, report *fault.Report) ([]byte, error) {
	if classes.Assign && f.Name != "mcm" {
		return nil, fault.New(fault.Invalid, "Checksums are assigned in manifests; ask for the format mcm.")
	}
	objects, err := f.content(classes, report)
	if err = cmp.Or(err, report.Err()); err != nil {
		return nil, err
	}
	var out []byte
	for _, omission := range f.Omissions(classes) {
		out = append(out, "# Warning: "+strings.Join(strings.Fields(omission), " ")+"\n"...)
	}
	for i, object := range objects {
		encoded, err := json.MarshalIndent(object, "", "  ")
		if err != nil {
			return nil, fmt.Errorf("write classes: %w", err)
		}
		if f.MediaType == jsonType {
			return append(encoded, '\n'), nil
		}
		var tree value.Value
		if err := tree.UnmarshalJSON(encoded); err != nil {
			return nil, fmt.Errorf("write classes: %w", err)
		}
		if i > 0 {
			out = append(out, "---\n"...)
		}
		out = tree.AppendYAML(out)
	}
	return out, nil
}

func chooseFormat[F any](name string, formats []F, nameOf func(F) string) (none F, _ error) {
	var names []string
	for _, format := range formats {
		if nameOf(format) == name || name == "" {
			return format, nil
		}
		names = append(names, nameOf(format))
	}
	return none, fault.New(fault.Invalid, "There is no format %.40q; %s", name, fault.Suggest(name, names))
}
