package ansible

import (
	"slices"
	"strings"

	"rollcall/domain/inventory"
	"rollcall/domain/value"
)

// addOverrides writes the groups' overrides as the group_vars of a second inventory, which has no
// hosts. The first one seems to lie in a lasting folder, where no variable may be left.
func (s *stage) addOverrides(sections []inventory.Section) {
	for i, section := range sections {
		if len(section.Overrides) == 0 {
			continue
		}
		if strings.Contains(section.Name, "/") { // no file can be named after it
			sections[i].Vars = slices.Clone(section.Vars)
			for _, variable := range section.Overrides {
				sections[i].Vars.Set(variable.Name, variable.Value)
			}
			continue
		}
		s.add(s.path(s.name, "overrides", "group_vars", section.Name+".json"), string(value.Mapping(section.Overrides).AppendJSON(nil)))
		s.overrides = s.add(s.path(s.name, "overrides", "inventory.json"), `{"all": {"hosts": {}}}`)
	}
}
