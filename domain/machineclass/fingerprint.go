package machineclass

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"rollcall/domain/document"
)

// fingerprintVersion names the way in which fingerprints are made. A field may
// be added without another version if it is empty for every existing class.
const fingerprintVersion = "v1:"

// Fingerprint identifies what only a new VM can change of a class, less the
// fields that the pool ignores. A VM is current if the class that it was built
// from, once credited, has its zone's fingerprint. Ask this of the stored class
// each time: a stored fingerprint goes stale when ignoreChanges is edited.
func (p *Pool) Fingerprint(class *Class) string {
	var content []byte
	for _, field := range p.compared(class) {
		content = fmt.Appendf(content, "%x=%x\n", field.name, field.value)
	}
	return fingerprintVersion + digest(content, 16)
}

// Outdated returns why the pool replaces a VM that was built from a class, or nothing if it keeps it.
func (p *Pool) Outdated(built *Class) []Change {
	wanted := p.In(built.Zone)
	if wanted == nil {
		return []Change{{Field: "pool.zones", Before: built.Zone}}
	}
	return p.Diff(p.Credit(built, nil), &wanted.Class)
}

// Diff names the fields that make the fingerprints of two classes differ.
func (p *Pool) Diff(before, after *Class) []Change {
	var changes []Change
	old, updated := byName(p.compared(before)), byName(p.compared(after))
	// A new name explains the values that come with it, so it goes first.
	explain := func(group, field, from, to string) {
		differs := func(f map[string]classField) bool {
			return slices.ContainsFunc(slices.Collect(maps.Values(f)), func(each classField) bool {
				return each.source == group && old[each.name].value != updated[each.name].value
			})
		}
		if from != to && (differs(old) || differs(updated)) {
			changes = append(changes, NewChange(field, from, to))
		}
	}
	explain("machineType", "pool.machineType", before.MachineType, after.MachineType)
	explain("image", "pool.image", before.Image.String(), after.Image.String())
	every := maps.Clone(old)
	maps.Copy(every, updated)
	for _, name := range slices.Sorted(maps.Keys(every)) {
		if old[name].value != updated[name].value {
			changes = append(changes, NewChange(name, old[name].String(), updated[name].String()))
		}
	}
	return changes
}

// classField is one labelled value. Its name and value are hashed, so neither may ever be respelt.
type classField struct {
	name, value string
	// source and part are the entries of ignoreChanges that cover the field.
	source, part string
	// shown stands for a value that is too long or too private for a plan.
	shown string
}

func (f classField) String() string { return cmp.Or(f.shown, f.value) }

func byName(fields []classField) map[string]classField {
	named := make(map[string]classField, len(fields))
	for _, field := range fields {
		named[field.name] = field
	}
	return named
}

func (p *Pool) compared(class *Class) []classField {
	// Every VM counts as having an ignored disk. To leave the field out would change released fingerprints.
	counted := *class
	counted.DiskGiB = cmp.Or(p.IgnoredDiskGiB, class.DiskGiB)
	fields := slices.DeleteFunc(counted.fields(), func(field classField) bool {
		return field.value == "" || slices.Contains(p.IgnoreChanges, field.source) || slices.Contains(p.IgnoreChanges, field.part)
	})
	slices.SortFunc(fields, func(a, b classField) int { return cmp.Compare(a.name, b.name) })
	return fields
}

func (c *Class) fields() []classField {
	keys := make([]string, len(c.SSHPublicKeys))
	for i, key := range c.SSHPublicKeys {
		keys[i] = strings.Join(strings.Fields(key), " ")
	}
	slices.Sort(keys)
	keys = slices.Compact(keys)
	userData := strings.TrimRight(strings.ReplaceAll(c.UserData, "\r\n", "\n"), "\n")
	return slices.Concat(c.providerFields(), c.diskFields(), []classField{
		{name: "pool.cloud", value: c.Cloud},
		{name: "pool.generation", value: c.Generation},
		{name: "machineType.cpus", value: strconv.Itoa(c.CPUs), source: "machineType", part: "cpus"},
		{name: "machineType.memory", value: string(document.QuantityOf(c.MemoryMiB)), source: "machineType", part: "memory"},
		{name: "disk", value: string(document.QuantityOf(c.DiskGiB * 1024)), source: "disk"},
		{name: "image.template", value: cleanPath(c.Template), source: "image"},
		{name: "networks", value: c.cardsText(), source: "networks"},
		summarised("pool.sshPublicKeys", "sshPublicKeys", strings.Join(keys, "\n"), fmt.Sprintf("%d in all", len(keys))),
		summarised("pool.userData", "userData", userData, fmt.Sprintf("%d bytes", len(userData))),
	})
}

func summarised(name, source, value, summary string) classField {
	return classField{name: name, source: source, value: value, shown: summary + ", digest " + digest([]byte(value), 3)}
}

func (c *Class) providerFields() []classField {
	fields := []classField{{name: "provider", value: string(c.Provider)}}
	for _, setting := range c.Site().Compared() {
		fields = append(fields, classField{name: setting.Name, value: setting.Value, source: setting.Source, part: setting.Part})
	}
	return fields
}

// cardsText leaves out routes, name servers and the like: those are variables
// too, so playbooks change them in place.
func (c *Class) cardsText() string {
	cards := make([]string, len(c.Cards))
	for i, card := range c.Cards {
		cards[i] = `"` + strings.ReplaceAll(card.PortGroup, `"`, `""`) + `"`
		if card.CIDR.IsValid() {
			cards[i] += " " + card.CIDR.Masked().String()
		}
	}
	return strings.Join(cards, ", ")
}

func cleanPath(written string) string {
	if written == "" {
		return ""
	}
	return path.Clean(written)
}

func digest(content []byte, bytes int) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:bytes])
}
