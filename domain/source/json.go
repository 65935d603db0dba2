package source

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// parseJSON parses text if all of it is JSON. A YAML parser would misread some:
// 1e3 is text to it, and an escaped emoji an error. Ansible too tries JSON first.
func parseJSON(file, text string) ([]*Tree, bool) {
	if !opensLikeJSON(text) {
		return nil, false
	}
	parser := jsonParser{in: jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true)), text: text, line: 1}
	var trees []*Tree
	for {
		root, err := parser.node()
		if errors.Is(err, io.EOF) {
			return trees, true
		}
		if err != nil {
			return nil, false
		}
		trees = append(trees, &Tree{File: file, Root: root})
	}
}

func opensLikeJSON(text string) bool {
	start := strings.TrimSpace(text)
	return strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[")
}

type jsonParser struct {
	in      *jsontext.Decoder
	text    string
	line    int
	counted int64 // how much of text line accounts for
	// spare nodes are allocated together, since a large file has millions.
	spare []yaml.Node
	// open is the children so far of every container that has not ended.
	open []*yaml.Node
}

func (p *jsonParser) node() (*yaml.Node, error) {
	kind, text, err := p.token()
	if err != nil {
		return nil, err
	}
	p.line += strings.Count(p.text[p.counted:p.in.InputOffset()], "\n")
	p.counted = p.in.InputOffset()
	if len(p.spare) == 0 {
		p.spare = make([]yaml.Node, min(len(p.text)/16+1, 200))
	}
	node := &p.spare[0]
	node.Kind, node.Line, node.Value, p.spare = yaml.ScalarNode, p.line, text, p.spare[1:]
	switch kind {
	case '"':
		node.Style = yaml.DoubleQuotedStyle
	case '0':
		if strings.ContainsAny(node.Value, ".eE") {
			node.Style, node.Tag = yaml.TaggedStyle, "!!float"
		}
	case '[':
		node.Kind = yaml.SequenceNode
		return node, p.content(node, ']')
	case '{':
		node.Kind = yaml.MappingNode
		return node, p.content(node, '}')
	}
	return node, nil
}

// token cuts a string without escapes out of the text, which saves copying most of a large file.
func (p *jsonParser) token() (jsontext.Kind, string, error) {
	if p.in.PeekKind() != '"' {
		token, err := p.in.ReadToken()
		return token.Kind(), token.String(), err
	}
	quoted, err := p.in.ReadValue()
	if err != nil {
		return 0, "", err
	}
	if end := int(p.in.InputOffset()); !slices.Contains(quoted, '\\') {
		return '"', p.text[end-len(quoted)+1 : end-1], nil
	}
	unquoted, err := jsontext.AppendUnquote(nil, quoted)
	return '"', string(unquoted), err
}

func (p *jsonParser) content(parent *yaml.Node, closing jsontext.Kind) error {
	first := len(p.open)
	for p.in.PeekKind() != closing {
		child, err := p.node()
		if err != nil {
			return err
		}
		p.open = append(p.open, child)
	}
	parent.Content, p.open = slices.Clone(p.open[first:]), p.open[:first]
	_, err := p.in.ReadToken()
	return err
}
