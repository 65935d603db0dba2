package pools

import (
	"rollcall/domain/document"
	"rollcall/domain/pool"
	"rollcall/domain/rollout"
)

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

func (r *Roster) VisitOf(move pool.Move) rollout.Machine {
	visit := rollout.Machine{Name: move.Name, Action: move.Action, State: rollout.StatePending, Zone: move.Zone, Motive: string(move.Motive)}
	if move.Action == rollout.Replace {
		visit.Successor, visit.VM = move.Successor, r.Named(move.Name).ID
	}
	return visit
}

func MoveOf(visit rollout.Machine) pool.Move {
	move := pool.Move{Name: visit.Name, Action: visit.Action, Motive: pool.Motive(visit.Motive), Zone: visit.Zone}
	if visit.Action != rollout.Remove {
		move.Successor = visit.Subject()
	}
	return move
}
