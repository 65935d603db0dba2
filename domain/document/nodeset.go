package document

import (
	"net/netip"
	"strings"
	"unicode"

	"rollcall/domain/fault"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

// NodeSet is machines that share a template, playbooks and a rollout policy.
type NodeSet struct {
	Template       Settings             `json:"template,omitzero"`
	Nodes          source.Ordered[Node] `json:"nodes,omitempty"`
	Pool           *Pool                `json:"pool,omitempty"`
	NodesFrom      *NodesFrom           `json:"nodesFrom,omitempty"`
	Playbooks      []string             `json:"playbooks,omitempty"`
	RemovePlaybook string               `json:"removePlaybook,omitempty"`
	// JobTemplates names those that may run on the node set.
	JobTemplates []string `json:"jobTemplates,omitempty"`
	// RunsOn names the site whose servers carry out its rollouts, jobs and rehearsals: those started with --runs and that name.
	RunsOn string `json:"runsOn,omitempty"`
	// Sees names the node sets whose hosts the playbooks read.
	Sees []string `json:"sees,omitempty"`
	// Exact opts a node set that the first release saved in to runs that are just as Ansible's own. By default it stays as it is.
	Exact   *bool  `json:"exact,omitempty"`
	Rollout Policy `json:"rollout,omitzero"`
	Automation
	// Origin is set for the hosts of an Ansible inventory.
	Origin *Origin `json:"origin,omitempty"`
}

// Settings is what both the template and a node can say.
type Settings struct {
	SSH               SSH               `json:"ssh,omitzero"`
	ManagementNetwork string            `json:"managementNetwork,omitempty"`
	Networks          []Attachment      `json:"networks,omitempty"`
	Groups            []string          `json:"groups,omitempty"`
	Labels            map[string]string `json:"labels,omitempty"`
	Images            value.Map         `json:"images,omitempty"`
	VarsFrom          []VarsSource      `json:"varsFrom,omitempty"`
	Vars              value.Map         `json:"vars,omitempty"`
	Needs
}

// Node is an existing host.
type Node struct {
	Address  string `json:"address,omitempty"`
	HostName string `json:"hostName,omitempty"`
	// Leases are the addresses that the host has already, by network.
	Leases source.Ordered[netip.Addr] `json:"leases,omitempty"`
	Settings
	// Adopted is set by a reader that knows the host to be configured already,
	// so that an address allocated to it may not be the one that it has.
	Adopted bool `json:"-"`
	// Discovered is the variables that the node set's nodesFrom gave.
	Discovered value.Map `json:"-"`
}

// SSH says how to sign in to a machine.
type SSH struct {
	User string `json:"user,omitempty"`
	Port int    `json:"port,omitempty"`
	// KeySecret names a Secret with the value privateKey.
	KeySecret string `json:"keySecret,omitempty"`
	Connection
}

// Attachment asks for an address on a network.
type Attachment struct {
	Name         string     `json:"name"`
	Subnet       string     `json:"subnet,omitempty"`
	Address      netip.Addr `json:"address,omitzero"`
	DefaultRoute bool       `json:"defaultRoute,omitempty"`
}

// VarsSource takes variables from a VarSet or a Secret.
type VarsSource struct {
	VarSet   string `json:"varSet,omitempty"`
	Secret   string `json:"secret,omitempty"`
	Prefix   string `json:"prefix,omitempty"`
	Optional bool   `json:"optional,omitempty"`
}

// Key returns the document that the source names.
func (s VarsSource) Key() Key {
	if s.Secret != "" {
		return KindSecret.Key("", s.Secret)
	}
	return KindVarSet.Key("", s.VarSet)
}

func (s *NodeSet) validate(at source.Place, report *fault.Report) {
	s.Template.validate(at.Field("template"), report)
	for i := range s.Nodes {
		node, at := &s.Nodes[i], at.Field("nodes", s.Nodes[i].Name)
		checkName(node.Name, checkMachineName, at, report)
		node.Value.validate(at, report)
	}
	for i, name := range s.Playbooks {
		checkName(name, checkSimpleName, at.Field("playbooks").Index(i), report)
	}
	checkNames(s.Sees, checkNodeSetName, at.Field("sees"), report)
	if s.RunsOn != "" {
		checkName(s.RunsOn, CheckSiteName, at.Field("runsOn"), report)
	}
	s.Template.validateShared(s.Pool, at.Field("template"), report)
	s.validatePool(at, report)
	s.NodesFrom.validate(s.Pool, at.Field("nodesFrom"), report)
	s.Origin.validate(at.Field("origin"), report)
	s.validateAutomation(at, report)
	s.Rollout.validate(at.Field("rollout"), report)
}

func (n *Node) validate(at source.Place, report *fault.Report) {
	checkSSHWord(n.Address, at.Field("address"), report)
	checkSSHWord(n.HostName, at.Field("hostName"), report)
	if _, err := netip.ParseAddr(n.Address); err != nil && portSuffix.MatchString(n.Address) {
		report.Errorf(at.Field("address"), "an address has no port; put that in ssh.port")
	}
	for _, lease := range n.Leases {
		if !lease.Value.IsValid() {
			report.Errorf(at.Field("leases", lease.Name), "give the address that the host has on this network")
		}
	}
	n.Settings.validate(at, report)
}

func (s *Settings) validate(at source.Place, report *fault.Report) {
	checkSSHWord(s.SSH.User, at.Field("ssh", "user"), report)
	if s.SSH.Port < 0 || s.SSH.Port > 65535 {
		report.Errorf(at.Field("ssh", "port"), "%d is not a port; use 1 to 65535", s.SSH.Port)
	}
	s.SSH.validate(at.Field("ssh"), report)
	attached := map[string]bool{}
	for i, attachment := range s.Networks {
		at := at.Field("networks").Index(i).Field("name")
		checkName(attachment.Name, checkSimpleName, at, report)
		if attached[strings.ToLower(attachment.Name)] {
			report.Errorf(at, "network %s is listed twice; a machine has one address on each network", attachment.Name)
		}
		attached[strings.ToLower(attachment.Name)] = true
	}
	for i, from := range s.VarsFrom {
		if (from.VarSet == "") == (from.Secret == "") {
			report.Errorf(at.Field("varsFrom").Index(i), "give either varSet or secret")
		}
	}
	for _, image := range s.Images {
		if kind := image.Value.Kind(); kind != value.KindString && kind != value.KindNull {
			report.Errorf(at.Field("images", image.Name), "expected an image reference as text; other values belong in vars")
		}
	}
	s.Needs.validate(at, report)
	checkNames(s.Groups, checkGroupName, at.Field("groups"), report)
	checkLabels(s.Labels, at.Field("labels"), report)
	checkVars(s.Images, at.Field("images"), report)
	checkVars(s.Vars, at.Field("vars"), report)
}

// checkSSHWord keeps text that ends up on ssh's command line from being read as an option.
func checkSSHWord(word string, at source.Place, report *fault.Report) {
	if strings.HasPrefix(word, "-") || strings.ContainsFunc(word, unicode.IsControl) {
		report.Errorf(at, "%.80q cannot be given to SSH; write it on one line, without a dash in front", word)
	}
}
