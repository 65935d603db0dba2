package plans

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/pace"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/inventory"
	"rollcall/domain/ipam"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// Plan returns what an edit would do. It saves and reserves nothing.
func (s *Service) Plan(ctx context.Context, edit Edit) (*Plan, error) {
	return s.core().WithReadings(ctx, edit, s.plan)
}

func (s *Service) plan(ctx context.Context, edit Edit) (*Plan, error) {
	leave, err := pace.Enter(ctx, s.previews)
	if err != nil {
		return nil, err
	}
	defer leave()
	d, err := s.core().Draft(ctx, edit)
	if err != nil {
		return nil, err
	}
	return d.Plan, nil
}

// previewsAtOnce keeps people who are typing from starving everything else.
const previewsAtOnce = 4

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

func NewMachinePlan(name string, action rollout.Action, changes ...revision.Change) MachinePlan {
	plan := MachinePlan{Name: name, Action: action, Reasons: make([]string, len(changes)), Changes: changes}
	for i, change := range changes {
		plan.Reasons[i] = change.Field
	}
	return plan
}

// CountUntouched counts the machines that no plan names. One plan may name two: a VM, and its half-built successor.
func CountUntouched[T any](machines []T, nameOf func(T) string, plans []MachinePlan) int {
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
func (c *Core) planMachines(ctx context.Context, tx state.Tx, d *Draft) error {
	listed := map[ipam.Holder]bool{}
	for _, set := range d.Sets {
		for _, member := range set.roster.Members {
			listed[ipam.Holder{Environment: set.Key.Environment, Machine: member.Name}] = true
		}
		if set.After != nil {
			for _, host := range set.After.Inventory.Hosts {
				listed[ipam.Holder{Environment: set.Key.Environment, Machine: host.Name}] = true
			}
		}
	}
	leaving := map[document.Key][]string{}
	for holder, machine := range d.known {
		if _, elsewhere := d.Input.Members[holder]; !listed[holder] && !elsewhere && !machine.Retiring() {
			leaving[machine.Set()] = append(leaving[machine.Set()], machine.Name)
		}
	}
	for _, set := range d.Sets {
		plan := NodeSetPlan{Name: set.Key.Name, Environment: set.Key.Environment, Machines: []MachinePlan{}}
		if set.After != nil {
			if err := c.planMembers(ctx, tx, d, set, &plan); err != nil {
				return err
			}
		}
		retiring, err := tx.MachinesNamed(ctx, set.Key.Environment, leaving[set.Key])
		if err != nil {
			return err
		}
		slices.SortFunc(retiring, func(a, b *state.Machine) int { return cmp.Compare(a.Name, b.Name) })
		for _, machine := range retiring {
			machine.State = state.Retiring
			set.Machines = append(set.Machines, machine)
			plan.Machines = append(plan.Machines, NewMachinePlan(machine.Name, rollout.Remove))
		}
		if len(plan.Machines) > 0 || set.Head.Revision != set.Before.Revision {
			d.Plan.NodeSets = append(d.Plan.NodeSets, plan)
		}
	}
	return nil
}

func (c *Core) planMembers(ctx context.Context, tx state.Tx, d *Draft, set *SetDraft, plan *NodeSetPlan) error {
	head, encoded, err := c.revisions.EncodeAfter(set.Before, set.After, d.Blobs)
	if err != nil {
		return err
	}
	set.Head, set.Encoding, set.References = head, encoded, d.Documents[set.Key].References()
	for _, group := range set.After.Inventory.Groups {
		set.References[document.KindGroup.Key(set.Key.Environment, group.Name)] = false
	}
	if set.After.Pool != nil {
		return c.planPool(ctx, tx, d, set, plan)
	}
	var pending []comparison
	for _, host := range set.After.Inventory.Hosts {
		desired, stored := encoded.SnapshotOf(host.Name), d.known[ipam.Holder{Environment: set.Key.Environment, Machine: host.Name}]
		joins := stored == nil || stored.Retiring()
		if joins || stored.NodeSet != set.Key.Name || stored.Desired.Host != desired.Host || stored.Desired.Fingerprint != desired.Fingerprint {
			set.Machines = append(set.Machines, state.NewMachine(set.After, host, desired))
		}
		switch {
		case joins:
			plan.Machines = append(plan.Machines, NewMachinePlan(host.Name, rollout.Create))
		case stored.Desired.Fingerprint != desired.Fingerprint:
			pending = append(pending, comparison{before: stored.Desired, after: revision.Machine{Revision: set.After, Host: host}})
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
	before state.Snapshot
	after  revision.Machine
}

func compare(ctx context.Context, source blob.Source, comparisons []comparison) ([]MachinePlan, error) {
	snapshots := make([]state.Snapshot, len(comparisons))
	for i, comparison := range comparisons {
		snapshots[i] = comparison.before
	}
	before, err := revisions.ReadSnapshots(ctx, source, snapshots...)
	if err != nil {
		return nil, err
	}
	plans := make([]MachinePlan, len(comparisons))
	for i, comparison := range comparisons {
		plans[i] = NewMachinePlan(comparison.after.Host.Name, rollout.Reconfigure, revision.Diff(before[i], comparison.after)...)
	}
	return plans, nil
}

func (c *Core) finishPlan(_ context.Context, _ state.Tx, d *Draft) error {
	plan := d.Plan
	plan.Remarks, plan.Warnings, plan.Revisions = d.report.Warnings(), []string{}, map[document.Key]*revision.Revision{}
	for _, remark := range plan.Remarks {
		plan.Warnings = append(plan.Warnings, remark.String())
	}
	var effects strings.Builder
	for i, version := range d.Versions {
		fmt.Fprintln(&effects, plan.Documents[i].Action, version.Key, version.Text)
	}
	for _, set := range d.Sets {
		fmt.Fprintln(&effects, set.Key, set.Before.Revision, set.Head.Revision)
		if set.After != nil {
			plan.Revisions[set.Key] = set.After
		}
	}
	plan.ID = c.config.Keys.Digest(effects.String())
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
