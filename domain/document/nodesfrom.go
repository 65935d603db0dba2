package document

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"rollcall/domain/fault"
	"rollcall/domain/hostpattern"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

const (
	defaultDiscoveryInterval = 5 * time.Minute
	defaultDiscoveryTimeout  = time.Minute
	longestDiscovery         = 30 * time.Minute
)

// NodesFrom is a dynamic inventory, whose hosts are a node set's machines.
type NodesFrom struct {
	Git Git `json:"git"`
	// Path is a plugin's configuration, a script or a folder, from the root of the repository.
	Path string `json:"path"`
	// Hosts is an Ansible pattern. By default it is all.
	Hosts string `json:"hosts,omitempty"`
	// Secret names a Secret whose values become environment variables.
	Secret string `json:"secret,omitempty"`
	// VaultSecret names a Secret whose values are vault passwords, by vault ID.
	VaultSecret string `json:"vaultSecret,omitempty"`
	// Ignore is variables to leave out, such as uptime, ec2_*_time or facts.load.
	Ignore  []string `json:"ignore,omitempty"`
	Every   Duration `json:"every,omitzero"`
	Timeout Duration `json:"timeout,omitzero"`
	// MaxRemoved is how many hosts one answer may lose without a person. By default it is 20%.
	MaxRemoved *Amount `json:"maxRemoved,omitempty"`
}

// TimeLimit returns how long ansible-inventory is given.
func (n *NodesFrom) TimeLimit() Duration { return Duration{n.Timeout.Or(defaultDiscoveryTimeout)} }

// RemovalLimit returns MaxRemoved, or its default.
func (n *NodesFrom) RemovalLimit() Amount {
	return *cmp.Or(n.MaxRemoved, &Amount{Number: 20, Percent: true})
}

func (n *NodesFrom) feed() Feed {
	question := *n
	question.Every, question.Timeout, question.MaxRemoved = Duration{}, Duration{}, nil
	return newFeed(question, n.Git.URL, n.Every.Or(defaultDiscoveryInterval), n.Git.Secret, n.Secret, n.VaultSecret)
}

func (n *NodesFrom) validate(pool *Pool, at source.Place, report *fault.Report) {
	if n == nil {
		return
	}
	if pool != nil {
		report.Errorf(at, "a pool's machines are VMs that Rollcall creates; remove either pool or nodesFrom")
	}
	Branch{URL: n.Git.URL, Ref: n.Git.Ref}.validate(at.Field("git"), report)
	if !filepath.IsLocal(n.Path) || strings.ContainsFunc(n.Path, unicode.IsControl) {
		report.Errorf(at.Field("path"), "give a plugin's configuration, a script or a folder from the root of the repository, such as inventories/netbox.yml")
	}
	if _, err := (hostpattern.Inventory{}).Filter(n.Hosts); err != nil {
		report.Errorf(at.Field("hosts"), "this is not a pattern that Ansible reads; write one such as web:&production")
	}
	for i, pattern := range n.Ignore {
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" {
			report.Errorf(at.Field("ignore").Index(i), "give a variable's name or a pattern, such as uptime, ec2_*_time or facts.load")
		}
	}
	checkInterval(n.Every, at.Field("every"), report)
	if n.Timeout.Duration > longestDiscovery {
		report.Errorf(at.Field("timeout"), "give at most %s", Duration{longestDiscovery})
	}
}

func checkInterval(every Duration, at source.Place, report *fault.Report) {
	if every.Or(time.Second) < time.Second {
		report.Errorf(at, "give at least 1s")
	}
}

// Found is a host as a dynamic inventory lists it. It is stored as JSON, so its tags are a format.
type Found struct {
	Name string `json:"name"`
	// Groups are all that it is in, directly or not.
	Groups []string  `json:"groups,omitempty"`
	Vars   value.Map `json:"vars,omitempty"`
}

// Check reports what keeps the host from being a machine.
func (f *Found) Check(report *fault.Report) {
	at := fault.Position{}
	if err := checkMachineName(f.Name); err != nil {
		report.Errorf(at, "%.80q cannot be the name of a machine: %v", f.Name, err)
	}
	for _, group := range f.Groups {
		if checkGroupName(group) != nil || value.Literal(group).Kind() == value.KindUnsafe {
			report.Errorf(at, "%.80q, which has %.80s, cannot be the name of a group: use up to 253 printable characters, without braces", group, f.Name)
		}
	}
	if address, _ := f.Vars.Get("ansible_host"); strings.HasPrefix(address.Text(), "-") {
		report.Errorf(at, "the ansible_host of %.80s starts with a dash, which SSH would read as an option", f.Name)
	}
}

// WithFound returns a node set that has nodesFrom as it is compiled: with the hosts that were found, and then its own.
// A node that it lists overrides the host of that name. Without such a host, it is a machine only if it has an address.
func (d *Document) WithFound(hosts []Found, report *fault.Report) *Document {
	spec, filled := *d.Spec.(*NodeSet), *d
	listed := make(map[string]Node, len(spec.Nodes))
	for _, entry := range spec.Nodes {
		listed[entry.Name] = entry.Value
	}
	nodes, isFound := make(source.Ordered[Node], len(hosts)), make(map[string]bool, len(hosts))
	members := 0
	for i, host := range hosts {
		node := listed[host.Name]
		node.Groups, node.Discovered = slices.Concat(host.Groups, node.Groups), host.Vars
		nodes[i], isFound[host.Name] = source.Entry[Node]{Name: host.Name, Value: node}, true
		if slices.Contains(host.Groups, d.Metadata.Name) {
			members++
		}
	}
	if members > 0 && members < len(hosts) {
		report.Errorf(d.At("spec", "nodesFrom"), "a node set is also a group, so every host would join the source's group %[1]s; "+
			"give the node set another name, or set hosts: %[1]s", d.Metadata.Name)
	}
	for _, entry := range spec.Nodes {
		switch {
		case isFound[entry.Name]:
		case entry.Value.Address != "" || entry.Value.HostName != "":
			nodes = append(nodes, entry)
		default:
			report.Warnf(d.At("spec", "nodes", entry.Name), "nodesFrom has no such host, so this is no machine; if it is one all the same, give its address")
		}
	}
	spec.Nodes = nodes
	filled.Spec, filled.text, filled.origin = &spec, "", foundOrigin{d.origin, listed}
	return &filled
}

// foundOrigin leads a problem with a host that the document does not list to its nodesFrom.
type foundOrigin struct {
	source.Origin
	listed map[string]Node
}

func (o foundOrigin) Position(path source.Path) fault.Position {
	if len(path) > 2 && path[1] == "nodes" {
		if _, isListed := o.listed[path[2]]; !isListed {
			path = source.Path{"spec", "nodesFrom"}
		}
	}
	return o.Origin.Position(path)
}
