package pools

import (
	"cmp"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/machineclass"
	"rollcall/domain/pool"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// Judged returns the members as the planner takes them. Classes are fingerprinted
// afresh, since ignoreChanges may have been edited. condemned goes by ID.
func (r *Roster) Judged(wanted *machineclass.Pool, condemned map[string]pool.Motive) []pool.Member {
	members := make([]pool.Member, len(r.Members))
	for i, member := range r.Members {
		members[i] = member.Member
		members[i].Class, members[i].Condemned = wanted.Fingerprint(member.ClassIn(wanted)), condemned[member.ID]
	}
	return members
}

// Moves returns what it takes to bring the members to a revision's classes and counts.
func (r *Roster) Moves(compiled *revision.Revision, condemned map[string]pool.Motive) []pool.Move {
	return pool.Plan(GoalOf(compiled), r.Judged(compiled.Pool, condemned))
}

// GoalOf returns what a revision asks of its pool.
func GoalOf(compiled *revision.Revision) pool.Goal {
	wanted := compiled.Pool
	goal := pool.Goal{Name: compiled.Key().Name, Replicas: wanted.Replicas, Stable: wanted.Identity == document.IdentityStable}
	goal.MaxSurge, goal.MaxUnavailable = wanted.Budget()
	goal.DeleteFirst = wanted.MovesDisks()
	for _, deployment := range wanted.Deployments {
		goal.Zones = append(goal.Zones, pool.Zone{Name: deployment.Zone, Class: wanted.Fingerprint(&deployment.Class)})
	}
	slices.SortFunc(goal.Zones, func(a, b pool.Zone) int { return cmp.Compare(a.Name, b.Name) })
	return goal
}

// AssignBatches keeps the planner's order. The canaries are the first machines that get something new.
func (r *Roster) AssignBatches(goal pool.Goal, moves, nodes []pool.Move, policy document.Policy) []rollout.Machine {
	total := len(moves) + len(nodes)
	size, split := total, 0
	if policy.BatchSize != nil {
		size = policy.BatchSize.Of(total)
	}
	for i, wanted := 0, policy.Canary.OfRoundedUp(total); i < len(moves) && wanted > 0; i++ {
		if moves[i].Action != rollout.Remove {
			split, wanted = i+1, wanted-1
		}
	}
	var visits []rollout.Machine
	number := 0
	for part, moves := range [][]pool.Move{moves[:split], moves[split:], nodes} {
		for _, batch := range pool.Batches(goal, moves, size) {
			number++
			for _, move := range batch {
				visit := r.VisitOf(move)
				visit.Batch, visit.Canary = number, part == 0 && move.Action != rollout.Remove
				visits = append(visits, visit)
			}
		}
	}
	return visits
}

// VisitOf returns a move as a rollout records it.
func (r *Roster) VisitOf(move pool.Move) rollout.Machine {
	visit := rollout.Machine{Name: move.Name, Action: move.Action, State: rollout.StatePending, Zone: move.Zone, Motive: string(move.Motive)}
	if move.Action == rollout.Replace {
		old := r.Named(move.Name)
		visit.Successor, visit.VM, visit.Ordinal = move.Successor, old.ID, old.Ordinal
	}
	return visit
}

// MoveOf is the reverse of VisitOf.
func MoveOf(visit rollout.Machine) pool.Move {
	move := pool.Move{Name: visit.Name, Action: visit.Action, Motive: pool.Motive(visit.Motive), Zone: visit.Zone}
	if visit.Action != rollout.Remove {
		move.Successor = visit.Subject()
	}
	return move
}
