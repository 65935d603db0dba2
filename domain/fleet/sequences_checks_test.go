package fleet_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/fleet/fleettest"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
)

// same stops the sequence unless two values print alike.
func (s *sequence) same(what string, got, want any) {
	s.T.Helper()
	if got, want := fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want); got != want {
		s.T.Fatalf("%s:\n got %s\nwant %s", what, got, want)
	}
}

func inOrder(names []string) []string { return slices.Sorted(slices.Values(names)) }

func byListedName(a, b move) int { return cmp.Compare(a.listed(), b.listed()) }

// keptBy returns the decision of a rollout that has not begun, as the rollout keeps it.
func keptBy(r *rollout.Rollout) *fleet.Decision {
	decision := &fleet.Decision{Revision: r.Revision, Summary: *r.Decision}
	for _, visit := range r.Machines {
		plan := fleet.MachinePlan{Name: visit.Name, Action: visit.Action, Successor: visit.Successor, LostDisks: visit.Lost()}
		if visit.State == rollout.StateSkipped {
			plan.Skipped = visit.Message
		}
		decision.Machines = append(decision.Machines, plan)
	}
	return decision
}

func (s *sequence) moveOf(plan fleet.MachinePlan) move {
	switch {
	case plan.Action == rollout.Remove:
		return move{rollout.Remove, plan.Name, ""}
	case plan.Action == rollout.Replace:
		return move{rollout.Replace, plan.Name, plan.Successor}
	case plan.Action == rollout.Create && s.pool:
		return move{rollout.Create, "", plan.Name}
	default:
		return move{rollout.Reconfigure, plan.Name, plan.Name}
	}
}

// complete gives a course its moves: the VMs that the decision has come and go, and the model's own choice of the others.
func (s *sequence) complete(c *course, decision *fleet.Decision) {
	if c.source == rollout.ShipsOwn {
		c.moves = slices.DeleteFunc(c.moves, func(mv move) bool {
			held := s.isHeld(mv.name) || s.isHeld(mv.subject)
			if held {
				c.skipped = append(c.skipped, mv.listed())
			}
			return held
		})
		return
	}
	if s.pool && len(c.Limit) > 0 {
		pending, err := s.Pending(s.Ctx, s.set)
		s.Must(err)
		for _, plan := range pending.Machines {
			if plan.Action == rollout.Remove {
				c.surplus = append(c.surplus, plan.Name)
			}
		}
	}
	moved := map[string]bool{}
	for _, plan := range decision.Machines {
		if mv := s.moveOf(plan); mv.action != rollout.Reconfigure {
			moved[mv.name], moved[mv.subject] = true, true
			if s.isHeld(mv.name) || s.isHeld(mv.subject) {
				c.skipped = append(c.skipped, plan.Name)
			} else {
				c.moves = append(c.moves, mv)
			}
		}
	}
	s.choose(c, moved)
}

func (s *sequence) isHeld(name string) bool { return s.machines[name] != nil && s.machines[name].held }

func (s *sequence) anyHeld() bool { return s.any(func(m *modelMachine) bool { return m.held }) }

func (s *sequence) checkRefusal(c *course, refusal error) {
	s.same("the kind of the refusal", fault.CodeOf(refusal), fault.Conflict)
	var justified bool
	switch c.Kind {
	case rollout.KindRollback:
		s.choose(c, nil)
		otherVMs := len(s.machines) != c.target.replicas && !s.anyHeld() ||
			s.any(func(m *modelMachine) bool { return m.image != c.target.image && !m.held })
		justified = c.refused || len(c.moves) == 0 && (!s.pool || !otherVMs)
	case rollout.KindScale:
		justified = s.anyHeld()
	case rollout.KindReplace:
		justified = s.isHeld(c.Machine)
	default:
	}
	s.same("whether the model sees a reason to refuse", justified, true)
}

// checkDecision compares what is announced with the model, before anything happens.
func (s *sequence) checkDecision(c *course, decision *fleet.Decision) {
	var moves []move
	var skipped, losing, mustLose []string
	listed := map[string]bool{}
	for _, plan := range decision.Machines {
		mv := s.moveOf(plan)
		if listed[mv.name], listed[mv.subject] = true, true; len(plan.LostDisks) > 0 {
			losing = append(losing, plan.Name)
		}
		if plan.Skipped != "" {
			skipped = append(skipped, plan.Name)
			continue
		}
		moves = append(moves, mv)
		if old := s.machines[mv.name]; old != nil && old.data != "" && mv.action != rollout.Reconfigure && c.deletesDisks() {
			mustLose = append(mustLose, mv.name)
		}
	}
	s.tell("    ships %s: %v, and skips %v", decision.Ships, moves, skipped)
	s.same("whether the model refuses", c.refused || c.Kind == rollout.KindRollback && c.source != rollout.ShipsOwn && len(c.moves) == 0, false)
	s.same("the source", decision.Ships, c.source)
	s.same("the moves", slices.SortedFunc(slices.Values(moves), byListedName), slices.SortedFunc(slices.Values(c.moves), byListedName))
	s.same("the skipped", inOrder(skipped), inOrder(c.skipped))
	s.same("the VMs that lose disks", losing, mustLose)
	s.same("whether disks are lost", decision.LosesDisks(), len(mustLose) > 0)
	s.same("the untouched", decision.Untouched, len(slices.DeleteFunc(s.names(), func(name string) bool { return listed[name] })))
	if c.source == rollout.ShipsEarlier {
		s.same("the target", decision.ToVersion, s.line[c.keeps-1].version)
	}
	if s.pool && c.source != rollout.ShipsOwn {
		s.checkChoiceOfVMs(c)
	}
}

