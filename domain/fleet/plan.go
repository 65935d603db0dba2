package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/ipam"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// Plan is the difference between what is saved and what would be.
type Plan struct {
	// ID is the same for as long as applying the edit would do the same.
	ID        string           `json:"id"`
	Documents []DocumentChange `json:"documents"`
	NodeSets  []NodeSetPlan    `json:"nodeSets"`
	Warnings  []string         `json:"warnings"`

	// Remarks are the warnings with their places apart.
	Remarks []fault.Problem `json:"-"`
	// Revisions are the node sets that were compiled, whether or not they change.
	Revisions map[document.Key]*revision.Revision `json:"-"`
}

// DocumentAction is what a plan does to a document.
type DocumentAction string

// The actions on a document.
const (
	Created DocumentAction = "create"
	Updated DocumentAction = "update"
	Deleted DocumentAction = "delete"
)

// DocumentChange is a document that a plan changes.
type DocumentChange struct {
	document.Key
	Action DocumentAction `json:"action"`
	// Version is set once the change is saved.
	Version int `json:"version,omitempty"`
}

// NodeSetPlan is what a plan means for one node set.
type NodeSetPlan struct {
	Name          string        `json:"name"`
	Environment   string        `json:"environment"`
	StartsRollout bool          `json:"startsRollout"`
	Machines      []MachinePlan `json:"machines"`
	Untouched     int           `json:"untouched"`
	// Revision is the saved one, in the plan of what is pending.
	Revision string `json:"revision,omitempty"`
}

// MachinePlan is what is to be done to a machine, and the fields that cause it.
type MachinePlan struct {
	Name    string            `json:"name"`
	Action  rollout.Action    `json:"action"`
	Reasons []string          `json:"reasons"`
	Changes []revision.Change `json:"changes,omitempty"`
	// Zone and Successor are as in a rollout.
	Zone      string `json:"zone,omitempty"`
	Successor string `json:"successor,omitempty"`
	// DataDisks says what becomes of them.
	DataDisks string `json:"dataDisks,omitempty"`
	// LostDisks are those of them that are deleted.
	LostDisks []rollout.Disk `json:"lostDisks,omitempty"`
	// Skipped is why the machine is left as it is after all.
	Skipped string `json:"skipped,omitempty"`
}

func newMachinePlan(name string, action rollout.Action, changes ...revision.Change) MachinePlan {
	plan := MachinePlan{Name: name, Action: action, Reasons: make([]string, len(changes)), Changes: changes}
	for i, change := range changes {
		plan.Reasons[i] = change.Field
	}
	return plan
}

// countUntouched counts the machines that no plan names. One plan may name two: a VM, and its half-built successor.
func countUntouched[T any](machines []T, nameOf func(T) string, plans []MachinePlan) int {
	named := map[string]bool{}
	for _, plan := range plans {
		named[plan.Name], named[plan.Successor] = true, true
	}
	untouched := 0
	for _, machine := range machines {
		if !named[nameOf(machine)] {
			untouched++
		}
	}
	return untouched
}

// planMachines works out, for every affected set, its machines' new rows and its part of the plan.
func (s *Service) planMachines(ctx context.Context, tx Tx, d *draft) error {
	listed := map[ipam.Holder]bool{}
	for _, set := range d.sets {
		for _, member := range set.roster.members {
			listed[ipam.Holder{Environment: set.key.Environment, Machine: member.Name}] = true
		}
		if set.after != nil {
			for _, host := range set.after.Inventory.Hosts {
				listed[ipam.Holder{Environment: set.key.Environment, Machine: host.Name}] = true
			}
		}
	}
	leaving := map[document.Key][]string{}
	for holder, machine := range d.known {
		if _, elsewhere := d.input.Members[holder]; !listed[holder] && !elsewhere && !machine.Retiring() {
			leaving[machine.Set()] = append(leaving[machine.Set()], machine.Name)
		}
	}
	for _, set := range d.sets {
		plan := NodeSetPlan{Name: set.key.Name, Environment: set.key.Environment, Machines: []MachinePlan{}}
		if set.after != nil {
			if err := s.planMembers(ctx, tx, d, set, &plan); err != nil {
				return err
			}
		}
		retiring, err := tx.MachinesNamed(ctx, set.key.Environment, leaving[set.key])
		if err != nil {
			return err
		}
		slices.SortFunc(retiring, func(a, b *Machine) int { return cmp.Compare(a.Name, b.Name) })
		for _, machine := range retiring {
			machine.State = Retiring
			set.machines = append(set.machines, machine)
			plan.Machines = append(plan.Machines, newMachinePlan(machine.Name, rollout.Remove))
		}
		if len(plan.Machines) > 0 || set.head.Revision != set.before.Revision {
			d.plan.NodeSets = append(d.plan.NodeSets, plan)
		}
	}
	return nil
}

