package pool

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"rollcall/domain/rollout"
)

// Verb is what a step does. Add and Retire only change records; the others act on what is recorded.
type Verb string

// The verbs.
const (
	// Add records new members, with their names and leases.
	Add Verb = "add"
	// Build clones and starts the members' VMs, and waits for their guests.
	Build Verb = "build"
	// Configure runs the playbooks.
	Configure Verb = "configure"
	// Retire records that members no longer count as available.
	Retire Verb = "retire"
	// Drain runs the playbook that precedes a removal.
	Drain Verb = "drain"
	// Destroy removes the members' VMs, and then their records.
	Destroy Verb = "destroy"
	// Finish says that the batch has nothing left to do.
	Finish Verb = "finish"
	// Stuck says that the budgets allow nothing of what is left.
	Stuck Verb = "stuck"
)

// Step is what to do next, to which members, and why.
type Step struct {
	Verb    Verb
	Members []Member
	Reason  string
}

// Batch is a pool while some moves are being made.
type Batch struct {
	Goal    Goal
	Members []Member
	// Moves are those of the batch that have not failed.
	Moves []Move
	// Halted says that a move has failed, so that only those that have begun go on.
	Halted bool
	// Held names the members that must not be cleared away to make room.
	Held []string
}

// Next decides the next step from the records alone, so it gives the same answer after a crash.
func Next(batch Batch) Step {
	b := survey(batch)
	b.open = slices.DeleteFunc(b.open, func(p progress) bool { return batch.Halted && !p.begun() })
	if len(b.open) == 0 {
		return Step{Verb: Finish, Reason: fmt.Sprintf("%d of %d %s available.", b.available, b.Goal.Replicas, english.PluralWord(b.available, "is", "are"))}
	}
	for _, decide := range []func() Step{b.destroy, b.drain, b.add, b.retireReplaced, b.clearStrays, b.retireAhead, b.build, b.configure} {
		if step := decide(); len(step.Members) > 0 {
			return step
		}
	}
	return Step{Verb: Stuck, Reason: b.obstacle()}
}

// Unfinished returns the moves that have something left to do.
func (b Batch) Unfinished() []Move {
	var moves []Move
	for _, open := range survey(b).open {
		moves = append(moves, open.Move)
	}
	return moves
}

// WithRoom returns some of a plan's moves, after the removal of the leftovers that Next might clear away for them.
// It counts on no move to free a place, since any may fail.
func WithRoom(goal Goal, members []Member, moves []Move) []Move {
	b := survey(Batch{Goal: goal, Members: members, Moves: moves})
	builds, peak := false, b.size
	for _, p := range b.open {
		inPlace := p.Action == rollout.Replace && p.Name == p.Successor
		if p.Successor == "" || p.successor != nil || inPlace {
			continue
		}
		builds = true
		if b.wantsPlace(p) {
			peak++
		}
	}
	if !builds || peak <= goal.Ceiling() {
		return moves
	}
	var removals []Move
	for _, stray := range b.strays {
		removals = append(removals, removal(stray, ForUnfinished))
	}
	return append(removals, moves...)
}

// progress is a move with the members that it concerns.
type progress struct {
	Move
	// old is the member to remove, and occupant the one that holds the successor's
	// name and is not it. For a stable name, there is only an occupant.
	old, occupant, successor *Member
}

func (p progress) begun() bool {
	return p.successor != nil || p.old != nil && p.old.leaving() || p.occupant != nil && p.occupant.leaving() ||
		p.Action == rollout.Replace && p.old == nil && p.occupant == nil
}

// departing returns the members whose VM or record has to go.
func (p progress) departing() []Member {
	var members []Member
	if p.old != nil {
		members = append(members, *p.old)
	}
	if p.occupant != nil && p.occupant.Phase != Vacant {
		members = append(members, *p.occupant)
	}
	return members
}

type board struct {
	Batch
	open      []progress
	strays    []Member // left half built or half removed by other moves
	available int
	size      int // the places that are taken
}

func survey(batch Batch) *board {
	b := &board{Batch: batch, available: count(batch.Members, Member.Available)}
	byName, concerned := map[string]*Member{}, map[string]bool{}
	for i := range batch.Members {
		byName[batch.Members[i].Name] = &batch.Members[i]
	}
	for _, move := range batch.Moves {
		concerned[move.Name], concerned[move.Successor] = true, true
		p := progress{Move: move}
		if move.Name != move.Successor {
			p.old = byName[move.Name]
		}
		if p.old != nil && p.old.Phase == Vacant && b.Goal.Reserves(move.Name) {
			p.old = nil // a stable name outlasts the removal of its VM
		}
		if named := byName[move.Successor]; named != nil && b.Goal.Current(*named) && named.Zone == move.Zone {
			p.successor = named
		} else {
			p.occupant = named
		}
		if p.occupant != nil && p.occupant.Phase == Vacant {
			if move.Name == move.Successor && move.Action == rollout.Replace {
				b.size++ // the rebuilt VM takes the place of the one just destroyed
			} else {
				p.occupant = nil
			}
		}
		if built := move.Successor == "" || p.successor != nil && p.successor.Phase == Ready; p.old != nil || !built {
			b.open = append(b.open, p)
		}
	}
	for _, member := range batch.Members {
		if member.Phase == Vacant {
			continue
		}
		b.size++
		awaitsRebuild := b.Goal.Reserves(member.Name) && (member.Class != b.Goal.ClassOf(member.Zone) || member.Condemned != "")
		held := member.Held || slices.Contains(batch.Held, member.Name)
		if !concerned[member.Name] && !awaitsRebuild && !held && (!member.Served || member.Phase == Destroying) {
			b.strays = append(b.strays, member)
		}
	}
	return b
}

