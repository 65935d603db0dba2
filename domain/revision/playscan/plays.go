package playscan

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// mostImports ends a circle of imports.
const mostImports = 1000

var (
	// conditions are the keywords whose text is Jinja without braces.
	conditions = []string{"when", "changed_when", "failed_when", "until", "that", "var", "break_when"}
	assignment = regexp.MustCompile(`(\w+)=((?:\{\{.*?\}\}|"[^"]*"|'[^']*'|\S)+)`)
	pathLike   = regexp.MustCompile(`^[^\s:]*(/|\w\.\w)[^\s:]*$`)
	varsFile   = regexp.MustCompile(`(^|/)(group_vars|host_vars)/`)
	word       = regexp.MustCompile(`\w+`)
	// forAll matches the group_vars that a host has whatever its groups.
	forAll        = regexp.MustCompile(`(^|/)group_vars/all(\.\w+$|/|$)`)
	neverRendered = regexp.MustCompile(`(^|/)(\.|(group_vars|host_vars|vars|defaults|docs?|inventory|inventories)/)|\.(md|rst|adoc|py)$`)
)

// Playbook scans the playbook at a path. ownVars says whether the group_vars and host_vars beside it count.
func Playbook(files Files, playbook string, ownVars bool) (*Scan, Reach) {
	s := newScanner(files, playbook)
	s.playbook(playbook, nil)
	for _, file := range s.paths {
		isBeside := func(playbook string) bool {
			folder := path.Dir(playbook)
			return strings.HasPrefix(file, path.Join(folder, "group_vars")+"/") || strings.HasPrefix(file, path.Join(folder, "host_vars")+"/")
		}
		// Only those beside the playbook itself can be left out.
		if slices.ContainsFunc(s.playbooks, isBeside) && (ownVars || !isBeside(playbook)) {
			s.newPlay(PlayHosts).defineBeside(file)
		}
	}
	return s.finish()
}

// Loose returns what some files use, whichever play may include or render them.
func Loose(files Files) *Scan {
	s := newScanner(files, "")
	p := s.newPlay(AllHosts)
	for _, file := range s.paths {
		p.file(file, isYAML(file) && s.parse(file) != nil)
	}
	s.Plays = []ScannedPlay{{Hosts: AllHosts, Uses: p.Uses}}
	scan, _ := s.finish()
	return scan
}

type scanner struct {
	*Scan
	*tree
	playbooks           []string
	parsed              map[string]any
	usedRoles, mentions map[string]bool
}

func newScanner(files Files, playbook string) *scanner {
	return &scanner{
		Scan: &Scan{Vars: map[string]Uses{}, Derived: map[string]Uses{}}, tree: newTree(files, playbook),
		parsed: map[string]any{}, usedRoles: map[string]bool{}, mentions: map[string]bool{},
	}
}

func (s *scanner) finish() (*Scan, Reach) {
	for i := range s.Plays {
		s.Plays[i].Uses.tidy()
	}
	// A scan must equal itself after it was stored.
	for _, definitions := range []*map[string]Uses{&s.Vars, &s.Derived} {
		if len(*definitions) == 0 {
			*definitions = nil
		}
	}
	slices.Sort(s.Transient)
	s.Transient = slices.Compact(s.Transient)
	reach := Reach{Playbooks: s.playbooks, roleOf: s.roleOf, roles: s.usedRoles}
	for pattern := range s.mentions {
		reach.mentions = append(reach.mentions, matcher(pattern))
	}
	return s.Scan, reach
}

// playbook scans a file of plays. vars are those of the imports that led to it.
func (s *scanner) playbook(file string, vars []any) {
	plays, isList := s.parse(file).([]any)
	if content, exists := s.files[file]; !exists || content.Unread || !isList || len(s.playbooks) > mostImports {
		s.Plays = append(s.Plays, Unseen(fmt.Sprintf("the playbook %.80s cannot be read", file)).Plays...)
		return
	}
	if slices.Contains(s.playbooks, file) && !slices.ContainsFunc(vars, func(given any) bool { return len(fieldsOf(given)) > 0 }) {
		return
	}
	s.playbooks = append(s.playbooks, file)
	for _, play := range plays {
		fields := fieldsOf(play)
		if imported := cmp.Or(textOf(fields["import_playbook"]), textOf(fields["include"])); imported != "" {
			delete(fields, "import_playbook")
			delete(fields, "include")
			delete(fields, "name")
			delete(fields, "tags")
			s.playbook(path.Join(path.Dir(file), imported), append(slices.Clone(vars), fields))
			continue
		}
		hosts := strings.Join(textsOf(fields["hosts"]), ",")
		if hosts == "" || IsTemplate(hosts) {
			hosts = AllHosts
		}
		p := s.newPlay(hosts)
		p.pluginsIn(s.files[file].Text)
		p.useRoles(fields["roles"])
		p.value(vars)
		p.value(play)
		s.Plays = append(s.Plays, ScannedPlay{Hosts: hosts, Uses: p.Uses})
	}
}

// play gathers what one play uses.
type play struct {
	*scanner
	Uses
	hosts          string
	bound          map[string][]string
	visited, inUse map[string]bool
}

func (s *scanner) newPlay(hosts string) *play {
	return &play{scanner: s, hosts: hosts, visited: map[string]bool{}, inUse: map[string]bool{}}
}

// apart returns what a part of the play uses, counting files that the rest has used already.
func (p *play) apart(content any) Uses {
	part := &play{scanner: p.scanner, hosts: p.hosts, bound: p.bound, visited: map[string]bool{}, inUse: p.inUse}
	part.data(content)
	return part.Uses
}

