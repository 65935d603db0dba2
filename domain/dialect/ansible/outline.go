package ansible

import (
	"rollcall/domain/stream"
	"rollcall/domain/value"
)

// outline is a mapping whose values are made only as they are written. A fleet's
// variables, all resolved at once, would be several times the size of its text.
type outline []branch

// branch has a leaf, or else an inner outline.
type branch struct {
	name  string
	leaf  func() value.Value
	inner outline
}

func (o *outline) addUnlessEmpty(name string, content value.Value) {
	if len(content.Members()) > 0 {
		*o = append(*o, branch{name: name, leaf: func() value.Value { return content }})
	}
}

func (o outline) whole() value.Value {
	members := make(value.Map, len(o))
	for i, branch := range o {
		members[i] = branch.whole()
	}
	return value.Mapping(members)
}

func (b branch) whole() value.Member {
	if b.leaf == nil {
		return value.Member{Name: b.name, Value: b.inner.whole()}
	}
	return value.Member{Name: b.name, Value: b.leaf()}
}

func (o outline) yaml() (text stream.Pieces) {
	if o.addYAML(&text, 0); len(o) == 0 {
		text.AddText("{}\n")
	}
	return text
}

func (o outline) addYAML(text *stream.Pieces, depth int) {
	for i := range o {
		branch := &o[i]
		if len(branch.inner) == 0 {
			text.Add(func(out []byte) []byte { return branch.whole().AppendYAML(out, depth) })
			continue
		}
		text.Add(func(out []byte) []byte { return value.AppendYAMLKey(out, branch.name, depth) })
		branch.inner.addYAML(text, depth+1)
	}
}

func (o outline) json() (text stream.Pieces) {
	if o.addJSON(&text, 0); len(o) == 0 {
		text.AddText("{}")
	}
	text.AddText("\n")
	return text
}

func (o outline) addJSON(text *stream.Pieces, depth int) {
	for i := range o {
		branch := &o[i]
		text.Add(func(out []byte) []byte {
			if out = appendName(appendOpening(out, '{', i, depth+1), branch.name); len(branch.inner) > 0 {
				return out
			}
			return appendIndented(out, branch.whole().Value, depth+1)
		})
		branch.inner.addJSON(text, depth+1)
	}
	if len(o) > 0 {
		text.Add(func(out []byte) []byte { return append(appendLine(out, depth), '}') })
	}
}

// appendIndented appends JSON with a line for each member.
func appendIndented(out []byte, v value.Value, depth int) []byte {
	if len(v.Members()) == 0 {
		return v.AppendJSON(out)
	}
	brackets := "{}"
	if v.Kind() == value.KindList {
		brackets = "[]"
	}
	for i, member := range v.Members() {
		if out = appendOpening(out, brackets[0], i, depth+1); v.Kind() == value.KindMap {
			out = appendName(out, member.Name)
		}
		out = appendIndented(out, member.Value, depth+1)
	}
	return append(appendLine(out, depth), brackets[1])
}

// appendOpening appends what stands before a member: the bracket for the first, and a comma for the others.
func appendOpening(out []byte, bracket byte, index, depth int) []byte {
	if index > 0 {
		bracket = ','
	}
	return appendLine(append(out, bracket), depth)
}

func appendName(out []byte, name string) []byte {
	return append(value.String(name).AppendJSON(out), ": "...)
}

func appendLine(out []byte, depth int) []byte {
	out = append(out, '\n')
	for range depth {
		out = append(out, "  "...)
	}
	return out
}
