package state

import (
	"context"

	"rollcall/domain/document"
	"rollcall/domain/inventory"
	"rollcall/domain/ipam"
	"rollcall/domain/paging"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// MachineState is how a machine's last run went. Whether it is up to date is another question.
type MachineState string

// The states. A retiring machine has left its node set, and still holds its leases.
const (
	Fresh       MachineState = "new"
	Ready       MachineState = "ready"
	Failed      MachineState = "failed"
	Unreachable MachineState = "unreachable"
	Retiring    MachineState = "retiring"
)

// MachineStates returns every state.
func MachineStates() []MachineState {
	return []MachineState{Fresh, Ready, Failed, Unreachable, Retiring}
}

// UnknownFingerprint is that of a machine which Ansible has touched and not finished.
const UnknownFingerprint = "unknown"

// Machine is a member of a node set: what the documents want of it, and what runs have made of it.
type Machine struct {
	Name        string       `json:"name"`
	Environment string       `json:"environment"`
	NodeSet     string       `json:"nodeSet"`
	State       MachineState `json:"state"`
	UpToDate    bool         `json:"upToDate"`
	Profile
	// Message says why the last run failed.
	Message string `json:"message,omitempty"`
	// HostKey is pinned at first contact.
	HostKey string `json:"hostKey,omitempty"`
	// Reachable is what the last run of any kind found, or nil before the first. It is false while a VM is in trouble.
	Reachable *bool `json:"reachable,omitempty"`
	// Drifted is set when a dry run would change a machine that is up to date.
	Drifted bool  `json:"drifted"`
	Hold    *Hold `json:"hold,omitempty"`

	Desired Snapshot `json:"-"`
	// Applied is the last configuration that succeeded, if any, but its
	// fingerprint is unknown from the start of a run until that succeeds.
	Applied Snapshot `json:"-"`
}

// Profile is what lists show of a machine, and what a search finds it by.
type Profile struct {
	// Address is where Ansible connects.
	Address   string              `json:"address"`
	HostName  string              `json:"hostName,omitempty"`
	Addresses []inventory.Address `json:"addresses,omitempty"`
	Labels    map[string]string   `json:"labels,omitempty"`
	Groups    []string            `json:"groups,omitempty"`
}

// Outcome is what a run has made of a machine.
type Outcome struct {
	Name    string
	State   MachineState
	Message string
	// Applied is set if the run succeeded.
	Applied *Snapshot
}

// Visit is a machine's part in one rollout.
type Visit struct {
	NodeSet string `json:"nodeSet"`
	Version int    `json:"version"`
	rollout.Machine
}

// NewMachine returns what the documents want of a host, which no run has touched yet.
func NewMachine(compiled *revision.Revision, host *inventory.Host, desired Snapshot) *Machine {
	set, key := compiled.Inventory, compiled.Key()
	profile := Profile{Address: AddressOf(host, set.Vars(host)), HostName: host.HostName, Addresses: host.Addresses, Labels: host.Labels, Groups: set.GroupNames(host)}
	return &Machine{Name: host.Name, Environment: key.Environment, NodeSet: key.Name, Profile: profile, Desired: desired}
}

// AddressOf returns where Ansible connects to a host that has the variables.
func AddressOf(host *inventory.Host, vars []inventory.Var) string {
	if address, found := inventory.Find(vars, inventory.HostVariable); found {
		return address.Value.Text()
	}
	return host.Name
}

// Set returns the key of the machine's node set.
func (m *Machine) Set() document.Key { return document.KindNodeSet.Key(m.Environment, m.NodeSet) }

// Retiring reports whether the machine has left its node set.
func (m *Machine) Retiring() bool { return m.State == Retiring }

// Holder returns the machine's name as leases and tokens have it.
func (m *Machine) Holder() ipam.Holder {
	return ipam.Holder{Environment: m.Environment, Machine: m.Name}
}

// Action is what a rollout does to the machine.
func (m *Machine) Action() rollout.Action {
	switch {
	case m.Retiring():
		return rollout.Remove
	case m.Applied.Host == "":
		return rollout.Create
	default:
		return rollout.Reconfigure
	}
}

// Named indexes machines by name.
func Named(machines []*Machine) map[string]*Machine {
	named := make(map[string]*Machine, len(machines))
	for _, machine := range machines {
		named[machine.Name] = machine
	}
	return named
}

// MachineTx stores machines.
type MachineTx interface {
	OutcomeTx
	Machine(ctx context.Context, environment, name string) (*Machine, error)
	// MachinesOf returns a set's machines by name, the retiring included.
	MachinesOf(ctx context.Context, set document.Key) ([]*Machine, error)
	// DesiredOf returns only the names and desired snapshots of a set's members, at a fraction of the cost.
	DesiredOf(ctx context.Context, set Head) ([]*Machine, error)
	// MachinesNamed returns those of the names that exist.
	MachinesNamed(ctx context.Context, environment string, names []string) ([]*Machine, error)
	// NamesAt returns, for addresses in lower case, the machines that a search for each finds. Those that have it are among them.
	NamesAt(ctx context.Context, environment string, addresses []string) (map[string][]string, error)
	SearchMachines(ctx context.Context, search Search, page paging.Request) (paging.Page[*Machine], error)
	// Visits returns the newest first.
	Visits(ctx context.Context, environment, name string, limit int) ([]Visit, error)

	// PutMachines saves what documents say of machines of one environment, and keeps what runs have found.
	PutMachines(ctx context.Context, machines []*Machine) error
	SetHold(ctx context.Context, environment, name string, hold *Hold) error
	// DeleteMachine also deletes its leases.
	DeleteMachine(ctx context.Context, environment, name string) error
	DeleteMachines(ctx context.Context, environment string, names []string) error
}

// OutcomeTx stores what runs find out about machines.
type OutcomeTx interface {
	// SetFingerprints sets the applied fingerprint of machines, and nothing else.
	SetFingerprints(ctx context.Context, environment string, names []string, fingerprint string) error
	// PutOutcomes also clears the drift of machines that have succeeded.
	PutOutcomes(ctx context.Context, environment string, outcomes []Outcome) error
	SetHostKey(ctx context.Context, environment, name, key string) error
	SetReachable(ctx context.Context, environment string, names []string, reachable bool) error
	SetDrifted(ctx context.Context, environment string, names []string, drifted bool) error
}
