package juju

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize/english"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/source"
)

const mostUnits = 100_000

// host is a machine or a container that deploying would make.
type host struct {
	document.Needs
	id         string // such as 0 or 0-lxd-1
	parent     *host
	containers []*host
	numbered   map[string]int // how many containers of each type it has
	at         source.Place
}

// placer puts every unit on a host, as Juju does.
type placer struct {
	report       *fault.Report
	applications map[string]*application
	machines     map[int]*host
	nextMachine  int
	// placed has the host of each unit, or nil after an error. It has no entry for an application that is not begun.
	placed map[string][]*host
}

func place(b *bundle, applications map[string]*application, report *fault.Report) *placer {
	p := &placer{report: report, applications: applications, machines: map[int]*host{}, placed: map[string][]*host{}}
	for _, entry := range b.Machines {
		at := b.machinesAt.Field(entry.Name)
		id, err := strconv.Atoi(entry.Name)
		if err != nil || id < 0 || id > mostUnits || strconv.Itoa(id) != entry.Name {
			report.Errorf(at, "a machine's id is a number, such as 0; rename it")
			continue
		}
		needs := document.Needs{Constraints: entry.Value.Constraints, Base: cmp.Or(entry.Value.Base, entry.Value.Series)}
		p.machines[id], p.nextMachine = &host{Needs: needs, id: entry.Name, at: at}, max(p.nextMachine, id+1)
	}
	total := 0
	for _, name := range slices.Sorted(maps.Keys(applications)) {
		units := applications[name].units()
		if total += min(units, mostUnits+1); units < 0 || total > mostUnits {
			report.Errorf(applications[name].at("num_units"), "a bundle has 0 to %d units in all; correct this number", mostUnits)
			return p
		}
	}
	for _, name := range slices.Sorted(maps.Keys(applications)) {
		p.placeAll(name)
	}
	for _, machine := range p.hosts() {
		if len(machine.Applications)+len(machine.containers) == 0 {
			report.Errorf(machine.at, "no placement uses machine %s; name it in an application's to, or remove it", machine.id)
		}
	}
	return p
}

// hosts returns the machines by id, each followed by its containers.
func (p *placer) hosts() []*host {
	var hosts []*host
	for _, id := range slices.Sorted(maps.Keys(p.machines)) {
		hosts = append(append(hosts, p.machines[id]), p.machines[id].containers...)
	}
	return hosts
}

func (p *placer) placeAll(name string) {
	if _, begun := p.placed[name]; begun {
		return
	}
	app, next := p.applications[name], map[string]int{}
	p.placed[name] = nil
	if len(app.To) > app.units() {
		p.report.Errorf(app.at("to"), "too many placements: %s has %d for %s; remove some, or raise num_units", name, len(app.To), english.Plural(app.units(), "unit", ""))
	}
	// Surplus entries are followed too, so that their mistakes are reported in the same pass.
	for number := range max(app.units(), len(app.To)) {
		directive, at := "new", app.at("num_units")
		if i := min(number, len(app.To)-1); i >= 0 {
			directive, at = app.To[i], app.at("to").Index(i)
		}
		target, err := p.resolve(directive, next, at)
		if err != nil {
			p.report.Errorf(at, "cannot place %s/%d on %.80q: %v", name, number, directive, err)
		}
		if p.placed[name] = append(p.placed[name], target); target != nil {
			p.addUnit(target, name, number, at)
		}
	}
}

func (p *placer) addUnit(target *host, name string, number int, at source.Place) {
	target.Applications = append(target.Applications, fmt.Sprintf("%s/%d", name, number))
	base := p.applications[name].Base
	if target.Base = cmp.Or(target.Base, base); base.Name != "" && base != target.Base {
		p.report.Warnf(at, "%s asks for %s, but machine %s has %s, which it keeps", name, base, target.id, target.Base)
	}
}

var directivePattern = regexp.MustCompile(`^(?:(lxd|lxc|kvm):)?(?:([0-9]{1,9})|([a-z][-a-z0-9]*)(?:/([0-9]{1,9}))?)$`)

// resolve returns nil without an error where the directive follows a unit that could not be placed.
// next is the unit that each application's bare name stands for.
func (p *placer) resolve(directive string, next map[string]int, at source.Place) (target *host, err error) {
	if (directive == "lxd" || directive == "kvm") && p.applications[directive] == nil {
		directive += ":new"
	}
	parts := directivePattern.FindStringSubmatch(directive)
	if parts == nil {
		return nil, errors.New("write a machine's id, new, APPLICATION or APPLICATION/N, with lxd: or kvm: before it for a container")
	}
	container, id, name, unit := parts[1], parts[2], parts[3], parts[4]
	switch number, _ := strconv.Atoi(id + unit); {
	case id != "":
		if target = p.machines[number]; target == nil {
			return nil, fmt.Errorf("the bundle has no machine %s; add it under machines", id)
		}
	case name == "new" && unit == "":
		target = &host{id: strconv.Itoa(p.nextMachine), at: at}
		p.machines[p.nextMachine] = target
		p.nextMachine++
	default:
		if unit == "" {
			number = next[name]
		}
		next[name] = number + 1
		target, err = p.hostOf(name, number)
	}
	if target == nil || container == "" {
		return target, err
	}
	return cmp.Or(target.parent, target).addContainer(container, at), nil
}

func (p *placer) hostOf(name string, number int) (*host, error) {
	app := p.applications[name]
	if app == nil {
		return nil, fmt.Errorf("the bundle has no application %s; %s", name, fault.Suggest(name, slices.Sorted(maps.Keys(p.applications))))
	}
	if number >= app.units() {
		return nil, fmt.Errorf("there is no unit %s/%d, since num_units is %d there; name one that exists", name, number, app.units())
	}
	if p.placeAll(name); number >= len(p.placed[name]) {
		return nil, fmt.Errorf("the placement of %s/%d depends on this one; place one of the two on a machine", name, number)
	}
	return p.placed[name][number], nil
}

func (h *host) addContainer(kind string, at source.Place) *host {
	if kind == "lxc" { // Juju 1's name
		kind = "lxd"
	}
	if h.numbered == nil {
		h.numbered = map[string]int{}
	}
	container := &host{id: fmt.Sprintf("%s-%s-%d", h.id, kind, h.numbered[kind]), parent: h, at: at}
	h.numbered[kind]++
	h.containers = append(h.containers, container)
	return container
}
