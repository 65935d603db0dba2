// Package constraints reads and merges what a workload asks of its machine, in
// Juju's syntax: constraints such as "cores=4 mem=16G", and storage directives.
package constraints

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"rollcall/domain/fault"
	"rollcall/domain/value"
)

// Key names a constraint.
type Key string

// The keys.
const (
	Arch             Key = "arch"
	Container        Key = "container"
	Cores            Key = "cores"
	CPUPower         Key = "cpu-power"
	InstanceRole     Key = "instance-role"
	InstanceType     Key = "instance-type"
	Mem              Key = "mem"
	RootDisk         Key = "root-disk"
	RootDiskSource   Key = "root-disk-source"
	Tags             Key = "tags"
	Spaces           Key = "spaces"
	VirtType         Key = "virt-type"
	Zones            Key = "zones"
	AllocatePublicIP Key = "allocate-public-ip"
	ImageID          Key = "image-id"
)

var canonicalOrder = []Key{
	Arch, Container, Cores, CPUPower, InstanceRole, InstanceType, Mem, RootDisk,
	RootDiskSource, Tags, Spaces, VirtType, Zones, AllocatePublicIP, ImageID,
}

// Architectures are the values of arch.
var Architectures = []string{"amd64", "arm64", "ppc64el", "s390x", "riscv64"}

func (k Key) isSize() bool   { return k == Mem || k == RootDisk }
func (k Key) isNumber() bool { return k == Cores || k == CPUPower || k.isSize() }
func (k Key) isList() bool   { return k == Tags || k == Spaces || k == Zones }

// Set is constraints, each with its value in canonical form. An empty value
// cancels what would be inherited.
type Set map[Key]string

// Parse reads space-separated key=value pairs, and reports every bad one.
func Parse(text string) (Set, error) {
	set := Set{}
	var problems []string
	for _, pair := range split(text) {
		if err := set.add(pair); err != nil {
			problems = append(problems, fmt.Sprintf("bad constraint %.80q: %v", pair, err))
		}
		if len(problems) == len(canonicalOrder) {
			break
		}
	}
	if problems != nil {
		return nil, errors.New(strings.Join(problems, "; "))
	}
	if set[AllocatePublicIP] == "" {
		delete(set, AllocatePublicIP)
	}
	return set, nil
}

var word = regexp.MustCompile(`(\\ |\S)+`)

// split cuts text at every space that has no backslash before it.
func split(text string) []string {
	pairs := word.FindAllString(text, -1)
	for i, pair := range pairs {
		pairs[i] = strings.ReplaceAll(pair, `\ `, " ")
	}
	return pairs
}

func (s Set) add(pair string) (err error) {
	name, written, found := strings.Cut(pair, "=")
	key := Key(name)
	if name == "cpu-cores" {
		key = Cores
	}
	switch _, repeated := s[key]; {
	case !found || name == "":
		return errors.New("write key=value, such as mem=4G")
	case !slices.Contains(canonicalOrder, key):
		var names []string
		for _, known := range canonicalOrder {
			names = append(names, string(known))
		}
		return fmt.Errorf("unknown key; %s", fault.Suggest(name, names))
	case repeated:
		return fmt.Errorf("%s is given twice; keep one", key)
	}
	s[key], err = canonical(key, written)
	return err
}

func canonical(key Key, written string) (string, error) {
	switch {
	case written == "":
		return "", nil
	case strings.ContainsFunc(written, unicode.IsControl) || strings.HasSuffix(written, `\`):
		return "", errors.New("use printable characters, and no backslash at the end")
	case key == Arch:
		return written, checkOneOf(written, Architectures)
	case key == Container:
		return written, checkOneOf(written, []string{"lxd", "kvm", "none"})
	case key == AllocatePublicIP:
		wanted, err := strconv.ParseBool(written)
		if err != nil {
			return "", errors.New("use true or false")
		}
		return strconv.FormatBool(wanted), nil
	case key.isList():
		return written, checkList(key, strings.Split(written, ","))
	case key.isNumber():
		return canonicalNumber(key, written)
	}
	return written, nil
}

func checkOneOf(written string, known []string) error {
	if !slices.Contains(known, written) {
		return errors.New("use one of " + strings.Join(known, ", "))
	}
	return nil
}

var spaceName = regexp.MustCompile(`^\^?[a-z0-9]+(-[a-z0-9]+)*$`)

func checkList(key Key, items []string) error {
	listed := make(map[string]bool, len(items))
	for _, item := range items {
		listed[item] = true
	}
	for _, item := range items {
		switch {
		case item == "" || item == "^":
			return errors.New("an item of the list is empty; remove the stray comma or space")
		case key == Spaces && !spaceName.MatchString(item):
			return fmt.Errorf("%.80q is not the name of a space; use lower-case letters and digits, joined by single hyphens", item)
		case key != Zones && listed["^"+item]:
			return fmt.Errorf("%.80s is both asked for and excluded; keep one of the two", item)
		}
	}
	return nil
}

func canonicalNumber(key Key, written string) (string, error) {
	if key.isSize() {
		size, err := parseSize(written, constraintSize, "write a number of MiB, or one with M, G, T or P after it, such as 4G")
		if size == 0 {
			return "", err
		}
		return strconv.Itoa(int(size)) + "M", nil
	}
	number, err := strconv.ParseUint(written, 10, 63)
	switch {
	case err != nil:
		return "", errors.New("write a whole number, such as 4, and put spaces between constraints")
	case number == 0:
		return "", nil
	}
	return strconv.FormatUint(number, 10), nil
}

// Keys returns the keys that are given, in canonical order.
func (s Set) Keys() []Key {
	var keys []Key
	for _, key := range canonicalOrder {
		if _, given := s[key]; given {
			keys = append(keys, key)
		}
	}
	return keys
}

// Number returns a count, or a size in MiB. It is 0 where nothing is asked.
func (s Set) Number(key Key) int {
	number, _ := strconv.Atoi(strings.TrimSuffix(s[key], "M"))
	return number
}

// List returns the items of a list as they are written.
func (s Set) List(key Key) []string {
	return strings.FieldsFunc(s[key], func(r rune) bool { return r == ',' })
}

// SplitSpaces returns the spaces that a machine must be on, and those that it must not.
func (s Set) SplitSpaces() (included, excluded []string) {
	for _, item := range s.List(Spaces) {
		if name, negated := strings.CutPrefix(item, "^"); negated {
			excluded = append(excluded, name)
		} else {
			included = append(included, name)
		}
	}
	return included, excluded
}

// String returns the canonical form, which Parse reads back.
func (s Set) String() string {
	var pairs []string
	for _, key := range s.Keys() {
		pairs = append(pairs, string(key)+"="+strings.ReplaceAll(s[key], " ", `\ `))
	}
	return strings.Join(pairs, " ")
}

// Object returns the constraints as Juju's API gives them.
func (s Set) Object() value.Map {
	var object value.Map
	for _, key := range s.Keys() {
		typed := value.String(s[key])
		switch {
		case key.isNumber():
			typed = value.Int(s.Number(key))
		case key.isList():
			typed = value.Strings(s.List(key))
		case key == AllocatePublicIP:
			typed = value.Bool(s[key] == "true")
		}
		object.Add(string(key), typed)
	}
	return object
}

// MarshalText implements encoding.TextMarshaler.
func (s Set) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Set) UnmarshalText(text []byte) (err error) {
	*s, err = Parse(string(text))
	return err
}
