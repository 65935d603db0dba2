package fleet

import (
	"cmp"
	"context"
	"slices"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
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

// unknownFingerprint is that of a machine which Ansible has touched and not finished.
const unknownFingerprint = "unknown"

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

// MachineTx stores machines.
type MachineTx interface {
	Machine(ctx context.Context, environment, name string) (*Machine, error)
	// MachinesOf returns a set's machines by name, the retiring included.
	MachinesOf(ctx context.Context, set document.Key) ([]*Machine, error)
	// DesiredOf returns only the names and desired snapshots of a set's members, at a fraction of the cost.
	DesiredOf(ctx context.Context, set Head) ([]*Machine, error)
	// MachinesNamed returns those of the names that exist.
	MachinesNamed(ctx context.Context, environment string, names []string) ([]*Machine, error)
	SearchMachines(ctx context.Context, search Search, page paging.Request) (paging.Page[*Machine], error)
	// Visits returns the newest first.
	Visits(ctx context.Context, environment, name string, limit int) ([]Visit, error)

	// PutMachines saves what documents say of machines of one environment, and keeps what runs have found.
	PutMachines(ctx context.Context, machines []*Machine) error
	// SetFingerprints sets the applied fingerprint of machines, and nothing else.
	SetFingerprints(ctx context.Context, environment string, names []string, fingerprint string) error
	// PutOutcomes also clears the drift of machines that have succeeded.
	PutOutcomes(ctx context.Context, environment string, outcomes []Outcome) error
	SetHostKey(ctx context.Context, environment, name, key string) error
	SetReachable(ctx context.Context, environment string, names []string, reachable bool) error
	SetDrifted(ctx context.Context, environment string, names []string, drifted bool) error
	SetHold(ctx context.Context, environment, name string, hold *Hold) error
	// DeleteMachine also deletes its leases.
	DeleteMachine(ctx context.Context, environment, name string) error
}

func newMachine(compiled *revision.Revision, host *inventory.Host, desired Snapshot) *Machine {
	set, key := compiled.Inventory, compiled.Key()
	profile := Profile{Address: addressOf(host, set.Vars(host)), Addresses: host.Addresses, Labels: host.Labels, Groups: set.GroupNames(host)}
	return &Machine{Name: host.Name, Environment: key.Environment, NodeSet: key.Name, Profile: profile, Desired: desired}
}

// addressOf returns where Ansible connects to a host that has the variables.
func addressOf(host *inventory.Host, vars []inventory.Var) string {
	if address, found := inventory.Find(vars, inventory.HostVariable); found {
		return address.Value.Text()
	}
	return host.Name
}

// Set returns the key of the machine's node set.
func (m *Machine) Set() document.Key { return document.KindNodeSet.Key(m.Environment, m.NodeSet) }

// Retiring reports whether the machine has left its node set.
func (m *Machine) Retiring() bool { return m.State == Retiring }

func (m *Machine) holder() ipam.Holder {
	return ipam.Holder{Environment: m.Environment, Machine: m.Name}
}

// action is what a rollout does to the machine.
func (m *Machine) action() rollout.Action {
	switch {
	case m.Retiring():
		return rollout.Remove
	case m.Applied.Host == "":
		return rollout.Create
	default:
		return rollout.Reconfigure
	}
}

// viewMachine runs a read for someone who may see the machine's node set.
func viewMachine[T any](ctx context.Context, s *Service, environment, name string, read func(Tx, *Machine) (T, error)) (T, error) {
	return view(ctx, s, anywhere, func(tx Tx) (none T, err error) {
		machine, err := tx.Machine(ctx, inEnvironment(environment).Environment, name)
		if err != nil {
			return none, err
		}
		if err := mayRead(ctx, machine.Set()); err != nil {
			return none, err
		}
		return read(tx, machine)
	})
}

// updateMachine runs an audited write for someone who may change the machine's node set.
func (s *Service) updateMachine(ctx context.Context, environment, name, action string, write func(Tx, *Machine) error) error {
	if err := mayRead(ctx, anywhere); err != nil {
		return err
	}
	return s.config.Store.Update(ctx, func(tx Tx) error {
		machine, err := tx.Machine(ctx, inEnvironment(environment).Environment, name)
		if err != nil {
			return err
		}
		// The right is checked here, since the machine may have moved to another node set a moment ago.
		if err := cmp.Or(mayRead(ctx, machine.Set()), mayChange(ctx, machine.Set())); err != nil {
			return err
		}
		if err := write(tx, machine); err != nil {
			return err
		}
		return access.Record(ctx, tx, action, name, machine.Set().String())
	})
}

// Machine returns one machine.
func (s *Service) Machine(ctx context.Context, environment, name string) (*Machine, error) {
	return viewMachine(ctx, s, environment, name, func(_ Tx, machine *Machine) (*Machine, error) { return machine, nil })
}

// MachineVars returns a machine's variables by name, masked, with their sources and what they hide.
func (s *Service) MachineVars(ctx context.Context, environment, name string) ([]inventory.Explained, error) {
	return viewMachine(ctx, s, environment, name, func(tx Tx, machine *Machine) ([]inventory.Explained, error) { return explainVars(ctx, tx, machine) })
}

func explainVars(ctx context.Context, tx Tx, machine *Machine) ([]inventory.Explained, error) {
	compiled, err := readSnapshots(ctx, tx, machine.Desired)
	if err != nil {
		return nil, err
	}
	return compiled[0].Inventory.Explain(compiled[0].Host), nil
}

// MachinePending returns what a rollout would do to a machine, or nil if it is up to date.
func (s *Service) MachinePending(ctx context.Context, environment, name string) (*MachinePlan, error) {
	return viewMachine(ctx, s, environment, name, func(tx Tx, machine *Machine) (*MachinePlan, error) {
		return s.pendingOn(ctx, tx, machine)
	})
}

// MachineHistory returns a machine's part in its latest rollouts, in whichever node set, newest first.
func (s *Service) MachineHistory(ctx context.Context, environment, name string) ([]Visit, error) {
	return viewMachine(ctx, s, environment, name, func(tx Tx, machine *Machine) ([]Visit, error) {
		return tx.Visits(ctx, machine.Environment, name, paging.DefaultLimit)
	})
}

// ForgetMachine deletes a retiring machine and frees its addresses, without running anything on it.
func (s *Service) ForgetMachine(ctx context.Context, environment, name string) error {
	return s.updateMachine(ctx, environment, name, "forget machine", func(tx Tx, machine *Machine) error {
		if !machine.Retiring() {
			return fault.New(fault.Conflict, "%s is a member of %s; remove it there first.", name, machine.Set())
		}
		if running, err := tx.RunningMachines(ctx, machine.Environment); err != nil {
			return err
		} else if slices.ContainsFunc(running, func(visit Visit) bool { return visit.Name == name }) {
			return fault.New(fault.Conflict, "A rollout is running on %s; wait for it to end, or cancel it.", name)
		}
		return deleteMachine(ctx, tx, machine.Environment, name)
	})
}

func deleteMachine(ctx context.Context, tx Tx, environment, name string) error {
	if err := tx.DeleteMachine(ctx, environment, name); err != nil {
		return err
	}
	return tx.NextGeneration(ctx)
}

// ForgetHostKey unpins a machine's host key, so that the next one it shows is accepted.
func (s *Service) ForgetHostKey(ctx context.Context, environment, name string) error {
	return s.updateMachine(ctx, environment, name, "forget host key", func(tx Tx, machine *Machine) error {
		return tx.SetHostKey(ctx, machine.Environment, name, "")
	})
}
