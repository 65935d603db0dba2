package revisions

import (
	"slices"

	"rollcall/domain/fleet/state"
	"rollcall/domain/inventory"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// HostsNamed returns those of a set's hosts that have one of the names, in the set's order.
func HostsNamed(set *inventory.Set, names []string) []*inventory.Host {
	wanted := make(map[string]bool, len(names))
	for _, name := range names {
		wanted[name] = true
	}
	return slices.DeleteFunc(slices.Clone(set.Hosts), func(host *inventory.Host) bool { return !wanted[host.Name] })
}

// SecretReferences returns every place in a revision that stands for a secret value, by Secret.
func SecretReferences(compiled *revision.Revision) map[string][]*inventory.SecretRef {
	references := map[string][]*inventory.SecretRef{}
	layers := slices.Clone(compiled.Inventory.Layers)
	for _, host := range compiled.Inventory.Hosts {
		layers = append(layers, host.Layers...)
	}
	for _, layer := range layers {
		for i, reference := range layer.Secrets {
			references[reference.Secret] = append(references[reference.Secret], &layer.Secrets[i])
		}
	}
	for _, playbook := range PlaybooksOf(compiled, nil) {
		for _, file := range playbook.Files {
			if file.Secret != nil {
				references[file.Secret.Secret] = append(references[file.Secret.Secret], file.Secret)
			}
		}
	}
	return references
}

// PlaybooksOf returns all of a revision's playbooks, and then a job's, which may be nil.
func PlaybooksOf(compiled *revision.Revision, job *revision.Playbook) []revision.Playbook {
	playbooks := slices.Concat(compiled.Playbooks, compiled.CheckPlaybooks, compiled.TemplatePlaybooks)
	for _, further := range []*revision.Playbook{compiled.RemovePlaybook, job} {
		if further != nil {
			playbooks = append(playbooks, *further)
		}
	}
	return playbooks
}

// JobPlaybooks returns what a job, which may be nil, runs with a revision. The revision's
// own copy of a playbook comes first, so that a rollback of its text holds for jobs too.
func JobPlaybooks(job *rollout.Job, frozen state.Frozen, shipped *revision.Revision) []revision.Playbook {
	switch {
	case job != nil && job.Probe:
		return []revision.Playbook{rollout.Probe()}
	case frozen.Playbook == nil:
		return shipped.Playbooks
	}
	playbooks := PlaybooksOf(shipped, frozen.Playbook)
	i := slices.IndexFunc(playbooks, func(playbook revision.Playbook) bool { return playbook.Name == frozen.Playbook.Name })
	return playbooks[i : i+1]
}

// HostsByName indexes a set's hosts.
func HostsByName(set *inventory.Set) map[string]*inventory.Host {
	hosts := make(map[string]*inventory.Host, len(set.Hosts))
	for _, host := range set.Hosts {
		hosts[host.Name] = host
	}
	return hosts
}

// PlaybooksInGit returns those of a revision's playbooks that come from a repository.
func PlaybooksInGit(compiled *revision.Revision) []revision.Playbook {
	return slices.DeleteFunc(PlaybooksOf(compiled, nil), func(playbook revision.Playbook) bool { return playbook.Git == nil })
}

// MachinesIn returns a revision's machines, by name.
func MachinesIn(compiled *revision.Revision) map[string]revision.Machine {
	machines := make(map[string]revision.Machine, len(compiled.Inventory.Hosts))
	for _, host := range compiled.Inventory.Hosts {
		machines[host.Name] = revision.Machine{Revision: compiled, Host: host}
	}
	return machines
}
