package revision

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"rollcall/domain/inventory"
	"rollcall/domain/revision/playscan"
	"rollcall/domain/value"
)

// definitions are the variables that are made from others, by name.
type definitions struct {
	// own count for the host that has them, and all for a host that reads them from another.
	own, all map[string][]definition
	known    map[definitionKey]bool
}

type definition struct {
	playscan.Uses
	// group is set if only its hosts have the definition.
	group string
}

type definitionKey struct {
	name, text, group string
	isOwn             bool
}

// newDefinitions takes the node set's own inventory first.
func newDefinitions(sets []*inventory.Set) *definitions {
	d := &definitions{own: map[string][]definition{}, all: map[string][]definition{}, known: map[definitionKey]bool{}}
	for i, set := range sets {
		for _, group := range set.Groups {
			scope := group.Name
			if scope == playscan.AllHosts {
				scope = ""
			}
			d.addVars(slices.Concat(group.Vars, group.Overrides), scope, i == 0)
		}
		for _, layer := range set.Layers {
			d.addVars(layer.Vars, "", i == 0)
		}
		for _, host := range set.Hosts {
			for _, layer := range host.Layers {
				d.addVars(layer.Vars, "", i == 0)
			}
		}
	}
	return d
}

func (d *definitions) addVars(vars value.Map, group string, isOwn bool) {
	for _, member := range vars {
		d.addValue(definitionKey{name: member.Name, group: group, isOwn: isOwn}, member.Value)
	}
}

func (d *definitions) addValue(key definitionKey, content value.Value) {
	for _, member := range content.Members() {
		d.addValue(key, member.Value)
	}
	key.text = content.Text()
	if content.Kind() == value.KindString && playscan.IsTemplate(key.text) && !d.known[key] {
		d.known[key] = true
		d.add(key.name, definition{playscan.Template(key.text), key.group}, key.isOwn)
	}
}

func (d *definitions) add(name string, defined definition, isOwn bool) {
	d.all[name] = append(d.all[name], defined)
	if isOwn {
		d.own[name] = append(d.own[name], defined)
	}
}

func (d *definitions) addScan(scan *playscan.Scan) {
	for name, uses := range scan.Vars {
		d.add(name, definition{Uses: uses}, true)
	}
	for name, uses := range scan.Derived {
		d.add(name, definition{Uses: uses}, false)
	}
}

func named(defined map[string][]definition, wanted string) []definition {
	if !strings.HasSuffix(wanted, playscan.Any) {
		return defined[wanted]
	}
	var found []definition
	for _, name := range slices.Sorted(maps.Keys(defined)) {
		if isNamed(name, wanted) {
			found = append(found, defined[name]...)
		}
	}
	return found
}

// trail follows a play's variables to all that they read of other hosts.
type trail struct {
	*definitions
	play string
	// isMade reports whether a pattern may name a group that the run makes.
	isMade   func(pattern string) bool
	followed map[[2]string]bool
	// reads are by the group whose hosts read them, which is "" for all of the play's.
	reads map[string]map[playscan.HostRead]bool
	doubt string
	// listsPlay is set if the play asks which hosts it has.
	listsPlay bool
}

func (t *trail) follow(uses playscan.Uses, group string) {
	t.doubt = cmp.Or(t.doubt, uses.Doubt)
	for _, read := range uses.Reads {
		t.read(read, group)
	}
	for _, name := range uses.Names {
		t.listsPlay = t.listsPlay || strings.HasPrefix(name, "ansible_play_hosts") || name == "play_hosts" || name == "ansible_play_batch"
		if t.followed[[2]string{name, group}] {
			continue
		}
		t.followed[[2]string{name, group}] = true
		for _, defined := range named(t.own, name) {
			t.follow(defined.Uses, cmp.Or(group, defined.group))
		}
	}
}

func (t *trail) read(read playscan.HostRead, group string) {
	if read.Hosts == playscan.PlayHosts {
		read.Hosts = t.play
	}
	if t.isMade(read.Hosts) {
		read.Hosts, read.First = playscan.AllHosts, false
		t.read(playscan.HostRead{Hosts: playscan.AllHosts, Var: playscan.Regrouping}, group)
	}
	if t.reads[group] == nil {
		t.reads[group] = map[playscan.HostRead]bool{}
	}
	if t.reads[group][read] {
		return
	}
	t.reads[group][read] = true
	alike := func(name string) { t.read(playscan.HostRead{Hosts: read.Hosts, First: read.First, Var: name}, group) }
	if isFact(read.Var) {
		alike("ansible_host") // at another address, it has other facts
	}
	for _, defined := range named(t.all, read.Var) {
		t.doubt = cmp.Or(t.doubt, defined.Doubt)
		for _, name := range defined.Names {
			alike(name)
		}
		for _, further := range defined.Reads {
			t.read(further, group)
		}
	}
}
