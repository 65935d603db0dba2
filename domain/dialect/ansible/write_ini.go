package ansible

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/stream"
	"rollcall/domain/value"
)

var (
	iniGroupName    = regexp.MustCompile(`^[^\s\p{Z}\p{C}:\[\]#;][^\s\p{Z}\p{C}:\]]*$`)
	iniVariableName = regexp.MustCompile(`^[^\s\p{Z}\p{C}=\[#;][^\s\p{Z}\p{C}=]*$`)
	iniBareWord     = regexp.MustCompile(`^[-\w./:=@+]+$`)
	// Python reads these as no literal, so Ansible keeps them as text.
	iniBareText = regexp.MustCompile(`^([a-z_/][-\w./:@]*|\d+\.\d+\.\d+\.\d+)$`)
)

// INI returns an inventory for a file named *.ini. Values are written as the
// Python literals that Ansible reads them as. What INI cannot carry is refused by name.
func INI(inv *inventory.Inventory) (stream.Output, error) {
	sections, varsOf := inv.LazyLayout()
	sections = withChildrenDeclared(sections)
	var report fault.Report
	var text stream.Pieces
	for i, section := range sections {
		if !iniGroupName.MatchString(section.Name) {
			refuseINI(&report, section.Name, "a group with this name")
		}
		if i > 0 {
			text.AddText("\n")
		}
		text.AddText("[" + section.Name + "]\n")
		for _, host := range section.Hosts {
			if !canStartHostLine(host.Name) {
				refuseINI(&report, host.Name, "a host with this name")
			}
			checkINI(&report, host.Name, varsOf(host))
			text.Add(func(out []byte) []byte { return appendHostLine(out, host.Name, varsOf(host)) })
		}
		checkINI(&report, section.Name, section.Vars)
		text.Add(func(out []byte) []byte { return appendSubsections(out, section) })
	}
	if report.Failed() {
		return nil, report.Err()
	}
	return text.Write, nil
}

// withChildrenDeclared adds a section for each child that has none, without which Ansible refuses the file.
func withChildrenDeclared(sections []inventory.Section) []inventory.Section {
	declared := map[string]bool{}
	for _, section := range sections {
		declared[section.Name] = true
	}
	for _, section := range sections {
		for _, child := range section.Children {
			if !declared[child] {
				declared[child], sections = true, append(sections, inventory.Section{Name: child})
			}
		}
	}
	return sections
}

func refuseINI(report *fault.Report, field, what string) {
	report.Errorf(fault.Position{Field: field}, "INI cannot carry %s; use the yaml or json format", what)
}

func checkINI(report *fault.Report, owner string, vars value.Map) {
	for _, variable := range vars {
		if !iniVariableName.MatchString(variable.Name) {
			refuseINI(report, owner+"."+variable.Name, "a variable with this name")
		}
		if what := withoutLiteral(variable.Value); what != "" {
			refuseINI(report, owner+"."+variable.Name, what)
		}
	}
}

// withoutLiteral names the first part of a value for which Python has no literal, if there is one.
func withoutLiteral(v value.Value) string {
	switch v.Kind() {
	case value.KindUnsafe:
		return "text that must not be templated (!unsafe, or a secret with braces)"
	case value.KindVault:
		return "a !vault value"
	}
	for _, member := range v.Members() {
		if what := withoutLiteral(member.Value); what != "" {
			return what
		}
	}
	return ""
}

func appendHostLine(out []byte, host string, vars value.Map) []byte {
	out = append(out, shellWord(host)...)
	for _, variable := range vars {
		out = append(out, " "+shellWord(variable.Name)+"="+shellWord(iniLiteral(variable.Value))...)
	}
	return append(out, '\n')
}

func appendSubsections(out []byte, section inventory.Section) []byte {
	if len(section.Vars) > 0 {
		out = fmt.Appendf(out, "\n[%s:vars]\n", section.Name)
	}
	for _, variable := range section.Vars {
		out = fmt.Appendf(out, "%s=%s\n", variable.Name, iniLiteral(variable.Value))
	}
	if len(section.Children) > 0 {
		out = fmt.Appendf(out, "\n[%s:children]\n%s\n", section.Name, strings.Join(section.Children, "\n"))
	}
	return out
}

func iniLiteral(v value.Value) string {
	if v.Kind() == value.KindString && iniBareText.MatchString(v.Text()) {
		return v.Text()
	}
	return string(appendPython(nil, v))
}

func appendPython(out []byte, v value.Value) []byte {
	switch v.Kind() {
	case value.KindNull:
		return append(out, "None"...)
	case value.KindBool:
		return append(out, strings.ToUpper(v.Text()[:1])+v.Text()[1:]...)
	case value.KindString:
		return strconv.AppendQuote(out, v.Text()) // Go's escapes are a subset of Python's
	case value.KindList:
		return append(appendPythonMembers(append(out, '['), v), ']')
	case value.KindMap:
		return append(appendPythonMembers(append(out, '{'), v), '}')
	default:
		return append(out, v.Text()...)
	}
}

func appendPythonMembers(out []byte, v value.Value) []byte {
	for i, member := range v.Members() {
		if i > 0 {
			out = append(out, ", "...)
		}
		if v.Kind() == value.KindMap {
			out = append(strconv.AppendQuote(out, member.Name), ": "...)
		}
		out = appendPython(out, member.Value)
	}
	return out
}

// shellWord quotes for a host line, which Ansible splits as a shell would.
func shellWord(word string) string {
	if iniBareWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'"'"'`) + "'"
}