func inPhase(members []Member, phases ...Phase) []Member {
	return slices.DeleteFunc(slices.Clone(members), func(m Member) bool { return !slices.Contains(phases, m.Phase) })
}

func (b *board) departing(phases ...Phase) []Member {
	var members []Member
	for _, p := range b.open {
		members = append(members, p.departing()...)
	}
	return inPhase(members, phases...)
}

func (b *board) arriving(phases ...Phase) []Member {
	var members []Member
	for _, p := range b.open {
		if p.successor != nil {
			members = append(members, *p.successor)
		}
	}
	return inPhase(members, phases...)
}

func (b *board) destroy() Step {
	return Step{Destroy, b.departing(Destroying, Vacant), "Nothing is left to drain."}
}

func (b *board) drain() Step {
	return Step{Drain, b.departing(Draining), "A machine is drained before its VM goes."}
}

func (b *board) build() Step {
	return Step{Build, b.arriving(Creating), "Names and addresses are committed."}
}

func (b *board) configure() Step {
	return Step{Configure, b.arriving(Configuring), "A new machine is available once its playbooks succeed."}
}

// wantsPlace reports whether only a place in the pool stands between a move and its successor.
func (b *board) wantsPlace(p progress) bool {
	return p.Successor != "" && p.successor == nil && p.occupant == nil && (p.old == nil || !b.Goal.DeleteFirst)
}

func (b *board) add() Step {
	var added []Member
	size := b.size
	for _, p := range b.open {
		switch {
		case p.occupant != nil && p.occupant.Phase == Vacant: // it has its place already
		case b.wantsPlace(p) && size < b.Goal.Ceiling():
			size++
		default:
			continue
		}
		added = append(added, Member{Name: p.Successor, Zone: p.Zone, Class: b.Goal.ClassOf(p.Zone), Phase: Creating})
	}
	if size == b.size {
		return Step{Add, added, "A stable name is free for its next VM."}
	}
	return Step{Add, added, fmt.Sprintf("That makes %s, and maxSurge allows %d.", english.Plural(size, "machine", ""), b.Goal.Ceiling())}
}

// retire takes as many of the candidates as leave enough available, and at most limit that are available now.
func (b *board) retire(candidates []Member, limit int, why string) Step {
	var retired []Member
	left := b.available
	for _, member := range inPhase(candidates, Creating, Configuring, Ready) {
		if member.Available() {
			if left <= b.Goal.Floor() || b.available-left >= limit {
				continue
			}
			left--
		}
		retired = append(retired, member)
	}
	if left == b.available {
		return Step{Retire, retired, why + " No capacity is lost."}
	}
	return Step{Retire, retired, fmt.Sprintf("%s That leaves %d available, and maxUnavailable asks for %d.", why, left, b.Goal.Floor())}
}

func (b *board) retireReplaced() Step {
	var candidates []Member
	why := "The pool has more than it needs."
	for _, p := range b.open {
		if p.Successor == "" {
			candidates = append(candidates, p.departing()...)
		} else if p.successor != nil && p.successor.Available() {
			candidates, why = append(candidates, p.departing()...), "The successor is available."
		}
	}
	return b.retire(candidates, len(candidates), why)
}

// clearStrays makes room at no cost to capacity. Until the room is needed, a VM
// whose playbooks failed is left for people to look at.
func (b *board) clearStrays() Step {
	if !slices.ContainsFunc(b.open, b.wantsPlace) {
		return Step{}
	}
	const why = "It is left from an earlier attempt, and its place is needed."
	if members := inPhase(b.strays, Destroying); len(members) > 0 {
		return Step{Destroy, members, why}
	}
	if members := inPhase(b.strays, Draining); len(members) > 0 {
		return Step{Drain, members, why}
	}
	return Step{Retire, b.strays, why}
}

// retireAhead removes machines before their successors exist. Until one VM of the
// new classes works, it risks a single machine, and none while a new VM is on its way.
func (b *board) retireAhead() Step {
	var candidates []Member
	why := "There is no room to surge."
	for _, p := range b.open {
		switch {
		case p.successor != nil:
		case !b.wantsPlace(p):
			candidates, why = append(candidates, p.departing()...), "The successor needs what the old VM holds."
		case b.size == b.Goal.Ceiling():
			candidates = append(candidates, p.departing()...)
		}
	}
	switch proven := slices.ContainsFunc(b.Members, func(m Member) bool { return m.Available() && b.Goal.Current(m) }); {
	case proven:
		return b.retire(candidates, len(candidates), why)
	case len(b.arriving(Creating, Configuring)) > 0:
		return b.retire(candidates, 0, why)
	default:
		return b.retire(candidates, 1, why)
	}
}

func (b *board) obstacle() string {
	troubled := slices.DeleteFunc(slices.Clone(b.Members), Member.Available)
	reason := fmt.Sprintf("The pool has %s where maxSurge allows %d, and %d available where maxUnavailable asks for %d",
		english.Plural(b.size, "machine", ""), b.Goal.Ceiling(), b.available, b.Goal.Floor())
	if len(troubled) == 0 {
		return reason + ". Roll out the whole pool, or raise a budget."
	}
	return reason + ": " + describe(troubled) + ". Repair or replace what is unavailable, or raise a budget."
}
