package ansible

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"rollcall/domain/fault"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

var (
	iniSection = regexp.MustCompile(`^\[([^:\]\s]+)(?::(\w+))?\]\s*(?:#.*)?$`)
	iniChild   = regexp.MustCompile(`^([^:\]\s]+)\s*(?:#.*)?$`)
	// Ansible lets a comment be in any encoding.
	iniComment = regexp.MustCompile(`(?m)^[#;][^\r\n]*`)
	// lineEnds are those of Python.
	lineEnds = strings.NewReplacer("\r", "\n", "\v", "\n", "\f", "\n", "\u0085", "\n", "\u2028", "\n", "\u2029", "\n")
)

type iniReader struct {
	*fleet
	at      fault.Position
	current *group
	part    string // of the current section: hosts, vars or children
	// undeclared are the groups that were named before they had a section of hosts or children.
	undeclared map[string]*mention
}

type mention struct {
	at      fault.Position
	parents []*group
}

func (f *fleet) readINI(file source.File) {
	if isUTF16 := bytes.IndexByte(file.Content, 0) >= 0; !isUTF16 && !utf8.Valid(file.Content) {
		file.Content = iniComment.ReplaceAll(file.Content, nil)
	}
	text, ok := source.Text(file, f.report)
	if !ok {
		return
	}
	r := iniReader{fleet: f, at: fault.Position{File: file.Name}, current: f.groupOf[ungrouped], part: "hosts", undeclared: map[string]*mention{}}
	for line := range strings.Lines(lineEnds.Replace(text)) {
		r.at.Line++
		r.readLine(strings.TrimSpace(line))
	}
	for _, name := range slices.Sorted(maps.Keys(r.undeclared)) {
		f.report.Errorf(r.undeclared[name].at, "there is no group %.80s; correct the name, or add a section [%.80s], which may be empty", name, name)
	}
}

func (r *iniReader) readLine(line string) {
	if line == "" || line[0] == '#' || line[0] == ';' {
		return
	}
	if line[0] == '[' {
		if parts := iniSection.FindStringSubmatch(line); parts != nil {
			r.openSection(parts[1], cmp.Or(parts[2], "hosts"))
			return
		}
		if strings.HasSuffix(line, "]") || !strings.Contains(line, "]") {
			r.report.Errorf(r.at, "this is no section header; write [group], [group:vars] or [group:children], without spaces")
			r.part = ""
			return
		}
	}
	switch r.part {
	case "hosts":
		r.readHost(line)
	case "vars":
		r.readVariable(line)
	case "children":
		r.readChild(line)
	}
}

func (r *iniReader) openSection(name, part string) {
	if known := []string{"hosts", "vars", "children"}; !slices.Contains(known, part) {
		r.report.Errorf(r.at, "a section cannot be of the type %.80q; %s", part, fault.Suggest(part, known))
	}
	if r.groupOf[name] == nil && r.undeclared[name] == nil {
		r.undeclared[name] = &mention{at: r.at}
	}
	r.current, r.part = r.group(name, r.at), part
	// A child joins its parents only now, which decides the order of their children.
	if earlier := r.undeclared[name]; earlier != nil && part != "vars" {
		for _, parent := range earlier.parents {
			r.addChild(parent, r.current, earlier.at)
		}
		delete(r.undeclared, name)
	}
}

func (r *iniReader) readChild(line string) {
	parts := iniChild.FindStringSubmatch(line)
	if parts == nil {
		r.report.Errorf(r.at, "expected the name of one group; hosts belong under [%s], and variables under [%[1]s:vars]", r.current.name)
		return
	}
	name := parts[1]
	if child := r.groupOf[name]; child != nil {
		r.addChild(r.current, child, r.at)
		return
	}
	if r.undeclared[name] == nil {
		r.undeclared[name] = &mention{at: r.at}
	}
	r.undeclared[name].parents = append(r.undeclared[name].parents, r.current)
}

func (r *iniReader) readVariable(line string) {
	name, written, found := strings.Cut(line, "=")
	if name = strings.TrimSpace(name); !found || name == "" {
		r.report.Errorf(r.at, "expected name=value; hosts belong under [%s]", r.current.name)
		return
	}
	r.setGroupVars(r.current, value.Map{{Name: name, Value: r.typed(name, strings.TrimSpace(written))}}, r.at)
}

func (r *iniReader) readHost(line string) {
	words, cut, err := shellWords(line)
	switch {
	case err != nil:
		r.report.Errorf(r.at, "%v", err)
		return
	case cut:
		r.report.Warnf(r.at, `Ansible ends this line at the "#" inside a word, and so does Rollcall; put the value in quotes to keep the rest`)
	}
	pattern := words[0]
	if !canStartHostLine(pattern) {
		r.report.Errorf(r.at, "expected a host, then its variables as name=value; a group's variables belong under [%s:vars]", r.current.name)
		return
	}
	var vars variables
	for i, word := range words[1:] {
		// The word is not repeated: it may be part of a password.
		name, written, found := strings.Cut(word, "=")
		if !found || name == "" {
			r.report.Errorf(r.at, `word %d is not name=value; write one host on a line, no spaces around "=", and quotes around a value with spaces`, i+2)
			return
		}
		vars.set(name, r.typed(name, written))
	}
	r.addPattern(pattern, r.current, vars.Map, r.at)
}

// canStartHostLine rules out what is more likely YAML, or a variable in the wrong section.
func canStartHostLine(word string) bool {
	return word != "---" && !strings.HasSuffix(word, ":") && !strings.Contains(word, "=")
}

func (r *iniReader) typed(name, written string) value.Value {
	typed := parseLiteral(written)
	if value.Loses(written, typed) && !strings.ContainsAny(written, " #(") {
		r.report.Warnf(fault.Position{File: r.at.File, Line: r.at.Line, Field: name},
			`Ansible reads %s as the number %s; to keep it as text, write '"%[1]s"' on a host's line, or "%[1]s" under :vars`, written, typed)
	}
	return typed
}

// shellWords splits a line that starts with a word as Python's shlex does, and
// reports whether a comment began inside one.
func shellWords(line string) (words []string, cut bool, err error) {
	var word []byte
	var quote byte
	inWord := false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\' && quote != '\'':
			if i++; i == len(line) {
				return nil, false, errors.New("the line ends in a backslash; a host and its variables must be on one line")
			}
			if quote != 0 && line[i] != quote && line[i] != '\\' {
				word = append(word, c)
			}
			word, inWord = append(word, line[i]), true
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
			word = append(word, c)
		case c == '\'' || c == '"':
			quote, inWord = c, true
		case c == '#':
			cut, i = inWord, len(line)
		case c != ' ' && c != '\t':
			word, inWord = append(word, c), true
		case inWord:
			words, word, inWord = append(words, string(word)), word[:0], false
		}
	}
	if quote != 0 {
		return nil, false, errors.New("a quote is not closed; close it, or put a backslash before it")
	}
	if inWord {
		words = append(words, string(word))
	}
	return words, cut, nil
}
