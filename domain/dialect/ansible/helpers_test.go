package ansible_test

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rollcall/domain/dialect"
	"rollcall/domain/dialect/fileset"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/revision"
	"rollcall/domain/source"
)

// files are contents by path.
type files map[string]string

func (f files) write(t *testing.T) string {
	t.Helper()
	root := t.TempDir()
	for name, content := range f {
		path := filepath.Join(root, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(content), 0o600))
	}
	return root
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// imported is the result of reading and compiling some input.
type imported struct {
	docs   document.Set
	report fault.Report
	// inventories are by environment.
	inventories map[string]*inventory.Inventory
}

func load(t *testing.T, options dialect.Options, paths ...string) *imported {
	t.Helper()
	var all []source.File
	for _, path := range paths {
		found, err := fileset.Load(path)
		must(t, err)
		all = append(all, found...)
	}
	return read(options, all...)
}

func text(content string) *imported {
	return read(dialect.Options{}, source.File{Name: "body", Content: []byte(content)})
}

func read(options dialect.Options, all ...source.File) *imported {
	result := &imported{docs: document.Set{}, inventories: map[string]*inventory.Inventory{}}
	for _, doc := range dialect.Read(all, options, &result.report) {
		result.docs[doc.Key()] = doc
	}
	input := inventory.Input{Documents: result.docs, Digest: func(secret string) string { return secret }}
	revisions, _ := revision.Compile(revision.Input{Input: input}, &result.report)
	for environment, hierarchy := range inventory.Hierarchies(result.docs, &result.report) {
		result.inventories[environment] = &inventory.Inventory{
			Groups: hierarchy.Groups(),
			Reveal: func(_ *inventory.Set, variable inventory.Var) (string, bool) { return variable.Secret.Digest, true },
		}
	}
	for _, compiled := range revisions {
		inv := result.inventories[compiled.Key().Environment]
		inv.Sets = append(inv.Sets, compiled.Inventory)
	}
	return result
}

func (i *imported) inventory(t *testing.T) *inventory.Inventory {
	t.Helper()
	must(t, i.report.Err())
	return i.inventories[document.DefaultEnvironment]
}

func (i *imported) listing(t *testing.T) listing {
	t.Helper()
	return listingOf(t, i.inventory(t))
}

func listingOf(t *testing.T, inv *inventory.Inventory) listing {
	t.Helper()
	return parseListing(t, []byte(export(t, "script", inv)))
}

func export(t *testing.T, formatName string, inv *inventory.Inventory) string {
	t.Helper()
	format, err := dialect.FormatNamed(formatName)
	must(t, err)
	output, err := format.Output(inv)
	must(t, err)
	var written strings.Builder
	must(t, output(&written))
	return written.String()
}

func (i *imported) warnings() string {
	var lines []string
	for _, warning := range i.report.Warnings() {
		lines = append(lines, warning.String())
	}
	return strings.Join(lines, "\n")
}

func mentions(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is not in:\n%s", word, text)
		}
	}
}

// listing is each host's effective variables, and each group's hosts and children in order.
type listing struct {
	Hosts  map[string]map[string]any
	Groups map[string][]string
}

// parseListing leaves out the groups that a node set changes: its own, all and ungrouped.
func parseListing(t *testing.T, script []byte) listing {
	t.Helper()
	var groups map[string]struct {
		Hosts, Children []string
		HostVars        map[string]map[string]any
	}
	decoder := json.NewDecoder(bytes.NewReader(script))
	decoder.UseNumber()
	must(t, decoder.Decode(&groups))
	result := listing{Hosts: map[string]map[string]any{}, Groups: map[string][]string{}}
	for name, group := range groups {
		for _, host := range group.Hosts {
			if result.Hosts[host] = groups["_meta"].HostVars[host]; result.Hosts[host] == nil {
				result.Hosts[host] = map[string]any{}
			}
		}
		if !slices.Contains([]string{"_meta", "all", "ungrouped", "ungrouped_hosts", "inventory"}, name) {
			result.Groups[name] = slices.Concat(group.Hosts, group.Children)
		}
	}
	return result
}

// runAnsible runs one of the installed Ansible's programs, which must read every inventory that it is given.
func runAnsible(t *testing.T, program string, args ...string) []byte {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	command.Env = append(os.Environ(), "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED=1", "ANSIBLE_HOME="+t.TempDir(), "LC_ALL=C.UTF-8")
	var stderr bytes.Buffer
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", program, err, output, &stderr)
	}
	return output
}
