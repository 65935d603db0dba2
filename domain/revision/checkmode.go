package revision

import (
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	// taskFile matches what Ansible may load of a role without being told its name.
	taskFile = regexp.MustCompile(`(^|/)(tasks|handlers|meta)/`)
	// unseenCode matches what brings in roles from elsewhere, and modules, which obey --check only if they choose to.
	unseenCode    = regexp.MustCompile(`(^|/)(library|action_plugins|plugins/modules|plugins/action)/[^.]`)
	requirements  = regexp.MustCompile(`(^|/)requirements\.ya?ml$`)
	includeAction = regexp.MustCompile(`\b(include|(include|import)_(tasks|role|playbook))\b`)
	// nearbyFile matches a name that starts with a variable at most, such as {{ ansible_os_family }}.yml.
	nearbyFile  = regexp.MustCompile(`^[^/~].*\.ya?ml$`)
	filesFolder = regexp.MustCompile(`^\{\{\s*rollcall_files\s*\}\}/`)
)

// ActsInCheckMode reports whether a run with --check may run a task for real. It is false only
// if all of the playbook's tasks can be seen, and none of them turns check_mode off.
func (p Playbook) ActsInCheckMode() bool {
	if p.Collection != "" || !listsNothing(p.Options.Requirements) || p.Git != nil && !p.Git.ObeysCheckMode {
		return true
	}
	// The playbook's own text has a name that none of its files can have.
	scan := taskScan{files: map[string]any{"": parseTasks(p.Text)}}
	for _, file := range p.Files {
		scan.files[file.Path] = parseTasks(file.Content)
		if file.Secret != nil {
			scan.files[file.Path] = unreadable{}
		}
		if p.Git != nil && scan.isUnreadable(file.Path) && isYAML(file.Path) {
			return true // a name with a variable in it could lead there
		}
	}
	return scan.isUnreadable("") || scan.acts()
}

// MayHoldTasks reports whether a Snapshot needs the text of a file.
func MayHoldTasks(file string) bool {
	return isYAML(file) || path.Ext(file) == ".json" || path.Ext(file) == "" || taskFile.MatchString(file)
}

// obeysCheckMode reports whether every task that the commit can run is in it, and leaves check_mode on.
func (s Snapshot) obeysCheckMode() bool {
	scan := taskScan{files: map[string]any{}, inRepository: true}
	for file, entry := range s.Files {
		text, read := s.Texts[file]
		isLink := strings.HasPrefix(entry, "120000")
		switch target := path.Join(path.Dir(file), text); {
		case unseenCode.MatchString(file), requirements.MatchString(file) && (!read || !listsNothing(text)):
			return false
		case isLink && (!read || path.IsAbs(text) || !filepath.IsLocal(target)):
			return false
		case isLink && s.Files[target] == "": // a folder, whose files are judged where they are
			scan.files[file+"/"] = nil
			continue
		case isLink:
			text, read = s.Texts[target]
		}
		scan.files[file] = unreadable{}
		if read {
			scan.files[file] = parseTasks(text)
		}
		if scan.isUnreadable(file) && taskFile.MatchString(file) && path.Ext(file) != ".md" {
			return false
		}
	}
	scan.files[""] = parseTasks(s.Playbook)
	return !scan.isUnreadable("") && !scan.acts()
}

func isYAML(file string) bool { return path.Ext(file) == ".yml" || path.Ext(file) == ".yaml" }

func listsNothing(requirements string) bool { return parseTasks(requirements) == nil }

// unreadable stands for a file that is secret, encrypted, too large or not YAML.
type unreadable struct{}

// parseTasks resolves escapes, aliases and merges, so that spelling hides nothing.
func parseTasks(text string) any {
	var content any
	if strings.HasPrefix(text, "$ANSIBLE_VAULT") || yaml.Unmarshal([]byte(text), &content) != nil {
		return unreadable{}
	}
	return content
}

// taskScan looks through the parsed files that a playbook can reach.
type taskScan struct {
	files        map[string]any
	inRepository bool
}

