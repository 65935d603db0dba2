package playscan

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	tagOpening = regexp.MustCompile(`\{[{%#]`)
	token      = regexp.MustCompile(`(?s)^\s*("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\w+|.)`)
	playHosts  = []string{"ansible_play_hosts", "ansible_play_hosts_all", "ansible_play_batch", "play_hosts"}
	// choosing are the words of an expression that picks among hosts, and makes up no name.
	choosing = strings.Fields("first last sort list unique reverse random shuffle difference union intersect default d flatten select reject true")
	lookups  = []string{"lookup", "query", "q"}
	// wholeMapping are the methods that read all of a mapping.
	wholeMapping = []string{"items", "keys", "values", "get", "copy"}
)

// Template returns what a variable with Jinja in it uses.
func Template(text string) Uses {
	var j jinja
	j.template(text)
	if len(j.templates) > 0 {
		j.assumeEverything("an inventory variable renders a template")
	}
	j.tidy()
	return j.Uses
}

// IsTemplate reports whether a text has Jinja in it.
func IsTemplate(text string) bool {
	return strings.Contains(text, "{{") || strings.Contains(text, "{%")
}

// jinja reads one text.
type jinja struct {
	Uses
	// bound gives the hosts that a loop's variable can name.
	bound map[string][]string
	// templates are the files that the text renders, and literals its quoted strings.
	templates, literals []string
}

// words are the tokens of a tag.
type words []string

func (w words) at(i int) string {
	if i < 0 || i >= len(w) {
		return ""
	}
	return w[i]
}

// until returns the place of the first of some tokens that is in no bracket opened since from, or the end of that bracket.
func (w words) until(from int, stops ...string) int {
	depth := 0
	for i := from; i < len(w); i++ {
		switch {
		case depth == 0 && slices.Contains(stops, w[i]):
			return i
		case w[i] == "(" || w[i] == "[" || w[i] == "{":
			depth++
		case w[i] == ")" || w[i] == "]" || w[i] == "}":
			if depth--; depth < 0 {
				return i
			}
		}
	}
	return max(len(w), from)
}

func (w words) from(start int, stops ...string) words {
	start = min(start, len(w))
	return w[start:w.until(start, stops...)]
}

// key returns what .x, [x] or .get(x) at a place looks up, and the place after it. It is nil if none is there.
func (w words) key(i int) (_ words, next int) {
	switch {
	case w.at(i) == "[":
		return w.from(i + 1), w.until(i+1) + 1
	case w.at(i) == "." && w.at(i+1) == "get" && w.at(i+2) == "(":
		return w.from(i+3, ","), w.until(i+3) + 1
	case w.at(i) == "." && isName(w.at(i+1)) && !slices.Contains(wholeMapping, w.at(i+1)):
		return words{"'" + w[i+1] + "'"}, i + 2
	}
	return nil, i
}

// name returns the text that the words spell, with Any for an ending that is computed.
func (w words) name() string {
	switch {
	case len(w) == 1 && isLiteral(w[0]) && !IsTemplate(w[0]):
		return unquoted(w[0])
	case isLiteral(w.at(0)) && !IsTemplate(w[0]) && (w.at(1) == "+" || w.at(1) == "~") && !slices.Contains(w, "if"):
		return unquoted(w[0]) + Any
	}
	return Any
}

// file returns the path that the words spell, with Any for each part that is computed.
func (w words) file() string {
	var name strings.Builder
	for i := 0; i < len(w); {
		part := w.from(i, "+", "~")
		switch {
		case len(part) == 1 && isLiteral(part[0]):
			name.WriteString(unquoted(part[0]))
		case len(part) == 1 && part[0] == "inventory_dir":
			name.WriteString("{{ inventory_dir }}") // which says that it need not be in the commit
		default:
			name.WriteString(Any)
		}
		i += len(part) + 1
	}
	return name.String()
}

func isLiteral(word string) bool { return len(word) > 1 && (word[0] == '"' || word[0] == '\'') }

func unquoted(word string) string { return word[1 : len(word)-1] }

func isName(word string) bool {
	return word != "" && (word[0] == '_' || word[0] >= 'a' && word[0] <= 'z' || word[0] >= 'A' && word[0] <= 'Z')
}

