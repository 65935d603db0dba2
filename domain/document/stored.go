package document

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rollcall/domain/fault"
	"rollcall/domain/source"
)

// originOfStored parses a stored document again if a problem must be placed in it.
func originOfStored(key Key, text string) source.Origin {
	return source.Late(func() source.Origin {
		return source.Read(source.File{Name: key.String(), Content: []byte(text)}, new(fault.Report))[0]
	})
}

// AsStored returns what Parse would make of the document once it is stored. It
// reports false for one that has no text of its own, and must be read to know.
func (d *Document) AsStored() (*Document, bool) {
	stored := *d
	stored.origin = originOfStored(d.Key(), d.text)
	return &stored, d.text != ""
}

// EditNode returns a stored node set with what rewrite does to one node, which need
// not exist yet, at about the cost of that node. It reports false if the layout of the
// text rules that out, or anything is amiss; rewriting the whole text then says what.
func (d *Document) EditNode(name string, rewrite func(*source.Editor) (string, error)) (*Document, bool) {
	spec := *d.Spec.(*NodeSet)
	index := slices.IndexFunc(spec.Nodes, func(node source.Entry[Node]) bool { return node.Name == name })
	if index < 0 {
		index = len(spec.Nodes) - 1 // which a new node follows
	}
	excerpt, ok := source.NewExcerpt(d.text, source.Path{"spec", "nodes"}, index, len(spec.Nodes))
	if !ok {
		return nil, false
	}
	editor, err := source.Edit(excerpt.Text())
	if err != nil {
		return nil, false
	}
	edited, err := rewrite(editor)
	text, confined := excerpt.Rejoin(edited)
	var report fault.Report
	trees := source.Read(source.File{Content: []byte(edited)}, &report)
	if err != nil || !confined || len(trees) != 1 {
		return nil, false
	}
	part := &Document{Spec: new(NodeSet)}
	trees[0].Decode(part, &report, source.Options{})
	// The other nodes were checked when they were saved, and no check here compares two.
	stored := spec.Nodes
	spec.Nodes = part.Spec.(*NodeSet).Nodes
	whole := &Document{APIVersion: d.APIVersion, Kind: d.Kind, Metadata: d.Metadata, Spec: &spec, text: text, origin: trees[0]}
	whole.validate(&report)
	spec.Nodes = slices.Concat(stored[:index], spec.Nodes, stored[index+1:])
	whole.origin = originOfStored(d.Key(), text)
	return whole, !report.Failed() && len(report.Warnings()) == 0
}

// Standalone is YAML with the environment spelt out, where the author left that to the request.
func (d *Document) Standalone() (string, error) {
	tree, isParsed := d.origin.(*source.Tree)
	if d.text == "" || d.Metadata.Environment == "" || isParsed && tree.Scalar("metadata", "environment") != "" {
		return d.YAML()
	}
	editor, err := source.Edit(d.text)
	if err != nil {
		return "", err
	}
	if _, found, err := editor.Get("metadata", "environment"); found || err != nil {
		return d.text, err
	}
	body, err := render(d.Metadata.Environment)
	if err != nil {
		return "", err
	}
	return editor.With(body, "metadata", "environment")
}

// Parse reads a document as it was stored. It repeats no check, so that what
// one release accepted opens in the next.
func Parse(key Key, text string) (*Document, error) {
	var report fault.Report
	trees := source.Read(source.File{Name: key.String(), Content: []byte(text)}, &report)
	if len(trees) != 1 {
		return nil, fmt.Errorf("stored %s holds %d documents: %v", key, len(trees), report.Err()) //nolint:errorlint // not the caller's fault
	}
	doc := &Document{Spec: key.Kind.NewSpec(), origin: trees[0]}
	trees[0].Decode(doc, &report, source.Options{})
	doc.APIVersion, doc.Kind = APIVersion, key.Kind
	if key.Kind != KindSecret {
		doc.text = text
	}
	if key.Environment != DefaultEnvironment {
		doc.Metadata.Environment = key.Environment
	}
	return doc, nil
}

// Same reports whether a submitted document adds nothing to the stored one. One
// that has no text of its own is compared by content, so that sending back what
// was read as JSON keeps the stored comments.
func Same(stored, submitted *Document) (bool, error) {
	if submitted.text != "" {
		if strings.TrimSpace(stored.text) == strings.TrimSpace(submitted.text) {
			return true, nil
		}
		exported, err := stored.Standalone()
		return strings.TrimSpace(exported) == strings.TrimSpace(submitted.text), err
	}
	if !maps.Equal(stored.Metadata.Labels, submitted.Metadata.Labels) || !maps.Equal(stored.Metadata.Annotations, submitted.Metadata.Annotations) {
		return false, nil
	}
	first, err := json.Marshal(stored.Spec)
	if err != nil {
		return false, err
	}
	second, err := json.Marshal(submitted.Spec)
	return stored.Metadata.Name == submitted.Metadata.Name && bytes.Equal(first, second), err
}

// References returns what a document, which may be nil, names.
func (d *Document) References() References {
	if d != nil {
		if spec, refers := d.Spec.(interface{ References(self Key) References }); refers {
			return spec.References(d.Key())
		}
	}
	return References{}
}
