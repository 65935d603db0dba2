package source

import (
	"encoding"
	"iter"
	"maps"
	"net/netip"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"rollcall/domain/fault"
	"rollcall/domain/value"
)

// Options adapt decoding to a format.
type Options struct {
	// Foreign makes an unknown field a warning instead of an error.
	Foreign bool
	// Remark returns a warning about an unquoted variable value, or "".
	Remark func(written string) string
}

// Types for describing a foreign format.
type (
	// Ignored is a field whose content does not matter.
	Ignored struct{}
	// Dropped is a field that matters to its author but is not carried over, which earns a warning.
	Dropped struct{}
	// Open is embedded in a struct whose unknown fields do not matter.
	Open struct{}
)

// open is how the decoder recognises a struct that embeds Open.
func (Open) open() {}

// Decode fills the struct that target points to, by its json tags. It goes on
// after an error, and leaves that field at its zero value.
func (t *Tree) Decode(target any, report *fault.Report, options Options) {
	d := decoder{tree: t, report: report, Options: options}
	d.decode(t.Root, reflect.ValueOf(target).Elem())
}

type decoder struct {
	Options
	tree   *Tree
	report *fault.Report
	path   Path
	// forgiving reads keys as Ansible does: see walk.go.
	forgiving bool
}

// here returns the current field. Its line is looked up as for any later
// check, so that the report sees when two problems are about one field.
func (d *decoder) here() Place { return TopOf(d.tree).Field(d.path...) }

func (d *decoder) decode(node *yaml.Node, target reflect.Value) {
	if node = resolve(node); isNull(node) {
		return
	}
	switch typed := target.Addr().Interface().(type) {
	case *Ignored:
	case *Dropped:
		d.report.Warnf(d.here(), "Rollcall has no use for this field, so it was not carried over")
	case *value.Value:
		*typed = d.value(node, false)
	case *value.Map:
		if d.expect(node, yaml.MappingNode, "a mapping of names to values") {
			*typed = d.members(node, d.unsafeTag(node))
		}
	case orderedMapping:
		if d.expect(node, yaml.MappingNode, "a mapping with a key for each entry") {
			typed.fill(d, node)
		}
	case encoding.TextUnmarshaler:
		d.decodeText(node, typed)
	default:
		d.decodeKind(node, target)
	}
}

func (d *decoder) decodeKind(node *yaml.Node, target reflect.Value) {
	switch target.Kind() {
	case reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		d.decode(node, target.Elem())
	case reflect.Interface: // holds a pointer that the caller chose
		d.decode(node, target.Elem().Elem())
	case reflect.Struct:
		d.decodeStruct(node, target)
	case reflect.Slice:
		d.decodeSlice(node, target)
	case reflect.Map:
		d.decodeMap(node, target)
	case reflect.String:
		if d.expectUntagged(node) {
			target.SetString(node.Value)
		}
	case reflect.Int:
		number, err := strconv.Atoi(node.Value)
		if err != nil {
			d.report.Errorf(d.here(), "expected a whole number, such as 22")
			return
		}
		target.SetInt(int64(number))
	case reflect.Bool:
		typed, _ := value.Resolve(strings.ToLower(node.Value))
		if typed.Kind() != value.KindBool {
			d.report.Errorf(d.here(), "expected true or false")
		}
		target.SetBool(typed.Text() == "true")
	default:
		panic("source: cannot decode into " + target.Type().String())
	}
}

func (d *decoder) decodeText(node *yaml.Node, target encoding.TextUnmarshaler) {
	if !d.expectUntagged(node) {
		return
	}
	err := target.UnmarshalText([]byte(node.Value))
	switch address := target.(type) {
	case *netip.Addr:
		if err != nil || address.Zone() != "" {
			d.report.Errorf(d.here(), "%.80q is not an IP address; write one such as 192.0.2.10 or 2001:db8::10", node.Value)
		}
		*address = address.Unmap()
	case *netip.Prefix:
		if err != nil {
			d.report.Errorf(d.here(), "%.80q is not a CIDR block; write one such as 192.0.2.0/24 or 2001:db8::/64", node.Value)
		}
	default:
		if err != nil {
			d.report.Errorf(d.here(), "%v", err)
		}
	}
}