// split returns the words before a closing, which is "" for all, and the text after it.
func split(text, closing string) (found words, rest string) {
	depth := 0
	for {
		match := token.FindStringSubmatchIndex(text)
		if match == nil {
			return found, ""
		}
		word := text[match[2]:match[3]]
		if closing != "" && depth <= 0 && strings.HasPrefix(text[match[2]:], closing) {
			return found, text[match[2]+len(closing):]
		}
		switch word {
		case "{":
			depth++
		case "}":
			depth--
		}
		if strings.TrimSpace(word) != "" {
			found = append(found, word)
		}
		text = text[match[1]:]
	}
}

func tagsOf(text string) (tags []words) {
	for {
		at := tagOpening.FindStringIndex(text)
		if at == nil {
			return tags
		}
		var tag words
		switch opening, rest := text[at[0]:at[1]], text[at[1]:]; opening {
		case "{#":
			text = rest // a shell's ${#list} opens no comment in a raw block
			if _, after, closed := strings.Cut(rest, "#}"); closed {
				text = after
			}
			continue
		case "{{":
			tag, text = split(strings.TrimLeft(rest, "-+"), "}}")
		default:
			tag, text = split(strings.TrimLeft(rest, "-+"), "%}")
		}
		if tag.at(len(tag)-1) == "-" {
			tag = tag[:len(tag)-1]
		}
		if len(tag) == 1 && tag[0] == "raw" {
			_, text, _ = strings.Cut(text, "endraw")
		}
		tags = append(tags, tag)
	}
}

func (j *jinja) template(text string) {
	if header, _, _ := strings.Cut(text, "\n"); strings.HasPrefix(header, "#jinja2:") && strings.Contains(header, "_start_string") {
		j.assumeEverything("a template has delimiters of its own")
	}
	outer := j.bound
	var scopes []map[string][]string
	for _, tag := range tagsOf(text) {
		switch tag.at(0) {
		case "for":
			scopes = append(scopes, j.bound)
			in := tag.until(1, "in")
			j.bind(tag[1:in], tag.from(in+1, "if"))
		case "macro", "call", "with":
			scopes, j.bound = append(scopes, j.bound), nil
		case "endfor", "endmacro", "endcall", "endwith":
			if last := len(scopes) - 1; last >= 0 {
				j.bound, scopes = scopes[last], scopes[:last]
			}
		case "set":
			j.assign(tag)
		case "include", "import", "from", "extends":
			j.templates = append(j.templates, tag.from(1, "import", "as", "with", "without", "ignore").file())
		}
		j.expression(tag)
	}
	j.bound = outer
}

func (j *jinja) bind(names, source words) {
	hosts, bound := j.hostsIn(source), map[string][]string{}
	maps.Copy(bound, j.bound)
	for _, name := range names {
		bound[name] = hosts
	}
	j.bound = bound
}

// assign adds to what a name can be, since an if may skip the assignment.
func (j *jinja) assign(tag words) {
	equals := tag.until(1, "=")
	before := j.bound
	j.bind(tag[1:equals], tag.from(equals+1))
	for _, name := range tag[1:equals] {
		j.bound[name] = slices.Concat(j.bound[name], before[name])
	}
}

// hostsIn returns patterns for all the hosts that an expression can name.
func (j *jinja) hostsIn(w words) (patterns []string) {
	if name := w.name(); !strings.Contains(name, Any) {
		return []string{name}
	}
	for i := 0; i < len(w); i++ {
		key, next := w.key(i + 1)
		switch word := w[i]; {
		case word == "groups" && !strings.Contains(key.name(), Any):
			patterns, i = append(patterns, key.name()), next-1
		case slices.Contains(playHosts, word):
			patterns = append(patterns, PlayHosts)
		case j.bound[word] != nil:
			patterns = append(patterns, j.bound[word]...)
		case word == "inventory_hostname" && len(patterns) > 0: // its own variables count anyway
		case isLiteral(word), word == "~", isName(word) && !slices.Contains(choosing, word):
			return []string{AllHosts}
		}
	}
	if len(patterns) == 0 {
		return []string{AllHosts}
	}
	return patterns
}

func (j *jinja) expression(w words) {
	known := len(j.literals)
	for i, word := range w {
		switch {
		case isLiteral(word):
			j.literals = append(j.literals, unquoted(word))
			j.template(unquoted(word))
		case !isName(word), w.at(i-1) == ".", w.at(i+1) == "=" && w.at(i+2) != "=":
		case word == "hostvars":
			j.hostvars(w, i)
		case word == "groups":
			j.groups(w, i)
		case word == "vars":
			key, _ := w.key(i + 1)
			j.own(key.name())
		case slices.Contains(lookups, word) && w.at(i+1) == "(":
			j.lookup(w.from(i + 2))
		default:
			j.own(word)
		}
	}
	if slices.Contains(w, "inventory_dir") { // such files come with the inventory, and not from the commit
		j.literals = j.literals[:known]
	}
}

