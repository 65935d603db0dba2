package playscan

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	roleFile = regexp.MustCompile(`^(.+)/(?:tasks|meta|handlers|defaults|vars)/main(?:\.ya?ml|\.json|/.+)?$|^((?:.*/)?roles/[^/]+)/(?:tasks|templates)/`)
	// rolePart matches the files of a role that Ansible may run or render.
	rolePart = regexp.MustCompile(`^(tasks|handlers|meta|defaults|vars|templates)(/|$)`)
	// plugin matches code that is handed a host's variables, or may ask for them.
	plugin      = regexp.MustCompile(`(?:^|/)(?:(\w+)_plugins|plugins/(\w+))/(\w+)\.py$`)
	readsOthers = regexp.MustCompile(`hostvars|["']groups["']`)
	anyTag      = regexp.MustCompile(`(?s)\{\{.*?\}\}|\{%.*%\}`)
	climbing    = regexp.MustCompile(`^(\*/|\.\./|/)+`)
)

// Files are those that a playbook may use, by path.
type Files map[string]File

// File is a file's text, or where it leads if it is a link.
type File struct {
	Text         string
	Link, Unread bool
}

// tree finds files as Ansible might.
type tree struct {
	files Files
	paths []string
	// roles gives the files of each role's folder, and roleOf the reverse.
	roles   map[string][]string
	roleOf  map[string]string
	plugins []string
	found   map[string][]string
}

func newTree(files Files, playbook string) *tree {
	t := &tree{files: files, paths: slices.Sorted(maps.Keys(files))}
	t.roles, t.roleOf, t.found = map[string][]string{}, map[string]string{}, map[string][]string{}
	for _, file := range t.paths {
		if match := roleFile.FindStringSubmatch(file); match != nil && !strings.HasPrefix(playbook, match[1]+match[2]+"/") {
			t.roles[match[1]+match[2]] = []string{}
		}
		if plugin.MatchString(file) && readsOthers.MatchString(files[file].Text) {
			t.plugins = append(t.plugins, file)
		}
	}
	for _, file := range t.paths {
		for folder := path.Dir(file); folder != "." && folder != "/"; folder = path.Dir(folder) {
			if t.roles[folder] != nil {
				t.roles[folder], t.roleOf[file] = append(t.roles[folder], file), folder
				break
			}
		}
	}
	return t
}

// ending returns a name as a pattern for the end of a path.
func ending(name string) string {
	return climbing.ReplaceAllString(path.Clean(anyTag.ReplaceAllString(strings.TrimSpace(name), Any)), "")
}

// matcher matches a path that ends as the pattern does, and what lies beneath one.
func matcher(pattern string) *regexp.Regexp {
	return regexp.MustCompile(`(^|/)` + strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(pattern, Any)), `\*`, `.*`) + `(/|$)`)
}

// named returns the files that a name can stand for, within the roles that are in use or outside any.
func (t *tree) named(name string, inUse map[string]bool) []string {
	pattern := ending(name)
	found, known := t.found[pattern]
	if !known {
		matches := matcher(pattern)
		found = slices.DeleteFunc(slices.Clone(t.paths), func(file string) bool { return !matches.MatchString(file) })
		t.found[pattern] = found
	}
	if strings.Contains(name, "../") || strings.Contains(name, "roles/") {
		return found
	}
	return slices.DeleteFunc(slices.Clone(found), func(file string) bool { return t.roleOf[file] != "" && !inUse[t.roleOf[file]] })
}

func (t *tree) rolesNamed(name string) (folders []string) {
	if IsTemplate(name) || name == "" || path.IsAbs(name) {
		return nil
	}
	endings := []string{"/" + ending(name)}
	if parts := strings.Split(name, "."); len(parts) == 3 {
		endings = append(endings, "/"+path.Join(parts[0], parts[1], "roles", parts[2]))
	}
	for folder := range t.roles {
		if slices.ContainsFunc(endings, func(end string) bool { return strings.HasSuffix("/"+folder, end) }) {
			folders = append(folders, folder)
		}
	}
	slices.Sort(folders)
	return folders
}

// behind returns the files that a link leads to.
func (t *tree) behind(link string) []string {
	target := path.Join(path.Dir(link), t.files[link].Text)
	return slices.DeleteFunc(slices.Clone(t.paths), func(file string) bool { return file != target && !strings.HasPrefix(file, target+"/") })
}

// Reach is what a playbook uses of its files.
type Reach struct {
	// Playbooks are the playbook and those that it imports.
	Playbooks []string
	roleOf    map[string]string
	roles     map[string]bool
	mentions  []*regexp.Regexp
}

// Names reports whether the playbook, or something that it uses, spells out a file or a folder above it.
func (r Reach) Names(file string) bool {
	return slices.ContainsFunc(r.mentions, func(mention *regexp.Regexp) bool { return mention.MatchString(file) })
}

// Role returns the folder of the role that a file is part of, or "", and whether the playbook uses it.
func (r Reach) Role(file string) (folder string, used bool) {
	return r.roleOf[file], r.roles[r.roleOf[file]]
}