// checkChoiceOfVMs sees that the VMs which come and go serve the action's purpose, and no other.
func (s *sequence) checkChoiceOfVMs(c *course) {
	shipsAll := c.Kind == rollout.KindRollout || c.Kind == rollout.KindRollback
	gone := map[string]bool{}
	for _, mv := range c.moves {
		allowed := mv.action == rollout.Reconfigure
		switch {
		case allowed:
		case c.Kind == rollout.KindReplace, c.Kind == rollout.KindRepair:
			allowed = mv.name == c.Machine || mv.action == rollout.Remove && s.machines[mv.name].unready
		case mv.action == rollout.Replace:
			allowed = shipsAll && (s.machines[mv.name].image != c.target.image || s.machines[mv.name].unready)
		default:
			allowed = shipsAll || c.Kind == rollout.KindScale
		}
		s.same(fmt.Sprint("whether the action calls for ", mv), allowed, true)
		gone[mv.name] = mv.action != rollout.Reconfigure
	}
	switch {
	case c.Machine != "":
		s.same("whether the named VM goes", gone[c.Machine], true)
	case c.Kind == rollout.KindScale:
		s.same("the size after scaling", s.sizeAfter(c), *c.Replicas)
	case shipsAll && len(c.Limit) == 0:
		for name, machine := range s.machines {
			s.same("whether "+name+" keeps another image", machine.image != c.target.image && !machine.held && !gone[name], false)
		}
		if len(c.skipped) == 0 {
			s.same("the size afterwards", s.sizeAfter(c), c.target.replicas)
		}
	}
}

// checkCall looks at a rollout in mid-run: what a dry run is given, and whether a pool keeps to the budget that was announced.
func (s *sequence) checkCall(c *course, announced *fleet.Decision, call fleettest.Call) {
	if !slices.ContainsFunc(c.moves, func(mv move) bool { return mv.subject == call.Machine }) {
		s.T.Errorf("%s runs on %s, which was not announced", call.Playbook, call.Machine)
	} else if want := c.fileFor(s.machines[call.Machine]); call.Given != want {
		s.T.Errorf("%s gives %s %v, want %v", call.Playbook, call.Machine, call.Given, want)
	}
	if !slices.ContainsFunc(c.moves, func(mv move) bool { return mv.action == rollout.Replace && mv.subject == call.Machine }) {
		return
	}
	vms, budget := s.VMs(), announced.Budget
	if budget == nil || len(vms) > max(len(s.machines), c.target.replicas+budget.Surge) ||
		len(vms)-1 < min(len(s.machines)-1, c.target.replicas)-budget.Unavailable || c.movesDisks() && budget.Unavailable == 0 {
		s.T.Errorf("there are %d VMs while %s is configured, and the budget is %+v", len(vms), call.Machine, budget)
	}
}

// checkMounts sees that a new VM has its predecessor's data if disks move, and no other's that is still in use.
func (s *sequence) checkMounts(c *course, before map[string]fleettest.VM, mounted map[string]string) {
	for _, mv := range c.moves {
		data, built := mounted[mv.subject]
		if _, existed := before[mv.subject]; !built || existed || !s.pool {
			continue
		}
		s.same("whether "+mv.subject+" has a data disk", data != "", c.target.disks != "")
		if old, replaces := before[mv.name]; replaces && c.movesDisks() {
			s.same("the data of "+mv.subject, data, old.Data)
		}
	}
}

