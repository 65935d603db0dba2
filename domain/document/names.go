package document

import (
	"errors"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"rollcall/domain/fault"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

const longestName = 253

var (
	dnsSubdomain = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`)
	simpleName   = regexp.MustCompile(`^[A-Za-z0-9][-A-Za-z0-9._]*$`)
	fqdn         = regexp.MustCompile(`^([A-Za-z0-9-]+\.)+[A-Za-z]{2,}$`)
	portSuffix   = regexp.MustCompile(`:[0-9]+$`)
)

// IsDNSSubdomain reports whether a name is lower-case RFC 1123.
func IsDNSSubdomain(name string) bool {
	return len(name) <= longestName && dnsSubdomain.MatchString(name)
}

// IsFQDN reports whether a name has two or more labels, the last of letters only.
func IsFQDN(name string) bool { return fqdn.MatchString(name) }

// CheckEnvironment returns why a name cannot be an environment's, or nil.
func CheckEnvironment(name string) error { return checkDNSName(name) }

func checkDNSName(name string) error {
	if !IsDNSSubdomain(name) {
		return errors.New("use lower-case letters, digits, hyphens and dots, starting and ending with a letter or digit (RFC 1123)")
	}
	return nil
}

func checkSimpleName(name string) error {
	if len(name) > longestName || !simpleName.MatchString(name) {
		return errors.New("use letters, digits, hyphens, dots and underscores, starting with a letter or digit")
	}
	return nil
}

// DefaultSite is that of a node set without runsOn, and of a server without --runs.
const DefaultSite = "default"

// CheckSiteName returns what is wrong with a name for runsOn or --runs.
func CheckSiteName(name string) error { return checkSimpleName(name) }

func checkNodeSetName(name string) error {
	if name == "all" || name == "ungrouped" {
		return errors.New("it is one of Ansible's own groups; choose another name")
	}
	return checkDNSName(name)
}

func checkGroupName(name string) error {
	switch {
	case name == "ungrouped":
		return errors.New("every machine is in its node set's group, so none is ungrouped; choose another name")
	case name == "_meta":
		return errors.New("an inventory script keeps host variables under it; choose another name")
	case name == "." || name == ".." || name == "" || len(name) > longestName || strings.ContainsFunc(name, unicode.IsControl):
		return errors.New("use 1 to 253 printable characters")
	case strings.TrimSpace(name) != name:
		return errors.New("remove the spaces around it")
	}
	return nil
}

// checkMachineName refuses only what Ansible or SSH would read as something else than a name.
func checkMachineName(name string) error {
	if _, err := netip.ParseAddr(name); err == nil {
		return nil
	}
	switch {
	case name == "." || name == ".." || name == "" || len(name) > longestName || strings.ContainsFunc(name, unicode.IsControl):
		return errors.New("use 1 to 253 printable characters")
	case strings.TrimSpace(name) != name:
		return errors.New("remove the spaces around it")
	case strings.ContainsAny(name, "[]"):
		return errors.New("Ansible would expand the brackets as a range; list each node") //nolint:staticcheck // a name
	case portSuffix.MatchString(name):
		return errors.New("put the port in ssh.port")
	case strings.ContainsAny(name[:1], "-!&~@") || value.Literal(name).Kind() == value.KindUnsafe:
		return errors.New("it would be read as an option, a pattern or a template; start with a letter or digit, and leave out braces")
	}
	return nil
}

func checkName(name string, check func(string) error, at source.Place, report *fault.Report) {
	if name == "" {
		report.Errorf(at, "a name is required")
	} else if err := check(name); err != nil {
		report.Errorf(at, "%.80q cannot be used as this name: %v", name, err)
	}
}

// checkNames checks a list of names, none of which may repeat.
func checkNames(names []string, check func(string) error, at source.Place, report *fault.Report) {
	seen := make(map[string]bool, len(names))
	for i, name := range names {
		checkName(name, check, at.Index(i), report)
		if seen[name] {
			report.Errorf(at.Index(i), "%q is listed twice; remove one", name)
		}
		seen[name] = true
	}
}

func checkLabels(labels map[string]string, at source.Place, report *fault.Report) {
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		if name == "" || strings.Contains(name, "=") || strings.ContainsFunc(name+labels[name], unicode.IsControl) {
			report.Errorf(at.Field(name), `a label needs a name without "=", and fits on one line`)
		}
	}
}

// PriorityVariable orders groups. Ansible takes it out of the variables that an
// inventory file gives to a group. Anywhere else it is a variable like any other.
const PriorityVariable = "ansible_group_priority"

func checkVars(vars value.Map, at source.Place, report *fault.Report) {
	for _, variable := range vars {
		if variable.Name == "" {
			report.Errorf(at, "a variable needs a name")
		}
	}
}

func (d *Document) validate(report *fault.Report) {
	check := checkSimpleName
	switch d.Kind {
	case KindNodeSet:
		check = checkNodeSetName
	case KindGroup:
		check = checkGroupName
	default:
	}
	checkName(d.Metadata.Name, check, d.At("metadata", "name"), report)
	if at := d.At("metadata", "environment"); d.Metadata.Environment != "" {
		if !d.Kind.InEnvironment() {
			report.Errorf(at, "a %s is shared by all environments; remove this field", d.Kind)
		}
		checkName(d.Metadata.Environment, CheckEnvironment, at, report)
	}
	checkLabels(d.Metadata.Labels, d.At("metadata", "labels"), report)
	d.Spec.validate(d.At("spec"), report)
}

func checkChoice[T ~string](chosen T, choices []T, at source.Place, report *fault.Report) {
	if slices.Contains(choices, chosen) {
		return
	}
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	report.Errorf(at, "%.80q is not a choice here; %s", chosen, fault.Suggest(string(chosen), names))
}
