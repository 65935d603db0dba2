package ansible

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/fault"
)

var notInEnvironment = regexp.MustCompile(`\.(ini|ya?ml|json)$|inventory|hosts|[^a-z0-9]`)

// inventoryFiles are read together, as the -i options of one Ansible command are.
type inventoryFiles struct {
	environment string
	files       []inventoryFile
	homes       []string // the folders whose group_vars and host_vars apply
}

// inventories returns one for each environment. Everything goes into one,
// unless a folder keeps several apart, such as staging and production.
func (r *Reader) inventories() []*inventoryFiles {
	var inventories []*inventoryFiles
	add := func(environment, home string, files []inventoryFile) {
		i := slices.IndexFunc(inventories, func(inv *inventoryFiles) bool { return inv.environment == environment })
		if i < 0 {
			i, inventories = len(inventories), append(inventories, &inventoryFiles{environment: environment})
		}
		inv := inventories[i]
		if inv.files = append(inv.files, files...); !slices.Contains(inv.homes, home) {
			inv.homes = append(inv.homes, home)
		}
	}
	for rest := r.sources; len(rest) > 0; {
		top, count := rest[0].Folder, 1
		for top != "" && count < len(rest) && rest[count].Folder == top {
			count++
		}
		if top == "" {
			add(r.options.Environment, path.Dir(rest[0].Name), rest[:1])
		} else {
			r.splitFolder(top, rest[:count], add)
		}
		rest = rest[count:]
	}
	return inventories
}

func (r *Reader) splitFolder(top string, files []inventoryFile, add func(environment, home string, files []inventoryFile)) {
	root, parts := top, partsOf(top, files)
	for len(parts) == 1 && path.Dir(files[0].Name) != root {
		root = slices.Collect(maps.Keys(parts))[0]
		parts = partsOf(root, files)
	}
	if !r.areEnvironments(parts, r.folders[top].hasPlaybooks) {
		add(r.options.Environment, r.varFolders.nearest(root, top), files)
		return
	}
	at, asked := fault.Position{File: root}, r.options.Environment
	r.choseOne = asked != "" && asked != document.DefaultEnvironment
	var names []string
	for _, part := range slices.Sorted(maps.Keys(parts)) {
		name := environmentAt(part)
		if names = append(names, name); !r.choseOne || name == asked {
			add(name, r.varFolders.nearest(part, top), parts[part])
		}
	}
	switch {
	case !r.choseOne:
		r.report.Warnf(at, "this holds separate inventories, so each goes into an environment of its own: %s; name an environment to import only that one", strings.Join(names, ", "))
	case !slices.Contains(names, asked):
		r.report.Errorf(at, "this holds separate inventories, and none is called %s; %s, or import the path of one", asked, fault.Suggest(asked, names))
	}
}

// environmentAt names an environment after its inventory's file or folder.
func environmentAt(place string) string {
	words := strings.Fields(notInEnvironment.ReplaceAllString(strings.ToLower(path.Base(place)), " "))
	return cmp.Or(strings.Join(words, "-"), document.DefaultEnvironment)
}

// partsOf groups files by the entry of root that each is, or is in.
func partsOf(root string, files []inventoryFile) map[string][]inventoryFile {
	parts := map[string][]inventoryFile{}
	for _, file := range files {
		file.Folder = root
		first, _, _ := strings.Cut(insideFolder(file.File), "/")
		parts[path.Join(root, first)] = append(parts[path.Join(root, first)], file)
	}
	return parts
}

// areEnvironments reports whether two or more parts have variables of their own
// or the name of a stage. Outside a repository, files side by side are one inventory.
func (r *Reader) areEnvironments(parts map[string][]inventoryFile, inRepository bool) bool {
	count := 0
	for part, files := range parts {
		if isFile := files[0].Name == part; r.varFolders[part] != nil || stageName.MatchString(path.Base(part)) && (inRepository || !isFile) {
			count++
		}
	}
	return count > 1
}
