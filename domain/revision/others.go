package revision

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rollcall/domain/inventory"
	"rollcall/domain/revision/playscan"
	"rollcall/domain/value"
)

// mostShown bounds the bytes that a dependency keeps for naming variables. Past it, a reason names only the host.
const mostShown = 512 << 10

// others are the hosts that a node set's playbooks can read.
type others struct {
	hosts    []*other
	byName   map[string]*other
	sections map[string]inventory.Section
}

type other struct {
	*inventory.Host
	set    *inventory.Set
	groups []string
	// isOwn is unset for a host whose secrets are withheld.
	isOwn bool
}

// newOthers takes the node set's own inventory first.
func newOthers(sets []*inventory.Set) *others {
	o := &others{byName: map[string]*other{}, sections: map[string]inventory.Section{}}
	for i, set := range sets {
		for _, host := range set.Hosts {
			o.byName[host.Name] = &other{Host: host, set: set, groups: set.GroupNames(host), isOwn: i == 0}
			o.hosts = append(o.hosts, o.byName[host.Name])
		}
	}
	for _, section := range (&inventory.Inventory{Sets: sets}).Outline() {
		o.sections[section.Name] = section
	}
	return o
}

// knows reports whether all that a pattern names is in the inventory.
func (o *others) knows(pattern string) bool {
	return !slices.ContainsFunc(parsePattern(pattern), func(term string) bool {
		name := strings.TrimLeft(term, "!&")
		_, isGroup := o.sections[name]
		return !isGroup && o.byName[name] == nil && name != playscan.AllHosts
	})
}

// members returns the hosts of a pattern: first as the groups that it names list them, and then the rest.
func (o *others) members(pattern string) []*other {
	if host := o.byName[pattern]; host != nil && o.sections[pattern].Name == "" {
		return []*other{host}
	}
	terms := parsePattern(pattern)
	var members []*other
	seen, visited := map[*other]bool{}, map[string]bool{}
	add := func(host *other) {
		if host != nil && !seen[host] && terms.mayMatch(host.Name, host.groups) {
			seen[host], members = true, append(members, host)
		}
	}
	for queue := slices.Clone(terms); len(queue) > 0; queue = queue[1:] {
		name, _, _ := strings.Cut(queue[0], "[")
		if visited[name] {
			continue
		}
		visited[name] = true
		for _, entry := range o.sections[name].Hosts {
			add(o.byName[entry.Name])
		}
		queue = append(queue, o.sections[name].Children...)
	}
	if _, isGroup := o.sections[pattern]; !isGroup || pattern == playscan.AllHosts {
		for _, host := range o.hosts {
			add(host)
		}
	}
	return members
}

// dependency returns what some reads, which are sorted, find. It is nil if they find nothing.
func (o *others) dependency(reads []playscan.HostRead) *Dependency {
	var values []ReadValue
	wanted := map[*other][]string{}
	var members []*other
	for i, read := range reads {
		if i == 0 || read.Hosts != reads[i-1].Hosts {
			members = o.members(read.Hosts)
		}
		picked, field := members, "groups."+read.Hosts
		if read.First {
			picked, field = members[:min(len(members), 1)], field+"[0]"
		}
		switch {
		case read.Var != "":
			for _, host := range picked {
				wanted[host] = append(wanted[host], read.Var)
			}
		case read.Hosts == playscan.Any:
			values = appendMembers(values, "groups."+playscan.AllHosts, o.members(playscan.AllHosts))
			for name := range o.sections {
				values = appendMembers(values, "groups."+name, o.members(name))
			}
		default:
			values = appendMembers(values, field, picked)
		}
	}
	var content []byte
	var detailed, brief []ReadValue
	size := 0
	for _, host := range slices.SortedFunc(maps.Keys(wanted), func(a, b *other) int { return cmp.Compare(a.Name, b.Name) }) {
		own := host.values(wanted[host])
		if len(own) == 0 {
			continue
		}
		encoded := appendValues(nil, own)
		sum := digest(encoded)
		content, brief = append(content, sum...), append(brief, ReadValue{Field: hostField(host.Name), Shown: fmt.Sprintf("variables %.10s", sum)})
		if size += len(encoded); size <= mostShown {
			detailed = append(detailed, own...)
		}
	}
	if size > mostShown {
		detailed = brief
	}
	if len(values)+len(detailed) == 0 {
		return nil
	}
	slices.SortFunc(values, func(a, b ReadValue) int { return cmp.Compare(a.Field, b.Field) })
	values = slices.Compact(values)
	return &Dependency{Digest: digest(appendValues(content, values)), Values: append(values, detailed...)}
}

func appendMembers(values []ReadValue, field string, members []*other) []ReadValue {
	if len(members) == 0 {
		return values
	}
	names := make([]string, len(members))
	for i, host := range members {
		names[i] = host.Name
	}
	return append(values, ReadValue{Field: field, Shown: strings.Join(names, ", ")})
}

func appendValues(content []byte, values []ReadValue) []byte {
	for _, read := range values {
		content = appendField(content, "read", read.Field, cmp.Or(read.Digest, read.Shown))
	}
	return content
}

// values returns those of the host's variables that have one of the names.
func (h *other) values(names []string) (values []ReadValue) {
	isWanted := func(name string) bool {
		return slices.ContainsFunc(names, func(wanted string) bool { return isNamed(name, wanted) })
	}
	for _, variable := range h.set.Vars(h.Host) {
		if !isWanted(variable.Name) || IsCredential(variable) || variable.Secret != nil && !h.isOwn {
			continue
		}
		read := ReadValue{Field: hostField(h.Name) + "." + variable.Name, Shown: fmt.Sprintf("%.400s", show(variable))}
		if variable.Secret != nil {
			read.Digest = variable.Secret.Digest
		} else if canonical := string(variable.Value.AppendCanonical(nil)); canonical != read.Shown {
			read.Digest = digest([]byte(canonical))
		}
		if holdsVault(variable.Value) {
			read.Shown = "(encrypted)"
		}
		values = append(values, read)
	}
	if isWanted("group_names") {
		values = append(values, ReadValue{Field: hostField(h.Name) + ".group_names", Shown: strings.Join(h.groups, ", ")})
	}
	return values
}

// isNamed reports whether a name is the wanted one, which may end in playscan.Any.
func isNamed(name, wanted string) bool {
	prefix, isOpen := strings.CutSuffix(wanted, playscan.Any)
	return name == wanted || isOpen && strings.HasPrefix(name, prefix)
}

func holdsVault(content value.Value) bool {
	return content.Kind() == value.KindVault || slices.ContainsFunc(content.Members(), func(member value.Member) bool { return holdsVault(member.Value) })
}
