// Package source reads YAML and JSON files into typed values, and remembers
// where each came from. It reports every problem of a file in one pass, and
// refuses input whose aliases or nesting would cost more than its size suggests.
package source

import (
	"cmp"
	"errors"
	"io"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"rollcall/domain/fault"
	"rollcall/domain/parallel"
)

// MaxSize is the most bytes that one file or request may hold.
const MaxSize = 128 << 20

// File is input as it arrived.
type File struct {
	Name    string
	Content []byte
	// Folder is the folder or archive that the file was found in, and how Name
	// starts. It is empty for a file that was asked for by itself.
	Folder string
	// Beside marks a file that is no input, but that playbooks may read in the folder of an inventory.
	Beside bool
}

// ReadFile reads a file, but no more of it than Read needs to refuse it as too large.
func ReadFile(name string, from io.Reader) (File, error) {
	content, err := io.ReadAll(io.LimitReader(from, MaxSize+1))
	return File{Name: name, Content: content}, err
}

// Tree is one parsed document of a file.
type Tree struct {
	File string
	Root *yaml.Node
	// Text is the document's own YAML, comments included. It is empty for JSON
	// and for the items of a list, which have no text that could stand alone.
	Text string
	// InList is set for an item of a list.
	InList bool

	linesBefore int // in the file, above Text
}

// Read parses every document in a file. A document that is a list stands for its items.
func Read(file File, report *fault.Report) []*Tree { return slices.Collect(Each(file, report)) }

// Each is Read for a caller that need not hold all the trees, which are twenty
// times the size of their text. It ends at a document that is past a limit.
func Each(file File, report *fault.Report) iter.Seq[*Tree] {
	return func(yield func(*Tree) bool) {
		text, ok := Text(file, report)
		if !ok {
			return
		}
		documents := parseYAML(file.Name, text, report)
		if trees, isJSON := parseJSON(file.Name, text); isJSON {
			documents = slices.Values(trees)
		}
		guard := newGuard(len(text))
		for document := range documents {
			if culprit, err := guard.check(document.Root); err != nil {
				report.Errorf(document.position(culprit, nil), "%v", err)
				return
			}
			trees := []*Tree{document}
			if document.Root.Kind == yaml.SequenceNode {
				trees = document.Items()
			}
			for _, tree := range trees {
				if !yield(tree) {
					return
				}
			}
		}
	}
}

// parseYAML parses each document by itself, so that each keeps its own text and
// a syntax error in one does not hide those in the others.
func parseYAML(file, text string, report *fault.Report) iter.Seq[*Tree] {
	return func(yield func(*Tree) bool) {
		for parsed := range parallel.Ahead(slices.Values(split(file, text)), Tree.parse) {
			if parsed.err != nil {
				line, cause := explain(parsed.Text, parsed.err)
				report.Errorf(fault.Position{File: file, Line: parsed.linesBefore + line}, "this is not valid %s: %s", languageOf(parsed.Text), cause)
			} else if parsed.Root != nil && !isNull(parsed.Root) && !yield(parsed.Tree) {
				return
			}
		}
	}
}

type parsedTree struct {
	*Tree
	err error
}

// parse returns a copy of the tree with the Root of its Text.
func (t Tree) parse() (parsed parsedTree) {
	t.Root, parsed.err = parseOne(t.Text)
	parsed.Tree = &t
	return parsed
}

// languageOf says what a text that does not parse may have been meant as.
func languageOf(text string) string {
	if opensLikeJSON(text) {
		return "YAML or JSON"
	}
	return "YAML"
}

var errSecondDocument = errors.New(`a second document starts in the middle of a line; put "---" on a line of its own`)

func parseOne(text string) (*yaml.Node, error) {
	var document yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	err := decoder.Decode(&document)
	if err == nil {
		// The parser stops where the first value ends, as at a line that is indented less than the first.
		err = cmp.Or(decoder.Decode(new(yaml.Node)), errSecondDocument)
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	if len(document.Content) == 0 {
		return nil, nil
	}
	return document.Content[0], nil
}

// split cuts a stream at its markers, which YAML allows nowhere else at the
// start of a line. Comments above a marker go with the document below it when
// nothing else precedes them.
func split(file, text string) []Tree {
	var trees []Tree
	start, offset, number, linesBefore, hasContent := 0, 0, 0, 0, false
	cut := func(resume, resumeLine int) {
		if hasContent {
			trees = append(trees, Tree{File: file, Text: text[start:offset], linesBefore: linesBefore})
		}
		start, linesBefore, hasContent = resume, resumeLine, false
	}
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		switch {
		case isMarker(line, "..."), isMarker(line, "---") && trimmed == "---" && (hasContent || start == offset):
			cut(offset+len(line), number+1)
		case isMarker(line, "---"):
			if hasContent {
				cut(offset, number)
			}
			hasContent = true
		case trimmed != "" && trimmed[0] != '#' && line[0] != '%':
			hasContent = true
		}
		offset += len(line)
		number++
	}
	cut(0, 0)
	return trees
}

func isMarker(line, marker string) bool {
	rest, found := strings.CutPrefix(line, marker)
	return found && (rest == "" || strings.Contains(" \t\n", rest[:1]))
}

var (
	syntaxError   = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)$`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced$`)
)

// explain returns the line of a parser's error, and its cause with a remedy.
func explain(text string, err error) (line int, cause string) {
	parts := syntaxError.FindStringSubmatch(err.Error())
	if parts == nil {
		return 1, err.Error()
	}
	line, _ = strconv.Atoi(parts[1])
	if anchor := unknownAnchor.FindStringSubmatch(parts[2]); anchor != nil {
		// The name is not repeated: it may be a password that starts with a star.
		before, _, _ := strings.Cut(text, "*"+anchor[1])
		return strings.Count(before, "\n") + 1, `an alias names no anchor above it; put text that starts with "*" in quotes`
	}
	return max(line, 1), parts[2] + "; check the indentation (spaces, not tabs), quotes and brackets from this line on"
}
