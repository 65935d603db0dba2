package source

import (
	"errors"

	"go.yaml.in/yaml/v3"

	"rollcall/domain/value"
)

var errTag = errors.New(`this value cannot have that YAML tag; use !unsafe or !vault, or put text that starts with "!" in quotes`)

// value types a variable's value as Ansible does. Under !unsafe, all text is.
func (d *decoder) value(node *yaml.Node, unsafe bool) value.Value {
	switch node = resolve(node); node.Kind {
	case yaml.MappingNode:
		return value.Mapping(d.members(node, d.unsafeTag(node) || unsafe))
	case yaml.SequenceNode:
		unsafe = d.unsafeTag(node) || unsafe
		items := make([]value.Value, len(node.Content))
		for i, child := range d.items(node) {
			items[i] = d.value(child, unsafe)
		}
		return value.List(items...)
	}
	typed, err := typeScalar(node)
	if err != nil {
		d.report.Errorf(d.here(), "%v", err)
	} else if isPlain(node) {
		d.remark(node.Value, typed)
	}
	if unsafe && typed.Kind() == value.KindString {
		return value.Unsafe(typed.Text())
	}
	return typed
}

func (d *decoder) members(mapping *yaml.Node, unsafe bool) value.Map {
	members := make(value.Map, 0, len(mapping.Content)/2)
	for key, child := range d.pairs(mapping) {
		members.Add(d.nameOf(key), d.value(child, unsafe))
	}
	return members
}

// unsafeTag reports whether a list or mapping is marked !unsafe, and refuses other tags.
func (d *decoder) unsafeTag(node *yaml.Node) bool {
	tag := tagOf(node)
	if tag != "" && tag != "!unsafe" && tag != "!!map" && tag != "!!seq" {
		d.report.Errorf(d.here(), "%v", errTag)
	}
	return tag == "!unsafe"
}

func (d *decoder) remark(written string, typed value.Value) {
	if value.Loses(written, typed) {
		d.report.Warnf(d.here(), "Ansible reads %s as the number %s; put it in quotes to keep it as written", written, typed)
	}
	if d.Remark != nil {
		if remark := d.Remark(written); remark != "" {
			d.report.Warnf(d.here(), "%s", remark)
		}
	}
}

var standardTags = map[string]value.Kind{"!!int": value.KindInt, "!!bool": value.KindBool, "!!null": value.KindNull}

func typeScalar(node *yaml.Node) (value.Value, error) {
	if isPlain(node) {
		return value.Resolve(node.Value)
	}
	switch tag := tagOf(node); tag {
	case "", "!!str", "!!timestamp":
		return value.String(node.Value), nil
	case "!unsafe":
		return value.Unsafe(node.Value), nil
	case "!vault", "!vault-encrypted":
		return value.Vault(node.Value), nil
	case "!!float":
		return value.ParseFloat(node.Value)
	default:
		typed, err := value.Resolve(node.Value)
		if kind, known := standardTags[tag]; !known || err != nil || typed.Kind() != kind {
			return value.Value{}, errTag
		}
		return typed, nil
	}
}
