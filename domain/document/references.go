package document

// References maps the documents that a node set names to whether it needs them.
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
	if s.Pool != nil {
		add(KindCloud.Key("", s.Pool.Cloud), true)
	}
	for _, name := range s.Playbooks {
		add(KindPlaybook.Key("", name), true)
	}
	add(KindPlaybook.Key("", s.RemovePlaybook), true)
	for _, name := range s.Sees {
		add(KindNodeSet.Key(self.Environment, name), true)
	}
	s.automationReferences(self.Environment, add)
	return references
}