// own notes a variable of the host itself, through which those of others may be in reach.
func (j *jinja) own(name string) {
	switch {
	case name == "hostvars":
		j.assumeEverything("hostvars is passed on whole")
	case name == "groups":
		j.read([]string{Any}, "")
	case slices.Contains(playHosts, name):
		j.read([]string{PlayHosts}, "")
	}
	j.Names = append(j.Names, name)
}

func (j *jinja) groups(w words, i int) {
	key, next := w.key(i + 1)
	asksOfItself := w.at(i-1) == "in" && (w.at(i-2) == "inventory_hostname" || w.at(i-2) == "not" && w.at(i-3) == "inventory_hostname")
	if w.at(next) == "|" && (w.at(next+1) == "default" || w.at(next+1) == "d") {
		next = w.until(next+3) + 1
	}
	switch name := key.name(); {
	case asksOfItself && key != nil && !slices.Contains([]string{"[", "|", ".", "+"}, w.at(next)):
	case key == nil && w.at(i-1) == "in" && isLiteral(w.at(i-2)):
		j.read([]string{unquoted(w[i-2])}, "")
	case strings.Contains(name, Any):
		j.read([]string{Any}, "")
	default:
		j.read([]string{name}, "")
	}
}

func (j *jinja) hostvars(w words, i int) {
	host, next := w.key(i + 1)
	variable, _ := w.key(next)
	switch {
	case len(host) == 1 && host[0] == "inventory_hostname":
		j.own(variable.name())
	case host != nil:
		j.other(j.hostsIn(host), variable.name())
	case w.at(i-1) == "," && isLiteral(w.at(i-2)) && unquoted(w[i-2]) == "extract" && w.at(i-4) == "map" && w.at(i-5) == "|":
		j.other(j.hostsIn(w.operand(i-5)), w.extracted(i+1))
	case w.at(i-1) == "(" && w.at(i-2) == "extract" && w.at(i-3) == "|":
		j.other(j.hostsIn(w.operand(i-3)), w.extracted(i+1))
	default:
		j.own("hostvars")
	}
}

// operand returns the words that are fed into the filter whose bar is at a place.
func (w words) operand(bar int) words {
	depth := 0
	for i := bar - 1; i >= 0; i-- {
		switch w[i] {
		case ")", "]", "}":
			depth++
		case "(", "[", "{":
			depth--
		}
		if depth < 0 || depth == 0 && slices.Contains([]string{",", "=", ":", "in", "if", "else", "and", "or", "not", "+", "~"}, w[i]) {
			return w[i+1 : bar]
		}
	}
	return w[:bar]
}

// extracted returns the variable that the extract filter takes, given the place after its hostvars.
func (w words) extracted(i int) string {
	switch {
	case w.at(i) == "," && w.at(i+1) == "[":
		return w.from(i+2, ",").name()
	case w.at(i) == ",":
		return w.from(i+1, ",").name()
	case strings.Join(w[min(i, len(w)):min(i+6, len(w))], "") == ")|map(attribute=":
		name, _, _ := strings.Cut(w.from(i+6, ",").name(), ".")
		return name
	}
	return Any
}

func (j *jinja) other(hosts []string, variable string) {
	switch variable {
	case "hostvars", "groups":
		j.own(variable)
	case Any, "vars":
		j.read(hosts, Any)
		j.Add(Uses{Doubt: "a host's hostvars are passed on whole, or read by a computed name"})
	default:
		j.read(hosts, variable)
	}
}

func (j *jinja) lookup(arguments words) {
	plugin := arguments.from(0, ",").name()
	plugin = plugin[strings.LastIndex(plugin, ".")+1:]
	for i := arguments.until(0, ",") + 1; i < len(arguments); {
		argument := arguments.from(i, ",")
		i += len(argument) + 1
		switch {
		case argument.at(1) == "=":
		case plugin == "template":
			j.templates = append(j.templates, argument.file())
		case plugin == "vars":
			j.own(argument.name())
		case plugin == "merge_variables":
			j.own(Any)
		case plugin == "inventory_hostnames":
			j.read([]string{Any}, "")
		default:
			j.literals = append(j.literals, argument.file())
		}
	}
}
