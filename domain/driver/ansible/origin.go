package ansible

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"rollcall/domain/inventory"
	"rollcall/domain/value"
)

// asImported returns the groups as the imported inventory had them, and tells its hosts where it lies.
func (s *stage) asImported(sections []inventory.Section) []inventory.Section {
	origin := s.run.Origin
	own := slices.IndexFunc(sections, func(section inventory.Section) bool { return section.Name == s.run.NodeSet })
	if origin == nil || own < 0 {
		return sections
	}
	set, keepsGroup := sections[own], origin.HasGroup || s.namesOwnGroup()
	for i := range set.Hosts {
		vars := slices.Clone(set.Hosts[i].Vars)
		if s.inventoryDir != nil {
			folder := s.path(s.inventoryDir.folder)
			vars.Set("inventory_dir", value.Literal(folder))
			vars.Set("inventory_file", value.Literal(filepath.Join(folder, path.Base(origin.File))))
		}
		for _, variable := range set.Vars {
			if _, hidden := vars.Get(variable.Name); !hidden && !keepsGroup {
				vars.Add(variable.Name, variable.Value) // the template's, which beat those of every group
			}
		}
		set.Hosts[i].Vars = vars
	}
	if keepsGroup {
		return sections
	}
	sections = slices.Delete(sections, own, own+1)
	if len(sections) == 0 || sections[0].Name != "all" {
		sections = slices.Insert(sections, 0, inventory.Section{Name: "all"})
	}
	sections[0].Hosts = set.Hosts
	for i := range sections {
		section := &sections[i]
		if section.Name == origin.Ungrouped {
			section.Name = "ungrouped"
		}
		if child := slices.Index(section.Children, origin.Ungrouped); child >= 0 {
			section.Children = slices.Replace(slices.Clone(section.Children), child, child+1, "ungrouped")
		}
	}
	return sections
}

// namesOwnGroup reports whether a play may be for the node set's group, or a template read it.
func (s *stage) namesOwnGroup() bool {
	name := regexp.QuoteMeta(s.run.NodeSet)
	word := `["'\s,:&!\[]` + name + `(["'\s,:}\]\[]|$)`
	naming := regexp.MustCompile(`\bhosts["']?:([^\n#]*|(\s*\n\s*-[^\n#:]*)+)` + word +
		`|\bgroups(\.` + name + `\b|(\[|\.get\()["']` + name + `["'])|["']` + name + `["'] (not )?in group_names`)
	extraVars := value.Mapping(slices.Concat(s.first.Options.ExtraVars, s.run.ExtraVars)).String()
	if regexp.MustCompile(word).MatchString(extraVars) {
		return true
	}
	for _, playbook := range s.playbooks {
		if playbook.Collection != "" || naming.MatchString(playbook.Text) {
			return true
		}
	}
	named := false
	root := s.path(s.name, "project")
	_ = fs.WalkDir(os.DirFS(root), ".", func(file string, entry fs.DirEntry, err error) error { // what cannot be read names nothing
		if err == nil && entry.Type().IsRegular() && slices.Contains([]string{".yml", ".yaml", ".j2"}, path.Ext(file)) {
			content, _ := s.readFile(filepath.Join(root, file))
			named = naming.Match(content)
		}
		if named {
			return fs.SkipAll
		}
		return nil
	})
	return named
}
