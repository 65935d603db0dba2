package provisioning

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"rollcall/domain/document"
	"rollcall/domain/inventory"
)

// The tags that Rollcall gives.
const (
	tagModel      = document.TagPrefix + "model-uuid"
	tagController = document.TagPrefix + "controller-uuid"
	tagMachine    = document.TagPrefix + "machine-id"
	tagManages    = document.TagPrefix + "is-controller"
	tagUnits      = document.TagPrefix + "units-deployed"
	tagInstance   = document.TagPrefix + "storage-instance"
	tagOwner      = document.TagPrefix + "storage-owner"
)

// unit is one instance of an application.
type unit struct {
	*document.Application
	application string
	number      int
}

func (u unit) String() string { return u.application + "/" + strconv.Itoa(u.number) }

func (u unit) origin(path ...string) Origin {
	return Origin{Kind: document.KindApplication, Name: u.application, Path: path}
}

// Units returns the names of a host's units, such as osd/2, in order.
func (s *Set) Units(host *inventory.Host) []string {
	var names []string
	for _, unit := range s.machine(host, Controller{}).units {
		names = append(names, unit.String())
	}
	return names
}

func (m *machine) findUnits() []unit {
	entries := m.host.Units
	if m.set.Pool != nil {
		entries = m.set.memberUnits(m.host)
	}
	var units []unit
	for _, entry := range entries {
		name, number, _ := document.SplitUnit(entry)
		if application := m.set.Applications[name]; application != nil {
			units = append(units, unit{application, name, number})
		}
	}
	slices.SortFunc(units, func(a, b unit) int {
		return cmp.Or(cmp.Compare(a.application, b.application), cmp.Compare(a.number, b.number))
	})
	return units
}

// Ordinal returns the one that a VM has in a pool that is built at once, counting from 1.
func (p *Pool) Ordinal(host *inventory.Host) int {
	serial, _ := strconv.Atoi(host.Name[strings.LastIndex(host.Name, "-")+1:])
	before := max(serial-1, 0)
	if !p.Stable {
		before = before*len(p.Zones) + max(slices.Index(p.Zones, host.Zone), 0)
	}
	return before + 1
}

// Numbered returns the set as it describes the VM that has an ordinal. With 0, the VM's name decides.
func (s *Set) Numbered(ordinal int) *Set {
	numbered := *s
	numbered.ordinal = ordinal
	return &numbered
}

func (s *Set) memberUnits(host *inventory.Host) []string {
	ordinal := cmp.Or(s.ordinal, s.Pool.Ordinal(host)) - 1
	counts := map[string]int{}
	for _, name := range s.Template.Applications {
		counts[name]++
	}
	var entries []string
	for name, count := range counts {
		for i := range count {
			entries = append(entries, fmt.Sprintf("%s/%d", name, ordinal*count+i))
		}
	}
	return entries
}

// Assign gives the hosts of listed nodes their needs and units.
func (s *Set) Assign(hosts []*inventory.Host, spec *document.NodeSet, earlier []*inventory.Host) {
	for i, host := range hosts {
		node := &spec.Nodes[i].Value
		host.HostName, host.Needs = node.HostName, needsOf(node)
	}
	if len(s.Applications) > 0 {
		s.numberUnits(hosts, earlier)
	}
}

// needsOf returns nil for a node that adds nothing to its template.
func needsOf(node *document.Node) *document.Needs {
	if reflect.ValueOf(&node.Needs).Elem().IsZero() {
		return nil
	}
	return &node.Needs
}

// numberUnits gives a unit the number that is written, else the one that it had
// among the earlier hosts, else the lowest that is free.
func (s *Set) numberUnits(hosts, earlier []*inventory.Host) {
	had, taken, next := map[string][]string{}, map[string]bool{}, map[string]int{}
	for _, host := range earlier {
		had[host.Name] = host.Units
	}
	for _, host := range hosts {
		host.Units = slices.Clone(s.Template.Applications)
		if host.Needs != nil {
			host.Units = append(host.Units, host.Needs.Applications...)
		}
		for _, entry := range host.Units {
			taken[entry] = true
		}
	}
	keep := func(host, application string) string {
		for _, name := range had[host] {
			if strings.HasPrefix(name, application+"/") && !taken[name] {
				return name
			}
		}
		return application
	}
	pick := func(_, application string) string {
		for ; ; next[application]++ {
			if name := fmt.Sprintf("%s/%d", application, next[application]); !taken[name] {
				return name
			}
		}
	}
	for _, number := range []func(host, application string) string{keep, pick} {
		for _, host := range hosts {
			for i, entry := range host.Units {
				if !strings.Contains(entry, "/") {
					host.Units[i] = number(host.Name, entry)
					taken[host.Units[i]] = true
				}
			}
		}
	}
}

// applications returns the first unit of each application.
func (m *machine) applications() []unit {
	return slices.CompactFunc(slices.Clone(m.units), func(a, b unit) bool { return a.application == b.application })
}

func (m *machine) principals() []unit {
	return slices.DeleteFunc(m.applications(), func(u unit) bool { return u.Subordinate })
}

// placedAt returns the highest layer's entry for an application.
func (m *machine) placedAt(application string) Origin {
	for _, layer := range slices.Backward(m.layers) {
		for i, entry := range layer.Applications {
			if name, _, _ := document.SplitUnit(entry); name == application {
				return layer.origin.field("applications", index(i))
			}
		}
	}
	return m.set.origin("template")
}

func index(i int) string { return "[" + strconv.Itoa(i) + "]" }

// Tags returns the tags of a host's VM.
func (s *Set) Tags(host *inventory.Host, controller Controller) map[string]string {
	m := s.machine(host, controller)
	m.addJobs()
	m.addTags()
	return m.info.Tags
}

// sharedTags returns those of machines and volumes alike.
func (m *machine) sharedTags() map[string]string {
	tags := map[string]string{
		tagController: m.controller.UUID,
		tagModel:      uuid.NewSHA1(uuid.NameSpaceURL, []byte("rollcall:"+m.controller.UUID+"/"+m.model())).String(),
	}
	maps.Copy(tags, m.cloud.Defaults.Tags)
	return tags
}

func (m *machine) addTags() {
	tags, origins := m.sharedTags(), map[string]Origin{}
	for name := range m.cloud.Defaults.Tags {
		origins[name] = m.cloudOrigin("defaults", "tags")
	}
	if m.set.Pool != nil {
		for name, value := range m.set.Pool.Tags {
			tags[name], origins[name] = value, m.set.origin("pool", "tags")
		}
	}
	tags[tagMachine] = m.model() + "-machine-" + m.host.Name
	if slices.Contains(m.info.Jobs, document.JobManageModel) {
		tags[tagManages] = "true"
	}
	for _, unit := range m.units {
		if !unit.Subordinate {
			tags[tagUnits], origins[tagUnits] = strings.TrimSpace(tags[tagUnits]+" "+unit.String()), m.placedAt(unit.application)
		}
	}
	if len(m.units) > 0 && tags[tagUnits] == "" {
		name := m.units[0].application
		m.report(notice, m.placedAt(name), "%s is a subordinate, but the machine runs no principal application; add the one that it serves", name)
	}
	m.info.Tags = tags
	for _, name := range slices.Sorted(maps.Keys(tags)) {
		m.explain("tags", name+"="+tags[name], origins[name])
	}
}