func (d *decoder) decodeStruct(node *yaml.Node, target reflect.Value) {
	if !d.expect(node, yaml.MappingNode, "a mapping of fields") {
		return
	}
	fields := fieldsOf(target.Type())
	for key, child := range d.pairs(node) {
		if index, known := fields[key.Value]; known {
			d.decode(child, target.FieldByIndex(index))
			continue
		}
		if _, isOpen := target.Addr().Interface().(interface{ open() }); isOpen {
			continue
		}
		remedy := fault.Suggest(key.Value, slices.Sorted(maps.Keys(fields)))
		if d.Foreign {
			d.report.Warnf(d.here(), "this field is not known, and was not carried over; %s", remedy)
		} else {
			d.report.Errorf(d.here(), "unknown field; %s", remedy)
		}
	}
}

func (d *decoder) decodeSlice(node *yaml.Node, target reflect.Value) {
	if !d.expect(node, yaml.SequenceNode, "a list in [brackets] or with a dash before each item") {
		return
	}
	target.Set(reflect.MakeSlice(target.Type(), len(node.Content), len(node.Content)))
	for i, child := range d.items(node) {
		d.decode(child, target.Index(i))
	}
}

func (d *decoder) decodeMap(node *yaml.Node, target reflect.Value) {
	if !d.expect(node, yaml.MappingNode, "a mapping of names to values") {
		return
	}
	target.Set(reflect.MakeMap(target.Type()))
	for key, child := range d.pairs(node) {
		element := reflect.New(target.Type().Elem()).Elem()
		d.decode(child, element)
		target.SetMapIndex(reflect.ValueOf(key.Value), element)
	}
}

func (d *decoder) expect(node *yaml.Node, kind yaml.Kind, wanted string) bool {
	if node.Kind != kind {
		d.report.Errorf(d.here(), "expected %s, not %s", wanted, shapeOf(node))
	}
	return node.Kind == kind
}

// expectUntagged refuses a tag that plain text would silently lose.
func (d *decoder) expectUntagged(node *yaml.Node) bool {
	if !d.expect(node, yaml.ScalarNode, "text, in quotes if it has brackets or colons") {
		return false
	}
	if tag := tagOf(node); tag != "" && !slices.Contains([]string{"!!str", "!!int", "!!float", "!!bool", "!unsafe"}, tag) {
		d.report.Errorf(d.here(), `this field takes no YAML tag; put text that starts with "!" in quotes`)
		return false
	}
	return true
}

// pairs yields a mapping's keys and values, with d.path at each in turn.
func (d *decoder) pairs(mapping *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, child *yaml.Node) bool) {
		content := merged(mapping)
		var firstLine map[string]int
		if d.forgiving {
			content = d.lastWins(content)
		} else {
			firstLine = make(map[string]int, len(content)/2)
		}
		d.path = append(d.path, "")
		defer func() { d.path = d.path[:len(d.path)-1] }()
		for pair := range slices.Chunk(content, 2) {
			key := resolve(pair[0])
			d.path[len(d.path)-1] = key.Value
			earlier, repeated := firstLine[key.Value]
			switch {
			case key.Kind != yaml.ScalarNode:
				d.report.Errorf(d.tree.position(key, d.path[:len(d.path)-1]), `a key must be text; put a value that starts with "{{" in quotes`)
			case isMergeKey(key):
				d.report.Errorf(d.here(), "only mappings can be merged in; name one with an alias, such as *defaults")
			case repeated:
				d.report.Errorf(d.tree.position(key, d.path), "this key is also on line %d; keep one of the two", earlier)
			default:
				if firstLine != nil {
					firstLine[key.Value] = d.tree.linesBefore + key.Line
				}
				if !yield(key, pair[1]) {
					return
				}
			}
		}
	}
}

// items yields a list's items, with d.path at each in turn.
func (d *decoder) items(list *yaml.Node) iter.Seq2[int, *yaml.Node] {
	return func(yield func(int, *yaml.Node) bool) {
		d.path = append(d.path, "")
		defer func() { d.path = d.path[:len(d.path)-1] }()
		for i, child := range list.Content {
			if d.path[len(d.path)-1] = indexStep(i); !yield(i, child) {
				return
			}
		}
	}
}

var fieldsByType sync.Map

func fieldsOf(structure reflect.Type) map[string][]int {
	if cached, ok := fieldsByType.Load(structure); ok {
		return cached.(map[string][]int)
	}
	fields := map[string][]int{}
	for _, field := range reflect.VisibleFields(structure) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			fields[name] = field.Index
		}
	}
	fieldsByType.Store(structure, fields)
	return fields
}
