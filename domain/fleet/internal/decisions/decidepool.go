package decisions

import (
	"fmt"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/pools"
	"rollcall/domain/fleet/state"
	"rollcall/domain/pool"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// chooseMoves is choose for a pool.
func (d *decider) chooseMoves(o Order) ([]rollout.Machine, error) {
	goal, members := pools.GoalOf(d.cargo.revision), d.members()
	moves, err := d.movesFor(o, goal, members)
	if err != nil {
		return nil, err
	}
	var nodes []pool.Move // listed before the set became a pool
	for _, machine := range d.removable() {
		nodes = append(nodes, pool.Move{Name: machine.Name, Action: rollout.Remove})
	}
	var successors []string
	for _, move := range moves {
		successors = append(successors, move.Successor)
	}
	limit, err := d.limitOf(o, d.cargo.revision, successors...)
	if err != nil {
		return nil, err
	}
	var skipped []rollout.Machine
	isLeftOut := func(move pool.Move) bool {
		if len(limit) > 0 && !limit[move.Name] && !limit[move.Successor] {
			return true
		}
		hold := state.HoldOn(d.named, move.Name, move.Successor)
		if hold != nil {
			visit := d.roster.VisitOf(move)
			visit.State, visit.Message = rollout.StateSkipped, hold.String()
			skipped = append(skipped, visit)
		}
		return hold != nil
	}
	moves, nodes = slices.DeleteFunc(moves, isLeftOut), slices.DeleteFunc(nodes, isLeftOut)
	return append(skipped, d.roster.AssignBatches(goal, pool.WithRoom(goal, members, moves), nodes, d.record.Policy)...), nil
}

// members returns the pool's as the planner takes them.
func (d *decider) members() []pool.Member {
	condemned := map[string]pool.Motive{}
	for _, member := range d.order.Dead {
		condemned[member.ID] = pool.ForRepair
	}
	if member := d.roster.Named(d.order.Machine); member != nil {
		condemned[member.ID] = pool.ForRequest
	}
	members := d.roster.Judged(d.cargo.revision.Pool, condemned)
	saved := pools.GoalOf(d.saved)
	for i, member := range d.roster.Judged(d.saved.Pool, nil) {
		members[i].Stale = member.Class != saved.ClassOf(member.Zone)
	}
	return members
}

func (d *decider) movesFor(o Order, goal pool.Goal, members []pool.Member) ([]pool.Move, error) {
	switch o.Kind {
	case rollout.KindScale:
		return pool.Scale(goal, members)
	case rollout.KindReplace:
		if d.roster.Named(o.Machine) == nil {
			return nil, fault.New(fault.NotFound, "%s has no VM %.80q.", d.set, o.Machine)
		}
		if hold := state.HoldOn(d.named, o.Machine); hold != nil {
			return nil, fault.New(fault.Conflict, "%s Release %s first.", hold, o.Machine)
		}
		return replacements(goal, members), nil
	case rollout.KindRepair:
		return replacements(goal, members), nil
	default:
		moves := pool.Plan(goal, members)
		return append(moves, d.reconfigurations(o, moves)...), nil
	}
}

// replacements returns the moves that concern the condemned. One that is not ready has nothing to hand over, so it is removed, and its place filled.
func replacements(goal pool.Goal, members []pool.Member) []pool.Move {
	return slices.DeleteFunc(pool.Plan(goal, members), func(move pool.Move) bool {
		return !slices.ContainsFunc(members, func(member pool.Member) bool {
			fillsItsPlace := member.Phase != pool.Ready && move.Action == rollout.Create && move.Zone == member.Zone
			return member.Condemned != "" && (move.Name == member.Name || fillsItsPlace)
		})
	})
}

// reconfigurations returns the members that stay, and that playbooks are to run on.
func (d *decider) reconfigurations(o Order, moves []pool.Move) []pool.Move {
	moved := map[string]bool{}
	for _, move := range moves {
		moved[move.Name], moved[move.Successor] = true, true
	}
	staying := d.roster.Join(d.cargo.revision, func(member *state.Member) bool { return !moved[member.Name] })
	var runs []pool.Move
	for _, host := range staying.Inventory.Hosts {
		machine := d.named[host.Name]
		if o.All || len(o.Limit) > 0 || machine.Applied.Fingerprint != staying.Fingerprint(host) && !d.spares(machine) {
			runs = append(runs, pool.Move{Name: host.Name, Action: rollout.Reconfigure, Zone: d.roster.Named(host.Name).Zone})
		}
	}
	return runs
}

// decideDisks deletes data disks only if both what ships and the documents of today say so, and a person asks for it or approves it.
func (d *decider) decideDisks() {
	shipped := d.cargo.revision.Pool
	if shipped == nil {
		return
	}
	unattended := d.record.RollsBackByItself() || d.order.Kind == rollout.KindRepair
	deletes := shipped.DataDisks == document.DisksDelete && d.saved.Pool.DataDisks == document.DisksDelete && !unattended
	d.roster.NoteDisks(&d.record.Rollout, shipped, deletes)
	if d.record.DeletesDisks && d.order.Triggered {
		d.record.Policy.Approval = "required"
	}
}

// BudgetOf returns nil unless VMs are replaced.
func BudgetOf(r *rollout.Rollout, shipped *revision.Revision) *rollout.Budget {
	if shipped.Pool == nil || !slices.ContainsFunc(r.Machines, func(visit rollout.Machine) bool { return visit.Action == rollout.Replace }) {
		return nil
	}
	surge, unavailable := pools.GoalOf(shipped).Budget()
	return &rollout.Budget{Surge: surge, Unavailable: unavailable}
}

// shortage warns if too few VMs would serve for the budget to let a working one be replaced. That is no refusal, since VMs may recover.
func (d *decider) shortage(budget rollout.Budget) string {
	serving, costly := map[string]bool{}, false
	for _, member := range d.members() {
		if member.Available() {
			serving[member.Name] = true
		}
	}
	available := len(serving)
	for _, visit := range d.record.Machines {
		switch {
		case visit.State == rollout.StateSkipped || visit.Action != rollout.Create && visit.Action != rollout.Replace:
		case serving[visit.Name]:
			costly = true
		default:
			available++
		}
	}
	needed := d.cargo.revision.Pool.Replicas - budget.Unavailable
	if budget.Surge == 0 {
		needed++
	}
	if !costly || available >= needed {
		return ""
	}
	return fmt.Sprintf(" It will fail unless more VMs come up: %d would be available, and the budget needs %d before one may go.", available, needed)
}