func (p *play) useRoles(list any) {
	roles, _ := list.([]any)
	for _, role := range roles {
		p.useRole(argument(role, "role", "name"))
	}
}

func (p *play) useRole(name string) {
	folders := p.rolesNamed(name)
	if len(folders) == 0 {
		p.assumeEverything(fmt.Sprintf("the role %.80s is not among its files", name))
	}
	for _, folder := range folders {
		if p.inUse[folder] {
			continue
		}
		p.inUse[folder], p.usedRoles[folder] = true, true
		for _, file := range p.roles[folder] {
			switch part := strings.TrimSuffix(rolePart.FindString(strings.TrimPrefix(file, folder+"/")), "/"); {
			case part == "templates":
				p.file(file, false)
			case part != "" && (isYAML(file) || path.Ext(file) == ""):
				p.include(file, part == "tasks" || part == "handlers")
			}
			if strings.HasPrefix(file, folder+"/meta/main") {
				p.useRoles(fieldsOf(p.parse(file))["dependencies"])
			}
		}
	}
}

// include takes an encrypted file of variables to read no other host, or every repository with a vault would read everything.
func (p *play) include(file string, hasTasks bool) {
	if hasTasks && !p.files[file].Link && p.parse(file) == nil {
		p.assumeEverything(fmt.Sprintf("the tasks in %.80s cannot be read", file))
	}
	p.file(file, true)
}

func (p *play) file(file string, asYAML bool) {
	visit := fmt.Sprint(file, asYAML)
	if p.visited[visit] {
		return
	}
	p.visited[visit] = true
	outer := p.bound
	p.bound = nil
	switch content := p.files[file]; {
	case content.Unread, content.Link && len(p.behind(file)) == 0:
		p.assumeEverything(fmt.Sprintf("%.80s cannot be read", file))
	case content.Link:
		for _, target := range p.behind(file) {
			p.file(target, asYAML)
		}
	case asYAML && len(fieldsOf(p.parse(file))) > 0:
		p.pluginsIn(content.Text)
		p.define(p.Derived, p.parse(file))
		p.data(p.parse(file))
	case asYAML:
		p.pluginsIn(content.Text)
		p.value(p.parse(file))
	default:
		p.pluginsIn(content.Text)
		p.text(content.Text)
	}
	p.bound = outer
}

// pluginsIn assumes everything if a text may call a plugin that reads other hosts.
// A filter or a test has only its arguments, unless it asks for the context.
func (p *play) pluginsIn(text string) {
	for _, file := range p.plugins {
		match, code := plugin.FindStringSubmatch(file), p.files[file].Text
		var calls bool
		switch match[1] + match[2] {
		case "filter", "test":
			calls = strings.Contains(code, "context")
		case "lookup", "action":
			calls = slices.ContainsFunc(word.FindAllString(text, -1), func(name string) bool { return strings.TrimPrefix(name, "with_") == match[3] })
		case "vars", "strategy":
			calls = true
		}
		if calls {
			p.assumeEverything(fmt.Sprintf("the plugin %.80s reads other hosts", file))
		}
	}
}

func (p *play) text(text string) {
	p.mention(text, false)
	if !IsTemplate(text) {
		return
	}
	j := jinja{bound: p.bound}
	j.template(text)
	p.Add(j.Uses)
	for _, literal := range j.literals {
		p.mention(literal, false)
	}
	for _, name := range j.templates {
		p.render(name)
	}
}

// mention notes a text that may be a path. That of a template may be what a computed name, or another module, renders.
func (p *play) mention(text string, isPath bool) {
	if len(text) > 256 || strings.Contains(text, "inventory_dir") {
		return
	}
	pattern := ending(text)
	if (isPath || pathLike.MatchString(pattern)) && strings.Trim(strings.TrimSuffix(pattern, path.Ext(pattern)), "*./-_") != "" {
		p.mentions[pattern] = true
		if isTemplatePath(pattern) && !isPath {
			for _, file := range p.named(text, p.inUse) {
				p.file(file, false)
			}
		}
	}
}

func (p *play) render(name string) {
	p.mention(name, true)
	found := p.named(name, p.inUse)
	if len(found) == 0 && (path.IsAbs(name) || strings.Contains(name, "inventory_dir")) {
		p.assumeEverything(fmt.Sprintf("the template %.80s is not among its files", name))
	}
	for _, file := range found {
		if ending(name) != Any || isTemplatePath(file) || path.IsAbs(file) || p.mayBeTemplate(file) {
			p.file(file, false)
		}
	}
}

func isTemplatePath(file string) bool {
	return strings.Contains("/"+file, "/templates/") || path.Ext(file) == ".j2"
}

// mayBeTemplate reports whether a name that is all computed can mean a file: it has Jinja, and is not Ansible's own or a doc.
func (p *play) mayBeTemplate(file string) bool {
	if !IsTemplate(p.files[file].Text) || neverRendered.MatchString(file) {
		return false
	}
	_, isTasks := p.parse(file).([]any)
	return !isTasks || !isYAML(file)
}

func (p *play) includeNamed(name string, hasTasks bool) {
	p.mention(name, true)
	found := p.named(name, p.inUse)
	if len(found) == 0 && hasTasks {
		p.assumeEverything(fmt.Sprintf("the tasks in %.80s are not among its files", name))
	}
	for _, file := range found {
		items, isList := p.parse(file).([]any)
		isPlaybook := len(items) > 0 && (fieldsOf(items[0])["hosts"] != nil || fieldsOf(items[0])["import_playbook"] != nil)
		if !strings.Contains(ending(name), Any) || isList == hasTasks && !isPlaybook && isYAML(file) && !varsFile.MatchString(file) {
			p.include(file, hasTasks)
		}
	}
}
