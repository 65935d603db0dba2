// Package document defines what people write: the kinds, their fields, and the
// checks that need no other document. docs/reference.md describes each field.
package document

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"rollcall/domain/fault"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

const (
	// APIVersion marks a document as Rollcall's own.
	APIVersion = "rollcall/v1"
	// DefaultEnvironment holds the node sets and groups that name none.
	DefaultEnvironment = "default"
)

// Kind is the type of a document.
type Kind string

// The kinds.
const (
	KindNodeSet     Kind = "NodeSet"
	KindGroup       Kind = "Group"
	KindNetwork     Kind = "Network"
	KindVarSet      Kind = "VarSet"
	KindSecret      Kind = "Secret"
	KindCloud       Kind = "Cloud"
	KindPlaybook    Kind = "Playbook"
	KindApplication Kind = "Application"
	KindImageStream Kind = "ImageStream"
	KindRepository  Kind = "Repository"
	KindJobTemplate Kind = "JobTemplate"
)

var newSpec = map[Kind]func() Spec{
	KindNodeSet:     func() Spec { return new(NodeSet) },
	KindRepository:  func() Spec { return new(Repository) },
	KindGroup:       func() Spec { return new(Group) },
	KindNetwork:     func() Spec { return new(Network) },
	KindVarSet:      func() Spec { return new(VarSet) },
	KindSecret:      func() Spec { return new(Secret) },
	KindCloud:       func() Spec { return new(Cloud) },
	KindPlaybook:    func() Spec { return new(Playbook) },
	KindApplication: func() Spec { return new(Application) },
	KindImageStream: func() Spec { return new(ImageStream) },
	KindJobTemplate: func() Spec { return new(JobTemplate) },
}

// Kinds returns every kind, by name.
func Kinds() []Kind { return slices.Sorted(maps.Keys(newSpec)) }

// NewSpec returns an empty spec of the kind.
func (k Kind) NewSpec() Spec { return newSpec[k]() }

// Plural returns the kind as it appears in URLs.
func (k Kind) Plural() string { return english.PluralWord(2, strings.ToLower(string(k)), "") }

// InEnvironment reports whether documents of the kind live in an environment.
// The other kinds are shared by all.
func (k Kind) InEnvironment() bool { return k == KindNodeSet || k == KindGroup }

// Key returns the key of a document of the kind, as seen from an environment.
func (k Kind) Key(environment, name string) Key {
	switch {
	case k.InEnvironment():
		return Key{k, cmp.Or(environment, DefaultEnvironment), name}
	case k == KindNetwork:
		return Key{Kind: k, Name: strings.ToLower(name)}
	default:
		return Key{Kind: k, Name: name}
	}
}

// Key identifies a document. Make one with Kind.Key.
type Key struct {
	Kind        Kind   `json:"kind"`
	Environment string `json:"environment,omitempty"`
	Name        string `json:"name"`
}

func (k Key) String() string {
	if k.Environment == "" || k.Environment == DefaultEnvironment {
		return fmt.Sprintf("%s %s", k.Kind, k.Name)
	}
	return fmt.Sprintf("%s %s in %s", k.Kind, k.Name, k.Environment)
}

// Compare orders keys bytewise by kind, name and environment.
func (k Key) Compare(other Key) int {
	return cmp.Or(cmp.Compare(k.Kind, other.Kind), cmp.Compare(k.Name, other.Name), cmp.Compare(k.Environment, other.Environment))
}

// Document is a document of any kind.
type Document struct {
	APIVersion string   `json:"apiVersion"`
	Kind       Kind     `json:"kind"`
	Metadata   Metadata `json:"metadata"`
	Spec       Spec     `json:"spec"`

	origin source.Origin
	text   string

	imported, onlyNodes bool
}

// Metadata names a document.
type Metadata struct {
	Name        string            `json:"name"`
	Environment string            `json:"environment,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	// Annotations carry what only a dialect needs. They enter no fingerprint.
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Spec is the content of a document: a *NodeSet, a *Network and so on.
type Spec interface {
	validate(at source.Place, report *fault.Report)
}

// New returns a checked document that a dialect has converted.
func New(kind Kind, metadata Metadata, spec Spec, origin source.Origin, report *fault.Report) *Document {
	doc := &Document{APIVersion: APIVersion, Kind: kind, Metadata: metadata, Spec: spec, origin: origin}
	doc.validate(report)
	return doc
}

// Key returns the document's key.
func (d *Document) Key() Key { return d.Kind.Key(d.Metadata.Environment, d.Metadata.Name) }

// At returns the place of a field, for reporting a problem with it.
func (d *Document) At(keys ...string) source.Place { return source.TopOf(d.origin).Field(keys...) }

// YAML returns the text as its author wrote it, or else a rendering of the
// document. A Secret is always rendered, so that no copy of its text lingers.
func (d *Document) YAML() (string, error) {
	if d.text != "" {
		return d.text, nil
	}
	return d.Render()
}

// Render returns the document as YAML, made from its fields alone.
func (d *Document) Render() (string, error) { return render(d) }

func render(content any) (string, error) {
	encoded, err := json.Marshal(content)
	if err != nil {
		return "", fmt.Errorf("render as YAML: %w", err)
	}
	var tree value.Value
	if err := tree.UnmarshalJSON(encoded); err != nil {
		return "", fmt.Errorf("render as YAML: %w", err)
	}
	return string(tree.AppendYAML(nil)), nil
}

// Set is documents by key.
type Set map[Key]*Document

// Sorted returns the documents of a kind, in key order.
func (s Set) Sorted(kind Kind) []*Document {
	var docs []*Document
	for key, doc := range s {
		if key.Kind == kind {
			docs = append(docs, doc)
		}
	}
	slices.SortFunc(docs, func(a, b *Document) int { return a.Key().Compare(b.Key()) })
	return docs
}