// checkOutcome compares a rollout that has ended with the model, and with what was announced.
func (s *sequence) checkOutcome(c *course, announced *fleet.Decision, want outcome, ended *rollout.Rollout) {
	s.same("the phase", ended.Phase, want.phase)
	s.same("the revision", ended.Revision, announced.Revision)
	counts := map[rollout.State]int{}
	var listed, done, skipped []string
	for _, visit := range ended.Machines {
		counts[visit.State]++
		// A retry announces only what is left.
		if c.source == rollout.ShipsOwn && !slices.ContainsFunc(announced.Machines, func(plan fleet.MachinePlan) bool { return plan.Name == visit.Name }) {
			continue
		}
		listed = append(listed, fmt.Sprint(visit.Action, " ", visit.Name, visit.Successor, visit.Lost()))
		switch visit.State {
		case rollout.StateDone:
			done = append(done, visit.Name)
		case rollout.StateSkipped:
			skipped = append(skipped, visit.Name)
		case rollout.StateRunning, rollout.StateChecking:
			s.T.Fatalf("%s is still %s", visit.Name, visit.State)
		default:
		}
	}
	var planned []string
	for _, plan := range announced.Machines {
		planned = append(planned, fmt.Sprint(plan.Action, " ", plan.Name, plan.Successor, plan.LostDisks))
	}
	s.same("the rollout's machines", inOrder(listed), inOrder(planned))
	s.same("the done", done, want.done)
	s.same("the skipped", inOrder(skipped), inOrder(c.skipped))
	s.same("the rollout's counts", ended.Counts, counts)
	if c.source != rollout.ShipsOwn {
		s.same("the decision that the rollout keeps", summaryText(*ended.Decision), summaryText(announced.Summary))
	}
}

func summaryText(summary rollout.Summary) string {
	return fmt.Sprint(summary.Kind, summary.Ships, summary.Reason, summary.Untouched, summary.Budget)
}

// checkWorld compares every machine and disk, and the good line, with the model.
func (s *sequence) checkWorld() {
	files, vms, wantVMs := map[string]fleettest.File{}, map[string]string{}, map[string]string{}
	for name, machine := range s.machines {
		if machine.file != (fleettest.File{}) {
			files[name] = machine.file
		}
		if s.pool {
			wantVMs[name] = machine.image + ", " + machine.data
		}
	}
	for name, vm := range s.VMs() {
		vms[name] = vm.Image + ", " + vm.Data
	}
	s.same("the files", s.Files(), files)
	s.same("the VMs", vms, wantVMs)
	s.same("the disks", s.Contents(), slices.Sorted(maps.Keys(s.data)))

	line, err := s.GoodLine(s.Ctx, s.set)
	s.Must(err)
	var versions, wantVersions []int
	for _, entry := range line {
		versions = append(versions, entry.Version)
	}
	for _, entry := range s.line {
		wantVersions = append(wantVersions, entry.version)
	}
	s.same("the good line", versions, wantVersions)
}

func (s *sequence) census() fleet.Census {
	status, err := s.Status(s.Ctx, s.set)
	s.Must(err)
	return status.Machines
}

func (s *sequence) search(text string) paging.Page[*fleet.Machine] {
	page, err := s.Machines(s.Ctx, fleet.MachineQuery{Text: text}, paging.Request{})
	s.Must(err)
	return page
}

func (s *sequence) found(condition fleet.Condition) int {
	return s.search("is:" + string(condition)).Total
}

// checkCounts compares what the service says of each machine with the model, and its counts with each other.
func (s *sequence) checkCounts() {
	var names []string
	states, counted := map[fleet.MachineState]int{}, map[fleet.Condition]int{}
	for _, got := range s.search("").Items {
		names = append(names, got.Name)
		want := cmp.Or(s.machines[got.Name], &modelMachine{})
		current := want.has(s.saved.File) && want.image == s.saved.image
		if surplus := s.pool && len(s.machines) > s.saved.replicas; !surplus || !current { // which of too many are to go is the service's choice
			s.same("whether "+got.Name+" is up to date", got.UpToDate, current)
		}
		s.same("whether "+got.Name+" has drifted", got.Drifted, want.drifted)
		s.same("whether "+got.Name+" is held", got.Hold != nil, want.held)
		states[got.State]++
		for condition, holds := range map[fleet.Condition]bool{
			fleet.IsCurrent: got.UpToDate, fleet.IsOutdated: !got.UpToDate, fleet.IsDrifted: got.Drifted, fleet.IsHeld: want.held,
			fleet.IsUnreachable: got.Reachable != nil && !*got.Reachable,
		} {
			if holds {
				counted[condition]++
			}
		}
	}
	s.same("the machines", inOrder(names), s.names())
	census := s.census()
	s.same("the total", census.Total, len(names))
	s.same("the states", census.ByState, states)
	for condition, count := range map[fleet.Condition]int{
		fleet.IsCurrent: census.UpToDate, fleet.IsOutdated: census.OutOfDate - census.Missing, fleet.IsDrifted: census.Drifted, fleet.IsHeld: census.Held,
		fleet.IsUnreachable: census.Unreachable,
	} {
		s.same("the census of the "+string(condition), count, counted[condition])
		s.same("the filter is:"+string(condition), s.found(condition), count)
	}
}