func (s *Service) planMembers(ctx context.Context, tx Tx, d *draft, set *setDraft, plan *NodeSetPlan) error {
	previous, _ := s.memory.encodings.get(set.before.Revision)
	head, encoded, err := cmp.Or(previous, new(encoding)).encodeSuccessor(set.after, d.blobs)
	if err != nil {
		return err
	}
	set.head, set.encoding, set.references = head, encoded, referencesOf(d.input.Documents[set.key])
	for _, group := range set.after.Inventory.Groups {
		set.references[document.KindGroup.Key(set.key.Environment, group.Name)] = false
	}
	if set.after.Pool != nil {
		return s.planPool(ctx, tx, d, set, plan)
	}
	var pending []comparison
	for _, host := range set.after.Inventory.Hosts {
		desired, stored := encoded.hosts[host.Name].Snapshot, d.known[ipam.Holder{Environment: set.key.Environment, Machine: host.Name}]
		joins := stored == nil || stored.Retiring()
		if joins || stored.NodeSet != set.key.Name || stored.Desired.Host != desired.Host || stored.Desired.Fingerprint != desired.Fingerprint {
			set.machines = append(set.machines, newMachine(set.after, host, desired))
		}
		switch {
		case joins:
			plan.Machines = append(plan.Machines, newMachinePlan(host.Name, rollout.Create))
		case stored.Desired.Fingerprint != desired.Fingerprint:
			pending = append(pending, comparison{before: stored.Desired, after: revision.Machine{Revision: set.after, Host: host}})
		default:
			plan.Untouched++
		}
	}
	changed, err := compare(ctx, tx, pending)
	plan.Machines = append(plan.Machines, changed...)
	return err
}

// comparison is a machine as it was stored, and as it is to be.
type comparison struct {
	before Snapshot
	after  revision.Machine
}

func compare(ctx context.Context, source blob.Source, comparisons []comparison) ([]MachinePlan, error) {
	snapshots := make([]Snapshot, len(comparisons))
	for i, comparison := range comparisons {
		snapshots[i] = comparison.before
	}
	before, err := readSnapshots(ctx, source, snapshots...)
	if err != nil {
		return nil, err
	}
	plans := make([]MachinePlan, len(comparisons))
	for i, comparison := range comparisons {
		plans[i] = newMachinePlan(comparison.after.Host.Name, rollout.Reconfigure, revision.Diff(before[i], comparison.after)...)
	}
	return plans, nil
}

func (s *Service) finishPlan(_ context.Context, _ Tx, d *draft) error {
	plan := d.plan
	plan.Remarks, plan.Warnings, plan.Revisions = d.report.Warnings(), []string{}, map[document.Key]*revision.Revision{}
	for _, remark := range plan.Remarks {
		plan.Warnings = append(plan.Warnings, remark.String())
	}
	var effects strings.Builder
	for i, version := range d.versions {
		fmt.Fprintln(&effects, plan.Documents[i].Action, version.Key, version.Text)
	}
	for _, set := range d.sets {
		fmt.Fprintln(&effects, set.key, set.before.Revision, set.head.Revision)
		if set.after != nil {
			plan.Revisions[set.key] = set.after
		}
	}
	plan.ID = s.config.Keys.Digest(effects.String())
	return nil
}

// Inventory returns what a node set's inventory would be, with its secrets withheld, or nil.
func (p *Plan) Inventory(set document.Key) *inventory.Inventory {
	if p.Revisions[set] == nil {
		return nil
	}
	return &inventory.Inventory{Sets: []*inventory.Set{p.Revisions[set].Inventory}}
}

// Creates reports whether the plan adds a machine to a node set.
func (p *Plan) Creates(set document.Key, machine string) bool {
	return slices.ContainsFunc(p.NodeSets, func(planned NodeSetPlan) bool {
		return planned.Name == set.Name && planned.Environment == set.Environment &&
			slices.ContainsFunc(planned.Machines, func(m MachinePlan) bool { return m.Name == machine && m.Action == rollout.Create })
	})
}
