package source

import (
	"cmp"
	"iter"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"rollcall/domain/fault"
	"rollcall/domain/value"
)

// This file reads Ansible's own files, whose keys are names and not fields. It
// forgives what Ansible does: of a key that is written twice, the last wins.

// Key is a key of a mapping.
type Key struct {
	Name string
	fault.Position
}

// IsList reports whether the tree has items.
func (t *Tree) IsList() bool { return t.Root.Kind == yaml.SequenceNode }

// Entries yields each key of a mapping with its value, and nothing for other shapes.
func (t *Tree) Entries(report *fault.Report) iter.Seq2[Key, *Tree] {
	return func(yield func(Key, *Tree) bool) {
		if t.Root.Kind != yaml.MappingNode {
			return
		}
		d := decoder{tree: t, report: report, forgiving: true}
		for key, child := range d.pairs(t.Root) {
			if !yield(Key{key.Value, t.position(key, nil)}, &Tree{File: t.File, Root: resolve(child), linesBefore: t.linesBefore}) {
				return
			}
		}
	}
}

// Variables returns a mapping of variables, which may be empty or null.
func (t *Tree) Variables(report *fault.Report) value.Map {
	d := decoder{tree: t, report: report, forgiving: true, Options: Options{Remark: remarkOnTime}}
	if isNull(t.Root) || !d.expect(t.Root, yaml.MappingNode, `variables, each as "name: value"`) {
		return nil
	}
	return d.members(t.Root, d.unsafeTag(t.Root))
}

var timestamp = regexp.MustCompile(`^\d{4}-\d\d?-\d\d?([Tt]|[ \t]+)\d\d?:\d\d:\d\d`)

func remarkOnTime(written string) string {
	if len(written) > 4 && written[4] == '-' && timestamp.MatchString(written) {
		return "Ansible reads " + written + " as a time, but it is text here; convert it with the to_datetime filter where a playbook needs a time"
	}
	return ""
}

// lastWins drops repeated keys. The last value takes the place of the first.
func (d *decoder) lastWins(content []*yaml.Node) []*yaml.Node {
	if !hasRepeats(content) {
		return content
	}
	var kept []*yaml.Node
	places := map[string]int{}
	for pair := range slices.Chunk(content, 2) {
		key := resolve(pair[0])
		if place, repeated := places[key.Value]; repeated && key.Kind == yaml.ScalarNode {
			d.report.Warnf(d.tree.position(key, nil), "%.80s is also on line %d; as in Ansible, only the last one counts", key.Value, d.tree.linesBefore+kept[place].Line)
			copy(kept[place:], pair)
		} else {
			places[key.Value], kept = len(kept), append(kept, pair...)
		}
	}
	return kept
}

func hasRepeats(content []*yaml.Node) bool {
	keys := make([]string, 0, 64) // enough for most mappings, and on the stack
	for i := 0; i < len(content); i += 2 {
		keys = append(keys, resolve(content[i]).Value)
	}
	slices.Sort(keys)
	return len(slices.Compact(keys)) < len(content)/2
}

// nameOf returns a key as Ansible's JSON has it, where every key is text.
func (d *decoder) nameOf(key *yaml.Node) string {
	if !d.forgiving || !isPlain(key) {
		return key.Value
	}
	typed, err := value.Resolve(key.Value)
	if err != nil || typed.Kind() == value.KindString {
		return key.Value
	}
	name := cmp.Or(typed.Text(), "null")
	d.report.Warnf(d.here(), "to Ansible this key is not text, but here it is the text %q; look it up in quotes, and quote it to silence this", name)
	return name
}
