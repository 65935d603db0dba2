// Package value holds variable values as Ansible types them, and writes them so
// that Ansible reads back the same. Numbers are kept as text, so that no integer
// passes through a float. Jinja is never evaluated.
package value

import (
	"slices"
	"strconv"
	"strings"
)

// Kind is the type of a Value.
type Kind uint8

// The kinds. Unsafe is text that Ansible must not template; Vault is ciphertext.
const (
	KindNull Kind = iota
	KindBool
	KindInt
	KindFloat
	KindString
	KindUnsafe
	KindVault
	KindList
	KindMap
)

// Value is an immutable variable value. The zero value is null.
type Value struct {
	kind    Kind
	text    string // of a scalar, in canonical form
	members Map    // of a mapping, or of a list, whose members have no names
}

// Member is a named value.
type Member struct {
	Name  string
	Value Value
}

// Map is a mapping in written order, which a template that loops over it sees.
type Map []Member

// Bool returns a boolean.
func Bool(b bool) Value { return Value{kind: KindBool, text: strconv.FormatBool(b)} }

// Int returns an integer.
func Int(n int) Value { return Value{kind: KindInt, text: strconv.Itoa(n)} }

// String returns text that Ansible templates. See Literal for text that it must not.
func String(text string) Value { return Value{kind: KindString, text: text} }

// Unsafe returns text marked with Ansible's !unsafe.
func Unsafe(text string) Value { return Value{kind: KindUnsafe, text: text} }

// Vault returns Ansible Vault ciphertext.
func Vault(ciphertext string) Value { return Value{kind: KindVault, text: ciphertext} }

// Literal returns text that reaches a host as it is, marked only where needed.
func Literal(text string) Value {
	for _, opening := range []string{"{{", "{%", "{#", "#jinja2:"} {
		if strings.Contains(text, opening) {
			return Unsafe(text)
		}
	}
	return String(text)
}

// List returns a list.
func List(items ...Value) Value {
	members := make(Map, len(items))
	for i, item := range items {
		members[i].Value = item
	}
	return Value{kind: KindList, members: members}
}

// Strings returns a list of text.
func Strings(texts []string) Value {
	members := make(Map, len(texts))
	for i, text := range texts {
		members[i].Value = String(text)
	}
	return Value{kind: KindList, members: members}
}

// Mapping returns a mapping. The one-key wrappers by which JSON carries !unsafe
// and !vault become what they stand for.
func Mapping(members Map) Value {
	if len(members) == 1 && members[0].Value.isText() {
		switch members[0].Name {
		case unsafeKey:
			return Unsafe(members[0].Value.text)
		case vaultKey:
			return Vault(members[0].Value.text)
		}
	}
	return Value{kind: KindMap, members: members}
}

// Kind returns the value's type.
func (v Value) Kind() Kind { return v.kind }

// Text returns a scalar's text, and "" for null, a list or a mapping.
func (v Value) Text() string { return v.text }

// Members returns the content of a mapping or a list. It must not be changed.
func (v Value) Members() Map { return v.members }

// String returns the value on one line, for people.
func (v Value) String() string {
	switch v.kind {
	case KindUnsafe:
		return "!unsafe " + String(v.text).String()
	case KindVault:
		return "!vault (encrypted)"
	default:
		return string(v.AppendJSON(nil))
	}
}

// Equal reports whether two values are the same but for the order of keys.
func (v Value) Equal(other Value) bool {
	if v.kind != other.kind || v.text != other.text {
		return false
	}
	return len(v.members)+len(other.members) == 0 || slices.Equal(v.AppendCanonical(nil), other.AppendCanonical(nil))
}

func (v Value) isText() bool { return v.kind == KindString || v.kind == KindUnsafe }

// Get returns the value of a name.
func (m Map) Get(name string) (Value, bool) {
	for _, member := range m {
		if member.Name == name {
			return member.Value, true
		}
	}
	return Value{}, false
}

// Set gives a name its value, in place if the name is there already.
func (m *Map) Set(name string, v Value) {
	for i := range *m {
		if (*m)[i].Name == name {
			(*m)[i].Value = v
			return
		}
	}
	m.Add(name, v)
}

// Add appends a name that is known to be new.
func (m *Map) Add(name string, v Value) { *m = append(*m, Member{name, v}) }
