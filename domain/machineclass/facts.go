package machineclass

import (
	"cmp"
	"slices"
)

// Fact is one thing that a VM was built with, beside what its pool asks for now.
type Fact struct {
	Field string `json:"field"`
	// Built and Saved are for people. Either is empty where that side has no such thing.
	Built string `json:"built"`
	Saved string `json:"saved"`
	// Replaces says that the difference makes the next rollout replace the VM. Any other reaches only later VMs.
	Replaces bool `json:"replaces"`
}

// Facts sets a VM's class beside that of its zone. made are its data disks as they really are.
func (p *Pool) Facts(built *Class, made []DataDisk) []Fact {
	actual := *built
	actual.DataDisks = slices.Clone(built.DataDisks)
	for i, disk := range built.DataDisks {
		if kept, known := DiskNamed(made, disk.Name); known {
			actual.DataDisks[i] = kept
		}
	}
	var facts []Fact
	factOf := func(field string) *Fact {
		i := slices.IndexFunc(facts, func(fact Fact) bool { return fact.Field == field })
		if i < 0 {
			i, facts = len(facts), append(facts, Fact{Field: field})
		}
		return &facts[i]
	}
	for _, field := range actual.shown() {
		factOf(field.name).Built = field.String()
	}
	saved := actual
	saved.Zone = "" // if the pool has left it, nothing else is pending
	if zone := p.In(built.Zone); zone != nil {
		saved = zone.Class
	}
	for _, field := range saved.shown() {
		factOf(field.name).Saved = field.String()
	}
	for _, change := range p.Outdated(p.Credit(built, made)) {
		factOf(change.Field).Replaces = true
	}
	return facts
}

// shown returns the fields that have a value: the names that people chose, and then what those stand for.
func (c *Class) shown() []classField {
	resolved := c.fields()
	slices.SortFunc(resolved, func(a, b classField) int { return cmp.Compare(a.name, b.name) })
	named := []classField{{name: "pool.machineType", value: c.MachineType}, {name: "pool.image", value: c.Image.String()}, {name: "pool.zones", value: c.Zone}}
	return slices.DeleteFunc(append(named, resolved...), func(field classField) bool { return field.value == "" })
}
