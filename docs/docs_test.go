// Package docs_test holds the manual to the code: its reference, its examples and its links.
// The commands of the tutorial, the how-tos and import.md need a server, and are run by tests in cmd/rollcall.
package docs_test

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"rollcall/domain/dialect"
	"rollcall/domain/document"
	"rollcall/domain/document/schema"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/revision"
	"rollcall/domain/source"
)

var (
	fencedBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	codeSpan    = regexp.MustCompile("`([^`\n]+)`")
	heading     = regexp.MustCompile(`(?m)^#+ (.+)$`)
	link        = regexp.MustCompile(`(?:\]\(|\b(?:src|href)=")([^)"\s]+)`)
	notInAnchor = regexp.MustCompile(`[^-\pL\pN_ ]`)
)

func TestTheReferenceHasEveryFieldAndNoOther(t *testing.T) {
	t.Parallel()
	documented := map[string]map[string]bool{}
	for section := range strings.SplitSeq(read(t, "reference.md"), "\n## ") {
		title, body, _ := strings.Cut(section, "\n")
		documented[title] = fieldsInTables(body)
	}
	compare := func(section, path string, described *jsonschema.Schema) {
		fields := fieldsInSchema(path, described)
		for _, field := range fields {
			if !documented[section][field] {
				t.Errorf("reference.md, under %q, lacks %s", section, field)
			}
		}
		for _, field := range slices.Sorted(maps.Keys(documented[section])) {
			if field != path && !slices.Contains(fields, field) {
				t.Errorf("reference.md, under %q, has %s, which is no field", section, field)
			}
		}
	}
	published := schema.Documents()
	compare("Every document", "metadata", published.Properties["metadata"])
	for i, kind := range document.Kinds() {
		compare(string(kind), "spec", published.AllOf[i].Then.Properties["spec"])
	}
}

// fieldsInSchema returns the paths of all fields below one. Lists and maps add nothing to a path.
func fieldsInSchema(path string, described *jsonschema.Schema) []string {
	if described == nil {
		return nil
	}
	fields := slices.Concat(fieldsInSchema(path, described.Items), fieldsInSchema(path, described.AdditionalProperties))
	for _, name := range slices.Sorted(maps.Keys(described.Properties)) {
		fields = append(append(fields, path+"."+name), fieldsInSchema(path+"."+name, described.Properties[name])...)
	}
	return fields
}

// fieldsInTables returns the paths that the first columns of tables name, and those that lead to them.
func fieldsInTables(markdown string) map[string]bool {
	fields := map[string]bool{}
	for paragraph := range strings.SplitSeq(markdown, "\n\n") {
		rows := strings.Split(strings.TrimSpace(paragraph), "\n")
		for _, owner := range pathsInFirstCell(rows[0]) {
			for _, row := range rows[1:] {
				for _, field := range pathsInFirstCell(row) {
					for path := owner + "." + field; path != ""; path = parent(path) {
						fields[path] = true
					}
				}
			}
		}
	}
	return fields
}

// pathsInFirstCell reads the notation that reference.md explains at its top.
func pathsInFirstCell(row string) []string {
	cells := strings.Split(row, "|")
	if len(cells) < 3 {
		return nil
	}
	var paths []string
	for _, span := range codeSpan.FindAllStringSubmatch(cells[1], -1) {
		path := strings.NewReplacer("[]", "", ".NAME", "").Replace(span[1])
		if strings.HasPrefix(path, ".") && len(paths) > 0 {
			path = parent(paths[len(paths)-1]) + path
		}
		paths = append(paths, path)
	}
	return paths
}

func parent(path string) string { return path[:max(strings.LastIndex(path, "."), 0)] }

// Compiling is pure, so no address in an example is contacted.
func TestEachPagesExamplesCompile(t *testing.T) {
	t.Parallel()
	compiled := 0
	for page, text := range pages(t) {
		examples := examplesIn(page, text)
		if len(examples) == 0 {
			continue
		}
		var report fault.Report
		set := document.Set{}
		for _, doc := range dialect.Read(examples, dialect.Options{}, &report) {
			set[doc.Key()] = doc
		}
		identity := func(secret string) string { return secret }
		revision.Compile(revision.Input{Input: inventory.Input{Documents: set, Digest: identity}, Placeholders: true}, &report)
		if err := report.Err(); err != nil {
			t.Error(err)
		}
		compiled += len(set)
	}
	if compiled == 0 {
		t.Error("found no examples")
	}
}

// examplesIn returns the YAML blocks that hold documents, each padded so that its lines are the page's.
func examplesIn(page, text string) []source.File {
	var examples []source.File
	for _, at := range fencedBlock.FindAllStringSubmatchIndex(text, -1) {
		language, before, block := text[at[2]:at[3]], text[:at[4]], text[at[4]:at[5]]
		// A block that starts with its file's name belongs to a how-to, which applies it to the demo.
		if language == "yaml" && strings.Contains(block, "kind:") && !strings.HasPrefix(block, "# ") {
			padding := strings.Repeat("\n", strings.Count(before, "\n"))
			examples = append(examples, source.File{Name: filepath.Base(page) + ".yaml", Content: []byte(padding + block)})
		}
	}
	return examples
}

func TestLinksResolve(t *testing.T) {
	t.Parallel()
	for page, text := range pages(t) {
		prose := codeSpan.ReplaceAllString(fencedBlock.ReplaceAllString(text, ""), "")
		for _, found := range link.FindAllStringSubmatch(prose, -1) {
			if strings.Contains(found[1], ":") {
				continue // another site
			}
			file, anchor, _ := strings.Cut(found[1], "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s: %v", page, found[1], err)
			} else if anchor != "" && !slices.Contains(anchors(read(t, target)), anchor) {
				t.Errorf("%s links to %s, and there is no such heading", page, found[1])
			}
		}
	}
}

// anchors names a page's headings as GitHub does.
func anchors(text string) []string {
	var names []string
	for _, found := range heading.FindAllStringSubmatch(fencedBlock.ReplaceAllString(text, ""), -1) {
		names = append(names, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-"))
	}
	return names
}

// pages returns the text of the README and of each page here, by path.
func pages(t *testing.T) map[string]string {
	t.Helper()
	paths, err := filepath.Glob("*.md")
	if err != nil {
		t.Fatal(err)
	}
	texts := map[string]string{}
	for _, path := range append(paths, "../README.md") {
		texts[path] = read(t, path)
	}
	return texts
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
