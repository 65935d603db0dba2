package source

import (
	"encoding/json"

	"rollcall/domain/value"
)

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
