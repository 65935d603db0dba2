package ansible

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"rollcall/domain/fault"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

var (
	variablesPath = regexp.MustCompile(`^(.*/)?((?:group|host)_vars/[^/]+)(/.*)?$`)
	// variableEndings are tried in this order, and the first that exists is the only one read.
	variableEndings = []string{"", ".yml", ".yaml", ".json"}
)

// varFolders holds the group_vars and host_vars of each folder that has some,
// by entry: a file or a folder, such as group_vars/web.yml or host_vars/web-1.
type varFolders map[string]map[string]*varEntry

type varEntry struct {
	files []source.File
	used  bool
}

// add keeps a file if it is under group_vars or host_vars.
func (v varFolders) add(file source.File) bool {
	parts := variablesPath.FindStringSubmatch(file.Name)
	if parts == nil {
		return false
	}
	folder, name, below := path.Clean(parts[1]), parts[2], parts[3]
	if v[folder] == nil {
		v[folder] = map[string]*varEntry{}
	}
	if v[folder][name] == nil {
		v[folder][name] = &varEntry{}
	}
	entry := v[folder][name]
	isRead := !strings.Contains(path.Dir("x"+below), ".") && slices.Contains(variableEndings, path.Ext(below))
	if below == "" || isRead {
		entry.files = append(entry.files, file)
	}
	return true
}

// nearest returns the folder with variables that is closest above start, and no higher than top.
func (v varFolders) nearest(start, top string) string {
	for v[start] == nil && start != top && start != path.Dir(start) {
		start = path.Dir(start)
	}
	return start
}

func (v varFolders) warnOfUnused(homes map[string]bool, report *fault.Report) {
	for _, folder := range slices.Sorted(maps.Keys(v)) {
		if !homes[folder] {
			report.Warnf(fault.Position{File: folder}, "the group_vars and host_vars here are not beside the inventory, so they were not imported; "+
				"move them there, unless they belong to a playbook in this folder")
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(v[folder])) {
			if !v[folder][name].used && len(v[folder][name].files) > 0 {
				report.Warnf(fault.Position{File: path.Join(folder, name)}, "Ansible does not read this, so it was not imported: "+
					"no group or host has this name, or the same name with another ending comes first (none, .yml, .yaml, .json)")
			}
		}
	}
}

// readVarFolders lays the variables of each folder over those of the inventory's files.
func (r *Reader) readVarFolders(f *fleet, folders []string) {
	setIn := map[string]string{} // the folder in which a group first sets each variable
	for _, folder := range folders {
		for _, g := range f.groups {
			vars, at := r.readVarEntry(folder, "group_vars/"+g.name)
			g.overrides.merge(vars)
			g.overridesAt = cmp.Or(at, g.overridesAt)
			for _, variable := range vars {
				if variable.Name == priorityVariable {
					r.report.Warnf(fault.Position{File: path.Join(folder, "group_vars", g.name)}, "%s has no effect under group_vars; set it in the inventory file", priorityVariable)
				}
				if earlier, found := setIn[variable.Name]; g.name != allGroup && !found {
					setIn[variable.Name] = folder
				} else if g.name != allGroup && earlier != folder {
					r.report.Warnf(fault.Position{File: folder}, "%s is also set in the group_vars of %s; Ansible lets the later folder win, and Rollcall the later group, "+
						"so check it on hosts that get both", variable.Name, earlier)
				}
			}
		}
		for _, h := range f.hosts {
			vars, _ := r.readVarEntry(folder, "host_vars/"+h.name)
			h.vars.merge(vars)
		}
	}
}

// readVarEntry also returns the file that it read or, of several, their folder.
func (r *Reader) readVarEntry(folder, name string) (_ value.Map, at fault.Position) {
	var vars variables
	for _, ending := range variableEndings {
		if entry := r.varFolders[folder][name+ending]; entry != nil {
			entry.used, at.File = true, path.Join(folder, name+ending)
			if len(entry.files) == 1 {
				at.File = entry.files[0].Name
			}
			for _, file := range entry.files {
				vars.merge(r.readVarFile(file))
			}
			break
		}
	}
	return vars.Map, at
}

func (r *Reader) readVarFile(file source.File) value.Map {
	if IsVault(file.Content) {
		return r.readVault(file)
	}
	var vars variables
	for i, tree := range source.Read(file, r.report) {
		switch {
		case tree.InList:
			r.report.Errorf(source.TopOf(tree), `expected variables, each as "name: value", not a list; remove the dashes`)
			return nil
		case i > 0:
			r.report.Errorf(source.TopOf(tree), `Ansible reads only one document from a file; remove the "---" above this line`)
		}
		vars.merge(tree.Variables(r.report))
	}
	return vars.Map
}
