package document

import "rollcall/domain/constraints"

// References maps the documents that another names to whether it needs them.
// One that it does not need may be missing, and may be deleted.
type References map[Key]bool

// References returns what the node set names, itself left out.
func (s *NodeSet) References(self Key) References {
	references := References{}
	add := func(key Key, needed bool) {
		if key.Name != "" && key != self {
			references[key] = references[key] || needed
		}
	}
	addSettings := func(settings *Settings) {
		for _, name := range append(settings.SSH.Secrets(), settings.SSH.KeySecret) {
			add(KindSecret.Key("", name), true)
		}
		references.addNeeds(&settings.Needs)
		for _, from := range settings.VarsFrom {
			add(from.Key(), !from.Optional)
		}
		for _, attachment := range settings.Networks {
			add(KindNetwork.Key("", attachment.Name), true)
		}
	}
	addSettings(&s.Template)
	for i := range s.Nodes {
		node := &s.Nodes[i].Value
		addSettings(&node.Settings)
		for _, lease := range node.Leases {
			add(KindNetwork.Key("", lease.Name), true)
		}
	}
	if s.Origin != nil {
		add(KindSecret.Key("", s.Origin.FilesSecret), false)
	}
	if s.NodesFrom != nil {
		for _, name := range s.NodesFrom.feed().Secrets {
			add(KindSecret.Key("", name), true)
		}
	}
	if s.Pool != nil {
		add(KindCloud.Key("", s.Pool.Cloud), true)
	}
	for _, name := range s.Playbooks {
		add(KindPlaybook.Key("", name), true)
	}
	add(KindPlaybook.Key("", s.RemovePlaybook), true)
	for _, name := range s.JobTemplates {
		add(KindJobTemplate.Key("", name), true)
	}
	for _, name := range s.Sees {
		add(KindNodeSet.Key(self.Environment, name), true)
	}
	s.automationReferences(self.Environment, add)
	return references
}

// automationReferences gives add what triggers, schedules and guards name.
func (s *NodeSet) automationReferences(environment string, add func(key Key, needed bool)) {
	for _, trigger := range s.Triggers.Images {
		stream, _ := trigger.Source()
		add(KindImageStream.Key("", stream), true)
	}
	for _, schedule := range s.Schedules {
		add(KindPlaybook.Key("", schedule.Playbook), true)
	}
	for _, check := range s.Rollout.Checks {
		add(KindPlaybook.Key("", check.Playbook), true)
	}
	for _, name := range s.Rollout.After {
		add(KindNodeSet.Key(environment, name), true)
	}
}

func (r References) addNeeds(needs *Needs) {
	if needs.Cloud != "" {
		r[KindCloud.Key("", needs.Cloud)] = true
	}
	for _, entry := range needs.Applications {
		application, _, _ := SplitUnit(entry)
		r[KindApplication.Key("", application)] = true
	}
	r.addSpacesOf(needs.Constraints)
}

func (r References) addSpacesOf(set constraints.Set) {
	included, excluded := set.SplitSpaces()
	for _, space := range included {
		r.addSpace(space, true)
	}
	for _, space := range excluded {
		r.addSpace(space, false)
	}
}

func (r References) addSpace(name string, needed bool) {
	key := KindNetwork.Key("", name)
	r[key] = r[key] || needed && key.Name != DefaultSpace
}
