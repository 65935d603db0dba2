package source

import "rollcall/domain/fault"

// Redirect is the Origin of a converted document. It gives, for paths such as
// "spec.pool.min", the field that its author wrote. A path without an entry
// follows its nearest parent, so "" must have one.
type Redirect map[string]Place

// Position implements Origin.
func (r Redirect) Position(path Path) fault.Position {
	for length := len(path); length > 0; length-- {
		if place, found := r[path[:length].String()]; found {
			return place.Field(path[length:]...).Locate()
		}
	}
	return r[""].Locate()
}
