package revision

import (
	"maps"
	"slices"
	"strings"

	"rollcall/domain/inventory"
	"rollcall/domain/machineclass"
	"rollcall/domain/provisioning"
)

// Tags returns those that a pool's VM carries.
func (r *Revision) Tags(member inventory.Member, controller provisioning.Controller) map[string]string {
	return r.Provisioning.Numbered(member.Ordinal).Tags(&inventory.Host{Name: member.Name, Zone: member.Zone}, controller)
}

func (r *Revision) tags() map[string]string {
	if r.Pool == nil {
		return nil
	}
	return r.Pool.Tags
}

// applications returns the principal applications of a pool, whose units its VMs are tagged with.
func (r *Revision) applications() string {
	if r.Pool == nil || r.Provisioning == nil {
		return ""
	}
	names := slices.DeleteFunc(slices.Clone(r.Provisioning.Template.Applications), func(name string) bool {
		application := r.Provisioning.Applications[name]
		return application == nil || application.Subordinate
	})
	slices.Sort(names)
	return strings.Join(names, " ")
}

// appendTags adds what the driver changes on a VM in place.
func (r *Revision) appendTags(content []byte) []byte {
	for _, name := range slices.Sorted(maps.Keys(r.tags())) {
		content = appendField(content, "tag", name, r.tags()[name])
	}
	if applications := r.applications(); applications != "" {
		content = appendField(content, "applications", applications)
	}
	return content
}

func diffTags(before, after map[string]string) []Change {
	var changes []Change
	names := slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after)))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		old, existed := before[name]
		if updated, exists := after[name]; existed != exists || old != updated {
			changes = append(changes, machineclass.NewChange("pool.tags."+name, old, updated))
		}
	}
	return changes
}
