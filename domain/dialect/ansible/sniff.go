package ansible

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"rollcall/domain/fault"
	"rollcall/domain/source"
)

// form is what a file looks like before it is parsed.
type form int

const (
	formYAML     form = iota // or JSON
	formSections             // INI with a section header
	formLines                // any other text, which may be hosts without a group
	formPlaybook
	formProgram
	formVault
	formTOML
	formBinary
)

// sniffed is how much of a file decides its form.
const sniffed = 256 << 10

var (
	yamlStart     = regexp.MustCompile(`^([{%?&!]|---|-\s|-$|\[\s*([{"\]]|$)|("[^"]*"|'[^']*'|[^=]+?):(\s|$))`)
	sectionStart  = regexp.MustCompile(`(?m)(^|\r)[ \t]*\[[^\]\s"{,]+\][ \t]*([#\r]|$)`)
	playStart     = regexp.MustCompile(`(?m)^(- |  )(hosts|(ansible\.builtin\.)?import_playbook):`)
	listsMembers  = regexp.MustCompile(`(?m)^\s+(hosts|children):|^plugin:|"(hosts|children)"\s*:`)
	hostWord      = regexp.MustCompile(`^[\pL\pN_\[][-\pL\pN_.:\[\]]*(\s|$)`)
	inventoryName = regexp.MustCompile(`(?i)hosts|inventor`)
	stageName     = regexp.MustCompile(`(?i)(^|[-_./])(prod|production|preprod|stage|staging|dev|development|testing|qa|uat)($|[-_./])`)
)

func formOf(file source.File) form {
	head := source.Head(file, sniffed)
	ending := strings.ToLower(path.Ext(file.Name))
	namedYAML := ending != "" && slices.Contains(variableEndings, ending)
	first := firstStatement(head)
	switch {
	case strings.HasPrefix(head, "\x7fELF"), strings.HasPrefix(head, "#!") && !namedYAML:
		return formProgram
	case IsVault(file.Content):
		return formVault
	case strings.IndexByte(head, 0) >= 0 && !namedYAML:
		return formBinary
	case ending == ".toml":
		return formTOML
	case strings.HasPrefix(first, "- ") && !strings.Contains(head, "apiVersion") && playStart.MatchString(head):
		return formPlaybook
	case first == "" || yamlStart.MatchString(first):
		return formYAML
	case sectionStart.MatchString(head):
		return formSections
	case namedYAML, strings.Contains(head, "apiVersion"):
		return formYAML
	case file.Folder == "" && !inventoryName.MatchString(path.Base(file.Name)) && !listsHosts(first, head):
		return formYAML
	}
	return formLines
}

// listsHosts tells hosts without a group from a stray word, such as the "null" of a broken
// pipeline, which would replace a whole inventory.
func listsHosts(first, text string) bool {
	return hostWord.MatchString(first) && (strings.ContainsAny(first, "=.0123456789") || first != strings.TrimSpace(text))
}

func firstStatement(text string) string {
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' && line[0] != ';' && line != "---" {
			return line
		}
	}
	return ""
}

// namedAsInventory reports whether a file's path, from its folder's own name down, suggests an inventory.
func namedAsInventory(file source.File) bool {
	inside := insideFolder(file)
	return inventoryName.MatchString(path.Base(file.Folder)+"/"+inside) || stageName.MatchString(inside)
}

func insideFolder(file source.File) string {
	return strings.TrimPrefix(file.Name, strings.TrimSuffix(file.Folder, "/")+"/")
}

// parsesAsINI reports whether a file is an inventory with no error in it.
func parsesAsINI(file source.File) bool {
	trial := newFleet(&fault.Report{}, true)
	trial.uncounted = []inventoryFile{{File: file}}
	trial.readINI(file)
	return !trial.report.Failed()
}

// shapeOf reports whether a tree has any group in it, and whether it has nothing else.
func shapeOf(tree *source.Tree) (hasGroup, onlyGroups bool) {
	var ignored fault.Report
	onlyGroups = true
	for name, content := range tree.Entries(&ignored) {
		switch name.Name {
		case "apiVersion", "spec":
			return false, false
		case metaKey, allGroup:
			hasGroup = true
			continue
		}
		onlyGroups = onlyGroups && content.Scalar() == "" && !content.IsList()
		for key := range content.Entries(&ignored) {
			known := slices.Contains(groupKeys, key.Name)
			hasGroup, onlyGroups = hasGroup || known, onlyGroups && known
		}
	}
	return hasGroup, hasGroup && onlyGroups
}
