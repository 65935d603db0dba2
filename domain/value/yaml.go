package value

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// longestSimpleKey is a little under the 1,024 characters that YAML allows a
// key without a "?" before it.
const longestSimpleKey = 1000

// AppendYAML appends the value as a YAML document. YAML libraries write version
// 1.2, in which "=" and 12:30:45 need no quotes, and Ansible reads version 1.1.
func (v Value) AppendYAML(out []byte) []byte {
	if len(v.members) == 0 {
		return v.appendScalar(out, 1)
	}
	return v.appendBlock(out, 0, false)
}

// AppendYAML appends the member as it stands in a mapping that is nested so deep.
func (m Member) AppendYAML(out []byte, depth int) []byte {
	return Value{kind: KindMap, members: Map{m}}.appendBlock(out, depth, false)
}

// AppendYAMLKey appends the line above a mapping's members, for a caller that appends those itself.
func AppendYAMLKey(out []byte, name string, depth int) []byte {
	return append(appendKey(appendIndent(out, depth), name, depth), '\n')
}

// appendBlock appends a list or mapping. If begun, its first line is indented already.
func (v Value) appendBlock(out []byte, depth int, begun bool) []byte {
	for i, member := range v.members {
		if i > 0 || !begun {
			out = appendIndent(out, depth)
		}
		if v.kind == KindList {
			out = append(out, '-')
		} else {
			out = appendKey(out, member.Name, depth)
		}
		switch child := member.Value; {
		case len(child.members) == 0:
			out = child.appendScalar(append(out, ' '), depth+1)
		case v.kind == KindList:
			out = child.appendBlock(append(out, ' '), depth+1, true)
		default:
			out = child.appendBlock(append(out, '\n'), depth+1, false)
		}
	}
	return out
}

func appendKey(out []byte, name string, depth int) []byte {
	start := len(out)
	if out = appendText(out, name); len(out)-start > longestSimpleKey {
		out = appendIndent(append(slices.Insert(out, start, '?', ' '), '\n'), depth)
	}
	return append(out, ':')
}

func (v Value) appendScalar(out []byte, depth int) []byte {
	switch v.kind {
	case KindVault:
		out = append(out, "!vault "...)
	case KindUnsafe:
		// Ansible 2.19 and later type tagged text as if it had no quotes. Text
		// that this would change holds no template, and is safe without the tag.
		if couldBeTyped(v.text) {
			return append(strconv.AppendQuote(out, v.text), '\n')
		}
		out = append(out, "!unsafe "...)
	case KindString:
	default:
		return append(v.AppendJSON(out), '\n')
	}
	if !fitsLiteralBlock(v.text) {
		return append(appendText(out, v.text), '\n')
	}
	out = append(out, "|\n"...)
	for line := range strings.Lines(v.text) {
		if line != "\n" {
			out = appendIndent(out, depth)
		}
		out = append(out, line...)
	}
	return out
}

// appendText leaves out the quotes only where no version of YAML needs them.
// Go's escapes are a subset of YAML's.
func appendText(out []byte, text string) []byte {
	plain := len(text) > 1 && (isLetter(rune(text[0])) || text[0] == '/') && !couldBeTyped(text) &&
		!strings.ContainsFunc(text, func(r rune) bool { return !isLetter(r) && !strings.ContainsRune("0123456789-./@", r) })
	if plain {
		return append(out, text...)
	}
	return strconv.AppendQuote(out, text)
}

func isLetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || r == '_' }

// couldBeTyped reports whether a YAML 1.1 reader might take text for anything else.
func couldBeTyped(text string) bool {
	text = strings.TrimSuffix(text, "\n")
	if typed, err := Resolve(text); err != nil || typed.kind != KindString {
		return true
	}
	return strings.Trim(text, "0123456789-+:. \tTtZ=<!&*") == "" // dates, and signs with a meaning of their own
}

// fitsLiteralBlock reports whether text can be written after "|" with no further indicator.
func fitsLiteralBlock(text string) bool {
	return strings.HasSuffix(text, "\n") && !strings.HasSuffix(text, "\n\n") &&
		!unicode.IsSpace(rune(text[0])) && !strings.Contains(text, " \n") &&
		!strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !strconv.IsPrint(r) })
}

func appendIndent(out []byte, depth int) []byte {
	for range depth {
		out = append(out, "  "...)
	}
	return out
}