func (s taskScan) isUnreadable(file string) bool { return s.files[file] == unreadable{} }

func (s taskScan) acts() bool {
	for file, content := range s.files {
		if turnsCheckModeOff(content) || s.leavesSight(content) {
			return true
		}
		if path.Base(path.Dir(file)) == "meta" && !s.hasRoles(fieldsOf(content)["dependencies"]) {
			return true
		}
	}
	return false
}

func turnsCheckModeOff(content any) bool {
	fields := fieldsOf(content)
	if setting, set := fields["check_mode"]; set && !slices.Contains([]string{"true", "yes", "on"}, strings.ToLower(fmt.Sprint(setting))) {
		return true
	}
	items, _ := content.([]any)
	return slices.ContainsFunc(slices.AppendSeq(slices.Clone(items), maps.Values(fields)), turnsCheckModeOff)
}

// leavesSight reports whether a list of plays or tasks uses a role or a file that cannot be read here.
func (s taskScan) leavesSight(content any) bool {
	steps, _ := content.([]any)
	for _, step := range steps {
		fields := fieldsOf(step)
		for keyword, argument := range fields {
			var leaves bool
			switch strings.TrimPrefix(strings.TrimPrefix(keyword, "ansible.builtin."), "ansible.legacy.") {
			case "tasks", "pre_tasks", "post_tasks", "handlers", "block", "rescue", "always":
				leaves = s.leavesSight(argument)
			case "roles":
				leaves = fields["hosts"] != nil && !s.hasRoles(argument)
			case "include_role", "import_role":
				leaves = !s.hasRole(nameIn(argument, "name", "role"))
			case "include", "include_tasks", "import_tasks", "import_playbook":
				leaves = !s.hasFile(nameIn(argument, "file"))
			case "action", "local_action":
				leaves = includeAction.MatchString(fmt.Sprint(argument))
			}
			if leaves {
				return true
			}
		}
	}
	return false
}

func (s taskScan) hasRoles(list any) bool {
	roles, isList := list.([]any)
	return list == nil || isList && !slices.ContainsFunc(roles, func(role any) bool { return !s.hasRole(nameIn(role, "role", "name")) })
}

func (s taskScan) hasRole(name string) bool {
	if !s.inRepository || name == "" || path.IsAbs(name) {
		return false
	}
	for file := range s.files {
		if strings.Contains("/"+file, "/roles"+path.Join("/", name)+"/") || strings.Contains("/"+file, path.Join("/", name, "tasks")+"/") {
			return true
		}
	}
	return false
}

// hasFile reports whether a name can stand for some of the files, and all of those can be read.
func (s taskScan) hasFile(name string) bool {
	ending := path.Join("/", filesFolder.ReplaceAllString(name, ""))
	matches := func(file string) bool { return strings.HasSuffix(path.Join("/", file), ending) }
	switch {
	case name == "", s.inRepository && (path.IsAbs(name) || filesFolder.MatchString(name)):
		return false
	case !s.inRepository && !path.IsAbs(name) && !filesFolder.MatchString(name):
		return false
	case s.inRepository && strings.Contains(name, "{") && nearbyFile.MatchString(name):
		matches = isYAML
	}
	found := slices.DeleteFunc(slices.Collect(maps.Keys(s.files)), func(file string) bool { return !matches(file) })
	return len(found) > 0 && !slices.ContainsFunc(found, s.isUnreadable)
}

// nameIn returns what an argument names, be it written as x, as key=x or as {key: x}.
func nameIn(argument any, keys ...string) string {
	text, _ := argument.(string)
	for _, key := range keys {
		if name, isText := fieldsOf(argument)[key].(string); isText {
			return name
		}
		text = strings.TrimPrefix(text, key+"=")
	}
	return text
}

func fieldsOf(content any) map[string]any {
	fields, _ := content.(map[string]any)
	if mixed, isMixed := content.(map[any]any); isMixed {
		fields = map[string]any{}
		for key, field := range mixed {
			fields[fmt.Sprint(key)] = field
		}
	}
	return fields
}
