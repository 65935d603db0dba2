package dataplane

import (
	"slices"

	"rollcall/domain/fault"
	"rollcall/domain/source"
)

// Problems are found in converted documents. These origins lead each back to the
// field that its author wrote.

type dataOrigin struct{ tree *source.Tree }

func (o dataOrigin) Position(path source.Path) fault.Position {
	if len(path) > 1 && path[0] == "spec" {
		path = slices.Concat(source.Path{"data"}, path[2:])
	}
	return o.tree.Position(path)
}

type networkOrigin struct{ network source.Place }

var networkFields = map[string]source.Path{
	"metadata": {}, "spec": {}, "domain": {"dnsDomain"}, "ranges": {"allocationRanges"}, "exclude": {"excludeAddresses"},
}

func (o networkOrigin) Position(path source.Path) fault.Position {
	return o.network.Field(translate(path, networkFields)...).Locate()
}

type nodeSetOrigin struct {
	tree  *source.Tree
	nodes map[string]nodeOrigin // by inventory name
}

type nodeOrigin struct {
	key   string
	ipSet *source.Tree
}

var settingsFields = map[string]source.Path{
	"ssh": {}, "user": {"ansible", "ansibleUser"}, "port": {"ansible", "ansiblePort"}, "keySecret": {"ansibleSSHPrivateKeySecret"},
	"varsFrom": {"ansible", "ansibleVarsFrom"}, "subnet": {"subnetName"}, "address": {"ansible", "ansibleHost"},
}

func (o nodeSetOrigin) Position(path source.Path) fault.Position {
	var owner, rest source.Path
	switch {
	case len(path) > 1 && path[1] == "template":
		owner, rest = source.Path{"spec", "nodeTemplate"}, path[2:]
	case len(path) > 3 && path[1] == "nodes" && path[3] == "leases":
		return o.nodes[path[2]].ipSet.Position(source.Path{"status", "reservations"})
	case len(path) > 2 && path[1] == "nodes":
		owner, rest = source.Path{"spec", "nodes", o.nodes[path[2]].key}, path[3:]
	default:
		return o.tree.Position(path)
	}
	if len(rest) > 0 && rest[0] == "vars" {
		return o.tree.Position(slices.Concat(owner, source.Path{"ansible", "ansibleVars"}, rest[1:]))
	}
	return o.tree.Position(slices.Concat(owner, translate(rest, settingsFields)))
}

func translate(path source.Path, fields map[string]source.Path) source.Path {
	var translated source.Path
	for _, step := range path {
		if steps, differs := fields[step]; differs {
			translated = append(translated, steps...)
		} else {
			translated = append(translated, step)
		}
	}
	return translated
}
