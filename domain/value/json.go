package value

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// The wrappers by which Ansible's JSON carries YAML's tags.
const (
	unsafeKey = "__ansible_unsafe"
	vaultKey  = "__ansible_vault"
)

// AppendJSON appends the value as Ansible's JSON.
func (v Value) AppendJSON(out []byte) []byte { return v.appendJSON(out, false) }

// AppendCanonical appends JSON with sorted keys. Fingerprints hash these bytes,
// so they must never change.
func (v Value) AppendCanonical(out []byte) []byte { return v.appendJSON(out, true) }

func (v Value) appendJSON(out []byte, sorted bool) []byte {
	switch v.kind {
	case KindNull:
		return append(out, "null"...)
	case KindString:
		return appendQuoted(out, v.text)
	case KindUnsafe:
		return append(appendQuoted(append(out, `{"`+unsafeKey+`":`...), v.text), '}')
	case KindVault:
		return append(appendQuoted(append(out, `{"`+vaultKey+`":`...), v.text), '}')
	case KindList:
		return append(v.appendMembers(append(out, '['), sorted), ']')
	case KindMap:
		return append(v.appendMembers(append(out, '{'), sorted), '}')
	default:
		return append(out, v.text...)
	}
}

func (v Value) appendMembers(out []byte, sorted bool) []byte {
	members := v.members
	if sorted && v.kind == KindMap {
		members = slices.SortedFunc(slices.Values(members), func(a, b Member) int { return cmp.Compare(a.Name, b.Name) })
	}
	for i, member := range members {
		if i > 0 {
			out = append(out, ',')
		}
		if v.kind == KindMap {
			out = append(appendQuoted(out, member.Name), ':')
		}
		out = member.Value.appendJSON(out, sorted)
	}
	return out
}

func appendQuoted(out []byte, text string) []byte {
	out, _ = jsontext.AppendQuote(out, text) // fails only on invalid UTF-8, which no reader lets in
	return out
}

// MarshalJSON implements json.Marshaler.
func (v Value) MarshalJSON() ([]byte, error) { return v.AppendJSON(nil), nil }

// MarshalJSON implements json.Marshaler.
func (m Map) MarshalJSON() ([]byte, error) { return Value{kind: KindMap, members: m}.MarshalJSON() }

// UnmarshalJSON implements json.Unmarshaler.
func (v *Value) UnmarshalJSON(data []byte) (err error) {
	*v, err = readJSON(jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true)))
	return err
}

// UnmarshalJSON implements json.Unmarshaler.
func (m *Map) UnmarshalJSON(data []byte) error {
	var v Value
	if err := v.UnmarshalJSON(data); err != nil {
		return err
	}
	*m = v.members
	return nil
}

// UnmarshalJSONFrom spares a streaming decoder a second pass.
func (m *Map) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	v, err := readJSON(in)
	*m = v.members
	return err
}

func readJSON(in *jsontext.Decoder) (Value, error) {
	token, err := in.ReadToken()
	if err != nil {
		return Value{}, err
	}
	switch token.Kind() {
	case '"':
		return String(token.String()), nil
	case '0':
		if number := token.String(); strings.ContainsAny(number, ".eE") {
			return ParseFloat(number)
		}
		return Resolve(token.String())
	case '[':
		members, err := readMembers(in, ']')
		return Value{kind: KindList, members: members}, err
	case '{':
		members, err := readMembers(in, '}')
		return Mapping(members), err
	default:
		return Resolve(token.String())
	}
}

func readMembers(in *jsontext.Decoder, closing jsontext.Kind) (Map, error) {
	members := make(Map, 0, 32) // on the stack, so that only the result is allocated
	for in.PeekKind() != closing {
		var name string
		if closing == '}' {
			token, err := in.ReadToken()
			if err != nil {
				return nil, err
			}
			name = token.String()
		}
		v, err := readJSON(in)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		members = append(members, Member{name, v})
	}
	_, err := in.ReadToken()
	return append(Map(nil), members...), err
}
