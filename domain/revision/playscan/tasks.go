package playscan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// data reads values in which no key means anything to Ansible.
func (p *play) data(content any) {
	items, _ := content.([]any)
	for _, item := range items {
		p.data(item)
	}
	for _, field := range sortedFields(content) {
		p.text(field.key)
		if slices.Contains(conditions, field.key) {
			for _, condition := range textsOf(field.value) {
				p.text("{{ " + condition + " }}")
			}
		}
		p.data(field.value)
	}
	if text, isText := content.(string); isText {
		p.text(text)
	}
}

// value reads a play, a task, or a list of those.
func (p *play) value(content any) {
	items, _ := content.([]any)
	for _, item := range items {
		p.value(item)
	}
	fields := fieldsOf(content)
	outer := p.bound
	p.bindLoop(fields)
	for _, field := range sortedFields(fields) {
		switch field.key {
		case "tasks", "pre_tasks", "post_tasks", "handlers", "block", "rescue", "always", "roles":
			p.value(field.value)
		case "hosts":
			p.data(field.value)
			if strings.Contains(p.hosts, "[") { // which hosts a subscript picks depends on the others
				p.read([]string{PlayHosts}, "")
			}
		default:
			p.data(map[string]any{field.key: field.value})
			p.keyword(field.key, field.value, fields)
		}
	}
	p.bound = outer
}

func (p *play) bindLoop(task map[string]any) {
	for key, source := range task {
		if key != "loop" && !strings.HasPrefix(key, "with_") {
			continue
		}
		hosts := []string{AllHosts}
		if text, isText := source.(string); isText && (key == "loop" || key == "with_items" || key == "with_list") {
			hosts = p.hostsIn(text)
		}
		p.bound = map[string][]string{cmp.Or(textOf(fieldsOf(task["loop_control"])["loop_var"]), "item"): hosts}
	}
}

// hostsIn returns patterns for the hosts that a keyword's text can name.
func (p *play) hostsIn(text string) []string {
	tags := tagsOf(text)
	switch {
	case len(tags) == 0:
		return []string{text}
	case len(tags) == 1 && strings.TrimSpace(anyTag.ReplaceAllString(text, "")) == "":
		return (&jinja{bound: p.bound}).hostsIn(tags[0])
	}
	return []string{AllHosts}
}

func (p *play) keyword(key string, given any, task map[string]any) {
	name := func(keys ...string) string {
		return cmp.Or(argument(given, keys...), argument(task["args"], keys...), Any)
	}
	switch key {
	case "action", "local_action":
		module, rest, _ := strings.Cut(cmp.Or(textOf(given), textOf(fieldsOf(given)["module"])), " ")
		if _, isText := given.(string); isText {
			given = rest
		}
		if !strings.HasSuffix(module, "action") {
			p.keyword(shortName(module), given, task)
		}
	case "include_role", "import_role":
		p.useRole(name("name", "role"))
	case "include", "include_tasks", "import_tasks":
		p.includeNamed(name("file"), true)
	case "include_vars":
		p.includeNamed(name("file", "dir"), false)
	case "vars_files":
		for _, file := range textsOf(given) {
			p.includeNamed(file, false)
		}
	case "template", "win_template":
		p.render(name("src"))
		if strings.Contains(fmt.Sprint(given), "_start_string") {
			p.assumeEverything("a template has delimiters of its own")
		}
	case "with_template":
		for _, file := range textsOf(given) {
			p.render(file)
		}
	case "copy", "synchronize", "unarchive", "assemble", "script":
		p.mention(name("src", "cmd"), true)
	case "debug":
		p.text("{{ " + assigned(textOf(given))["var"] + " }}")
	case "with_inventory_hostnames":
		p.read([]string{Any}, "")
	case "with_vars":
		p.Names = append(p.Names, Any)
	case "delegate_to":
		if host := textOf(given); !IsLocal(host) && strings.Trim(host, "{} ") != "inventory_hostname" {
			p.read(p.hostsIn(host), "ansible_"+Any)
		}
	case "run_once":
		p.runOnce(given, task)
	case "vars":
		p.define(p.Derived, given)
	case "set_fact", "register":
		p.remember(key, given, task)
	case "group_by", "add_host":
		p.derive(p.Derived, Regrouping, Uses{Names: []string{"group_names"}})
		p.derive(p.Derived, Regrouping, p.apart(task))
	}
}

// runOnce notes that the play's first host acts for the rest, and that what it finds is theirs too.
func (p *play) runOnce(given any, task map[string]any) {
	if slices.Contains([]string{"false", "no"}, strings.ToLower(fmt.Sprint(given))) {
		return
	}
	p.Reads = append(p.Reads, HostRead{Hosts: PlayHosts, First: true})
	if written := fmt.Sprint(task); strings.Contains(written, "register:") || strings.Contains(written, "set_fact:") {
		for _, name := range p.apart(task).Names {
			p.Reads = append(p.Reads, HostRead{Hosts: PlayHosts, First: true, Var: name})
		}
	}
}

func (p *play) remember(keyword string, given any, task map[string]any) {
	names := slices.Concat(slices.Collect(maps.Keys(fieldsOf(given))), slices.Collect(maps.Keys(assigned(textOf(given)))))
	if keyword == "register" {
		names = append(names, textOf(given))
	}
	uses := p.apart(task)
	for _, name := range names {
		p.derive(p.Derived, name, uses)
		if name != "cacheable" && (task["delegate_facts"] == nil || keyword == "register") {
			p.Transient = append(p.Transient, name)
		}
	}
}

func (p *play) define(definitions map[string]Uses, vars any) {
	for _, field := range sortedFields(vars) {
		p.derive(definitions, field.key, p.apart(field.value))
	}
}

// defineBeside takes a file of the group_vars or host_vars beside a playbook. What a host gets of a group's depends on its groups.
func (p *play) defineBeside(file string) {
	p.define(p.Vars, p.parse(file))
	if strings.Contains(file, "group_vars/") && !forAll.MatchString(file) {
		for name := range fieldsOf(p.parse(file)) {
			p.derive(p.Vars, name, Uses{Names: []string{"group_names"}})
		}
	}
}

func (p *play) derive(definitions map[string]Uses, name string, uses Uses) {
	if len(uses.Names)+len(uses.Reads) == 0 {
		return
	}
	var all Uses
	all.Add(definitions[name])
	all.Add(uses)
	for i, read := range all.Reads {
		if read.Hosts == PlayHosts {
			all.Reads[i].Hosts = p.hosts
		}
	}
	all.tidy()
	definitions[name] = all
}

// IsLocal reports whether a name is that of the machine where Ansible runs.
func IsLocal(host string) bool { return host == "localhost" || host == "127.0.0.1" || host == "::1" }
