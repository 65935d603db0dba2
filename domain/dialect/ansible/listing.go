package ansible

import (
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/hostpattern"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

// ReadListing returns the hosts that nodesFrom takes from the output of ansible-inventory --list. They come
// by name, since many sources keep no order. Whatever in their variables looks like a template is plain text.
func ReadListing(output []byte, from *document.NodesFrom) ([]document.Found, error) {
	var listing value.Map
	if err := listing.UnmarshalJSON(output); err != nil {
		return nil, errors.New("a value in its answer is not JSON, as NaN and Infinity are not; have the source give it as text")
	}
	inventory, groupsOf := outlineOf(listing)
	selected, err := inventory.Filter(from.Hosts)
	if err != nil {
		return nil, err
	}
	meta, _ := listing.Get(metaKey)
	hostVars, _ := meta.Members().Get("hostvars")
	varsOf := make(map[string]value.Map, len(selected))
	for _, host := range hostVars.Members() {
		varsOf[host.Name] = host.Value.Members()
	}
	slices.Sort(selected)
	hosts := make([]document.Found, len(selected))
	for i, name := range selected {
		hosts[i] = document.Found{Name: name, Groups: groupsOf(name), Vars: literally(varsOf[name], "", from.Ignore)}
	}
	return hosts, nil
}

// outlineOf returns a listing's groups, and a function that names all that a host is in.
func outlineOf(listing value.Map) (inventory hostpattern.Inventory, groupsOf func(host string) []string) {
	direct, parents := map[string][]string{}, map[string][]string{}
	for _, entry := range listing {
		if entry.Name == metaKey {
			continue
		}
		group := hostpattern.Group{Name: entry.Name, Hosts: namesUnder(entry.Value, "hosts"), Children: namesUnder(entry.Value, "children")}
		inventory.Groups = append(inventory.Groups, group)
		for _, host := range group.Hosts {
			if direct[host] == nil {
				inventory.Hosts = append(inventory.Hosts, host)
			}
			direct[host] = append(direct[host], group.Name)
		}
		for _, child := range group.Children {
			parents[child] = append(parents[child], group.Name)
		}
	}
	return inventory, func(host string) []string {
		groups := map[string]bool{}
		for queue := slices.Clone(direct[host]); len(queue) > 0; queue = queue[1:] {
			if name := queue[0]; !groups[name] && name != allGroup && name != ungrouped {
				groups[name], queue = true, append(queue, parents[name]...)
			}
		}
		return slices.Sorted(maps.Keys(groups))
	}
}

func namesUnder(group value.Value, key string) (names []string) {
	list, _ := group.Members().Get(key)
	for _, item := range list.Members() {
		names = append(names, item.Value.Text())
	}
	return names
}

// literally returns members without those that are ignored, and with no text that Ansible would template. Their names start with prefix.
func literally(members value.Map, prefix string, ignore []string) value.Map {
	kept := make(value.Map, 0, len(members))
	for _, member := range members {
		name := prefix + member.Name
		if !slices.ContainsFunc(ignore, func(pattern string) bool { return matchesName(pattern, name) }) {
			kept.Add(member.Name, literal(member.Value, name, ignore))
		}
	}
	return kept
}

// matchesName lets no wildcard pass a dot, so that *_time leaves the inside of a mapping alone.
func matchesName(pattern, name string) bool {
	matched, _ := path.Match(strings.ReplaceAll(pattern, ".", "/"), strings.ReplaceAll(name, ".", "/")) // the document has checked the pattern
	return matched
}

func literal(v value.Value, name string, ignore []string) value.Value {
	switch v.Kind() {
	case value.KindString, value.KindUnsafe:
		return value.Literal(v.Text())
	case value.KindMap:
		return value.Mapping(literally(v.Members(), name+".", ignore))
	case value.KindList:
		items := make([]value.Value, len(v.Members()))
		for i, item := range v.Members() {
			items[i] = literal(item.Value, name, ignore)
		}
		return value.List(items...)
	default:
		return v
	}
}

// SealValues returns a wholly encrypted file of variables as JSON in which each text is encrypted by itself,
// as an import has it. Read by ansible-inventory, those stay encrypted, where the file's would come out in the clear.
func SealValues(file source.File, passwords ...string) ([]byte, error) {
	var report fault.Report
	vars := NewReader(nil, Options{VaultPassword: JoinPasswords(passwords...)}, &report).readVault(file)
	return value.Mapping(vars).AppendJSON(nil), report.Err()
}
