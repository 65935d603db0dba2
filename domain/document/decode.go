package document

import (
	"cmp"
	"strings"

	"rollcall/domain/fault"
	"rollcall/domain/source"
)

// Recognises reports whether a tree is meant as one of Rollcall's own documents.
func Recognises(tree *source.Tree) bool {
	version := strings.ToLower(tree.Scalar("apiVersion"))
	_, known := parseKind(tree.Scalar("kind"))
	return strings.HasPrefix(version, "rollcall") || version == "" && known
}

func parseKind(written string) (Kind, bool) {
	for kind := range newSpec {
		if strings.EqualFold(string(kind), written) {
			return kind, true
		}
	}
	return "", false
}

// Decode reads and checks a document, and puts it in the given environment if
// it names none. A document with errors is still returned where it has a kind,
// so that later checks can add theirs to the same report.
func Decode(tree *source.Tree, environment string, report *fault.Report) (*Document, bool) {
	top := source.TopOf(tree)
	if !strings.EqualFold(tree.Scalar("apiVersion"), APIVersion) {
		report.Errorf(top.Field("apiVersion"), "expected %q", APIVersion)
	}
	kind, known := parseKind(tree.Scalar("kind"))
	if !known {
		var names []string
		for _, kind := range Kinds() {
			names = append(names, string(kind))
		}
		report.Errorf(top.Field("kind"), "unknown kind %.80q; %s", tree.Scalar("kind"), fault.Suggest(tree.Scalar("kind"), names))
		return nil, false
	}
	doc := &Document{Spec: kind.NewSpec(), origin: tree}
	tree.Decode(doc, report, source.Options{})
	doc.APIVersion, doc.Kind = APIVersion, kind
	if kind != KindSecret {
		doc.text = tree.Text
	}
	if kind.InEnvironment() && environment != "" && environment != DefaultEnvironment {
		if doc.Metadata.Environment = cmp.Or(doc.Metadata.Environment, environment); doc.Metadata.Environment != environment {
			report.Warnf(doc.At("metadata", "environment"), "this document goes to environment %.80s, not to %s as was asked; leave this field out to follow the request",
				doc.Metadata.Environment, environment)
		}
	}
	doc.validate(report)
	doc.origin = tree.Unparsed()
	return doc, true
}

// DecodeNode reads what stands under a node's key, and returns it as YAML.
func DecodeNode(file source.File, report *fault.Report) (string, error) {
	trees := source.Read(file, report)
	if len(trees) > 1 {
		report.Errorf(source.TopOf(trees[1]), "expected one node; send the others one at a time")
	}
	if len(trees) != 1 {
		return "{}", report.Err()
	}
	var node Node
	trees[0].Decode(&node, report, source.Options{})
	node.validate(source.TopOf(trees[0]), report)
	if report.Failed() || trees[0].Text != "" {
		return trees[0].Text, report.Err()
	}
	return render(node)
}
