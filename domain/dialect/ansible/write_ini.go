package ansible

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"rollcall/domain/fault"
	"rollcall/domain/inventory"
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
func INI(inv *inventory.Inventory) ([]byte, error) {
	w := iniWriter{declared: map[string]bool{}}
	sections := inv.Layout()
	for _, section := range sections {
		w.section(section)
	}
	for _, section := range sections {
		for _, child := range section.Children {
			if !w.declared[child] {
				w.section(inventory.Section{Name: child})
			}
		}
	}
	return bytes.TrimPrefix(w.out.Bytes(), []byte("\n")), w.report.Err()
}

type iniWriter struct {
	out      bytes.Buffer
	report   fault.Report
	declared map[string]bool
}

func (w *iniWriter) refuse(field string, cause error) {
	w.report.Errorf(fault.Position{Field: field}, "INI cannot carry %v; use the yaml or json format", cause)
}

func (w *iniWriter) section(section inventory.Section) {
	w.declared[section.Name] = true
	if !iniGroupName.MatchString(section.Name) {
		w.refuse(section.Name, errors.New("a group with this name"))
	}
	fmt.Fprintf(&w.out, "\n[%s]\n", section.Name)
	for _, host := range section.Hosts {
		w.out.WriteString(shellWord(host.Name))
		for _, variable := range host.Vars {
			w.out.WriteString(" " + shellWord(variable.Name) + "=" + shellWord(w.literal(host.Name, variable)))
		}
		w.out.WriteByte('\n')
	}
	if len(section.Vars) > 0 {
		fmt.Fprintf(&w.out, "\n[%s:vars]\n", section.Name)
	}
	for _, variable := range section.Vars {
		w.out.WriteString(variable.Name + "=" + w.literal(section.Name, variable) + "\n")
	}
	if len(section.Children) > 0 {
		fmt.Fprintf(&w.out, "\n[%s:children]\n%s\n", section.Name, strings.Join(section.Children, "\n"))
	}
}

func (w *iniWriter) literal(owner string, variable value.Member) string {
	if !iniVariableName.MatchString(variable.Name) {
		w.refuse(owner+"."+variable.Name, errors.New("a variable with this name"))
	}
	if variable.Value.Kind() == value.KindString && iniBareText.MatchString(variable.Value.Text()) {
		return variable.Value.Text()
	}
	literal, err := appendPython(nil, variable.Value)
	if err != nil {
		w.refuse(owner+"."+variable.Name, err)
	}
	return string(literal)
}

func appendPython(out []byte, v value.Value) ([]byte, error) {
	switch v.Kind() {
	case value.KindNull:
		return append(out, "None"...), nil
	case value.KindBool:
		return append(out, strings.ToUpper(v.Text()[:1])+v.Text()[1:]...), nil
	case value.KindString:
		return strconv.AppendQuote(out, v.Text()), nil // Go's escapes are a subset of Python's
	case value.KindUnsafe:
		return nil, errors.New("text that must not be templated (!unsafe, or a secret with braces)")
	case value.KindVault:
		return nil, errors.New("a !vault value")
	case value.KindList:
		return appendPythonMembers(out, v, "[]")
	case value.KindMap:
		return appendPythonMembers(out, v, "{}")
	default:
		return append(out, v.Text()...), nil
	}
}

func appendPythonMembers(out []byte, v value.Value, brackets string) (_ []byte, err error) {
	out = append(out, brackets[0])
	for i, member := range v.Members() {
		if i > 0 {
			out = append(out, ", "...)
		}
		if v.Kind() == value.KindMap {
			out = append(strconv.AppendQuote(out, member.Name), ": "...)
		}
		if out, err = appendPython(out, member.Value); err != nil {
			return nil, err
		}
	}
	return append(out, brackets[1]), nil
}

// shellWord quotes for a host line, which Ansible splits as a shell would.
func shellWord(word string) string {
	if iniBareWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'"'"'`) + "'"
}
