package constraints

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"rollcall/domain/fault"
)

// Base is an operating system at a version, written ubuntu@24.04.
type Base struct {
	Name    string
	Version string
	Risk    string // empty for stable
}

var basePattern = regexp.MustCompile(`^([a-z][-a-z0-9]*)@([0-9A-Za-z][-0-9A-Za-z._]*)(?:/(?:stable|(candidate|beta|edge)))?$`)

// ubuntuSeries has two releases a year, from 12.04 on.
var ubuntuSeries = strings.Fields(`
	precise quantal  raring saucy  trusty utopic  vivid wily  xenial yakkety
	zesty artful  bionic cosmic  disco eoan  focal groovy  hirsute impish
	jammy kinetic  lunar mantic  noble oracular  plucky questing  resolute`)

var baseOfSeries = func() map[string]Base {
	bases := map[string]Base{}
	for i, series := range ubuntuSeries {
		bases[series] = Base{Name: "ubuntu", Version: fmt.Sprintf("%d.%02d", 12+i/2, 4+i%2*6)}
	}
	for _, version := range []string{"7", "8", "9"} {
		bases["centos"+version] = Base{Name: "centos", Version: version}
	}
	return bases
}()

// ParseBase reads a base, or the name of a series such as noble.
func ParseBase(text string) (Base, error) {
	if base, isSeries := baseOfSeries[text]; isSeries {
		return base, nil
	}
	if parts := basePattern.FindStringSubmatch(text); parts != nil {
		return Base{Name: parts[1], Version: parts[2], Risk: parts[3]}, nil
	}
	if strings.Contains(text, "@") {
		return Base{}, fmt.Errorf("%.80q is not a base; write one such as ubuntu@24.04", text)
	}
	return Base{}, fmt.Errorf("%.80q is neither a base, such as ubuntu@24.04, nor a known series; %s",
		text, fault.Suggest(text, slices.Sorted(maps.Keys(baseOfSeries))))
}

// Series returns the base's name in Juju 2, or "" if it has none.
func (b Base) Series() string {
	for series, base := range baseOfSeries {
		if base.Name == b.Name && base.Version == b.Version {
			return series
		}
	}
	return ""
}

// String returns a form that ParseBase reads back.
func (b Base) String() string { return strings.TrimSuffix(b.Name+"@"+b.Version+"/"+b.Risk, "/") }

// MarshalText implements encoding.TextMarshaler.
func (b Base) MarshalText() ([]byte, error) { return []byte(b.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (b *Base) UnmarshalText(text []byte) (err error) {
	*b, err = ParseBase(string(text))
	return err
}
