package source

import (
	"encoding/json"
	"reflect"

	"go.yaml.in/yaml/v3"

	"rollcall/domain/value"
)

// Ordered is a mapping that keeps the order in which it was written.
type Ordered[T any] []Entry[T]

// Entry is one key of an Ordered mapping.
type Entry[T any] struct {
	Name  string
	Value T
}

// Get returns the value of a name.
func (o Ordered[T]) Get(name string) (found T, ok bool) {
	for _, entry := range o {
		if entry.Name == name {
			return entry.Value, true
		}
	}
	return found, false
}

// MarshalJSON implements json.Marshaler.
func (o Ordered[T]) MarshalJSON() ([]byte, error) {
	out := []byte{'{'}
	for i, entry := range o {
		encoded, err := json.Marshal(entry.Value)
		if err != nil {
			return nil, err
		}
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(value.String(entry.Name).AppendJSON(out), ':'), encoded...)
	}
	return append(out, '}'), nil
}

// orderedMapping lets the decoder fill an Ordered of any type.
type orderedMapping interface {
	fill(d *decoder, mapping *yaml.Node)
}

func (o *Ordered[T]) fill(d *decoder, mapping *yaml.Node) {
	*o = make(Ordered[T], 0, len(mapping.Content)/2)
	for key, child := range d.pairs(mapping) {
		*o = append(*o, Entry[T]{Name: key.Value})
		d.decode(child, reflect.ValueOf(&(*o)[len(*o)-1].Value).Elem())
	}
}

// UnmarshalJSON implements json.Unmarshaler.
func (o *Ordered[T]) UnmarshalJSON(data []byte) error {
	var order value.Map
	if err := json.Unmarshal(data, &order); err != nil {
		return err
	}
	var values map[string]T
	if err := json.Unmarshal(data, &values); err != nil {
		return err
	}
	*o = nil
	for _, member := range order {
		*o = append(*o, Entry[T]{Name: member.Name, Value: values[member.Name]})
	}
	return nil
}
