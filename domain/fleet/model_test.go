package fleet_test

import (
	"maps"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/fleet"
	"rollcall/domain/fleet/fleettest"
	"rollcall/domain/rollout"
)

// model says what each action does to one node set. It shares no logic with the
// service, from which it takes only the choice and the names of the VMs that come and go.
type model struct {
	pool, checked, soaks bool

	saved config
	// line is the good line.
	line []goodEntry
	// rolledBack lasts from a rollback until the next rollout of what is saved.
	rolledBack bool
	// rebuilt says that VMs have come or gone for another revision than the end of the good line.
	rebuilt bool
	// resizing is the count of a scaling that has not succeeded, or 0.
	resizing int
	machines map[string]*modelMachine
	// data is the contents of every disk set, attached or not.
	data map[string]bool
	// unfinished is what a retry would do, or nil.
	unfinished *course
}

// config is a revision. Listed nodes have only a File.
type config struct {
	fleettest.File
	image    string
	disks    document.DiskPolicy
	replicas int
}

// sameTo reports whether no machine could tell two revisions apart.
func (c config) sameTo(other config) bool {
	c.disks = other.disks
	return c == other
}

// goodEntry is a revision as it last shipped, and as the rollout of that version first did.
type goodEntry struct {
	config
	first   config
	version int
	// resized is what a scaling that did not succeed was to make of it.
	resized config
}

type modelMachine struct {
	file fleettest.File
	// live is what last succeeded, or nothing. unproven says that a later run has not.
	live     fleettest.File
	unproven bool
	// past says that a rollout has moved it beyond the end of the good line.
	past bool
	// missed says that the last rollback skipped it.
	missed        bool
	held, drifted bool

	image, data string
	// unready is a VM whose playbooks have never succeeded.
	unready bool
}

func (m *modelMachine) has(file fleettest.File) bool { return m.live == file && !m.unproven }

// strayed reports whether a rollout has moved a machine past the end of the good line.
func (m *model) strayed() bool {
	return m.any(func(machine *modelMachine) bool {
		return machine.past || machine.missed && !machine.held && !m.isAtEnd(machine)
	}) || m.rebuilt && !m.settled()
}

// settled reports whether a pool has the VMs of the end of the good line, whatever their files.
func (m *model) settled() bool {
	end := m.line[len(m.line)-1]
	return len(m.machines) == end.replicas && !m.any(func(vm *modelMachine) bool { return vm.unready || vm.image != end.image })
}

// course is what an action is to do.
type course struct {
	fleet.Intent
	source rollout.Source
	// target is what it ships, unless eachLive says that each machine gets its own.
	target   config
	eachLive bool
	// spares says that no disk is deleted, whatever the target says.
	spares bool
	// refused says that there is nothing to ship.
	refused bool
	// keeps is how much of the good line a rollback leaves.
	keeps int
	// extends says that its success brings the target to the whole set.
	extends bool
	// moves leaves out the skipped.
	moves   []move
	skipped []string
	// surplus are the VMs that a rollout without a limit would only remove.
	surplus []string
	version int
}

type move struct {
	action rollout.Action
	// name is the machine that is there, if any, and subject the one that the playbooks run on, if any.
	name, subject string
}

func (m *model) names() []string { return slices.Sorted(maps.Keys(m.machines)) }

func (m *model) any(matches func(*modelMachine) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(m.machines)), matches)
}

// aim is the design's table of what each action ships.
func (m *model) aim(intent fleet.Intent) course {
	c := course{Intent: intent, source: rollout.ShipsSaved, target: m.saved}
	switch intent.Kind {
	case rollout.KindRollout:
	case rollout.KindRetry:
		c = *m.unfinished
		c.source, c.moves, c.skipped = rollout.ShipsOwn, slices.Clone(c.moves), nil
	case rollout.KindRollback:
		c.source, c.keeps = rollout.ShipsEarlier, len(m.line)-1
		if intent.ToVersion != 0 {
			c.keeps = 1 + slices.IndexFunc(m.line, func(entry goodEntry) bool { return entry.version == intent.ToVersion })
		} else if m.strayed() {
			c.keeps = len(m.line)
		}
		if c.refused = c.keeps <= 0; !c.refused {
			c.target = m.line[c.keeps-1].first
		}
		if !intent.EarlierSecrets {
			c.target.Password = m.saved.Password
		}
	case rollout.KindCorrection:
		c.source, c.eachLive = rollout.ShipsLive, true
	case rollout.KindJob:
		if m.rolledBack {
			c.source, c.eachLive = rollout.ShipsLive, true
		}
	case rollout.KindRepair, rollout.KindScale, rollout.KindReplace:
		c.source, c.target = rollout.ShipsGood, m.line[len(m.line)-1].config
		c.target.Password = m.saved.Password
	}
	if intent.Kind == rollout.KindScale {
		c.target.replicas = *intent.Replicas
	} else if c.source == rollout.ShipsGood || c.source == rollout.ShipsEarlier {
		c.target.replicas = max(c.target.replicas, m.resizing)
	}
	if m.saved.disks == document.DisksKeep && intent.Kind != rollout.KindRetry {
		c.target.disks = document.DisksKeep
	}
	c.spares = c.spares || m.saved.disks == document.DisksKeep || c.Kind == rollout.KindRepair
	return c
}

// scheduledCheck is the one job that never ships what is saved.
func scheduledCheck() course {
	return course{Intent: fleet.Intent{Kind: rollout.KindJob, Job: &rollout.Job{Check: true}}, source: rollout.ShipsLive, eachLive: true}
}

func (c *course) fileFor(machine *modelMachine) fleettest.File {
	if c.eachLive {
		return machine.live
	}
	return c.target.File
}

// choose adds the machines that stay and that playbooks run on, or would but for a hold. moved are the VMs that come or go.
func (m *model) choose(c *course, moved map[string]bool) {
	for _, name := range m.names() {
		machine := m.machines[name]
		var wanted bool
		switch {
		case moved[name], machine.unready:
		case len(c.Limit) > 0:
			wanted = slices.Contains(c.Limit, name)
		case c.Kind == rollout.KindJob:
			wanted = true
		case c.Kind == rollout.KindCorrection:
			wanted = machine.drifted
		case c.Kind == rollout.KindRollout, c.Kind == rollout.KindRollback:
			wanted = c.All || !machine.has(c.target.File)
		}
		switch {
		case !wanted:
		case machine.held || c.fileFor(machine) == fleettest.File{}:
			c.skipped = append(c.skipped, name)
		default:
			c.moves = append(c.moves, move{rollout.Reconfigure, name, name})
		}
	}
}

// leavesOut reports whether a course has no move for a machine that is out of date.
func (m *model) leavesOut(c *course) bool {
	for name, machine := range m.machines {
		current := machine.has(c.target.File) && machine.image == c.target.image
		moves := slices.ContainsFunc(c.moves, func(mv move) bool { return mv.name == name || mv.subject == name })
		if !current && !moves && !slices.Contains(c.surplus, name) {
			return true
		}
	}
	lingering := slices.DeleteFunc(slices.Clone(c.surplus), func(name string) bool {
		return slices.ContainsFunc(c.moves, func(mv move) bool { return mv.name == name })
	})
	return m.pool && m.sizeAfter(c)-len(lingering) < c.target.replicas
}

// sizeAfter is how many machines there are once every move is made.
func (m *model) sizeAfter(c *course) int {
	after := maps.Clone(m.machines)
	for _, mv := range c.moves {
		delete(after, mv.name)
		after[mv.subject] = nil
	}
	delete(after, "")
	return len(after)
}

func (c *course) deletesDisks() bool { return c.target.disks == document.DisksDelete && !c.spares }

// movesDisks says that the old VM must go before its successor comes.
func (c *course) movesDisks() bool { return c.target.disks == document.DisksKeep }

// mishap is what befalls one machine of a rollout.
type mishap string

const (
	noMishap         mishap = ""
	fails            mishap = "fails"
	isUnreachable    mishap = "is unreachable"
	isSick           mishap = "is sick"
	pausedResumed    mishap = "is paused and resumed"
	pausedCancelled  mishap = "is paused and cancelled"
	cancelledInPlay  mishap = "is cancelled in its play"
	cancelledInCheck mishap = "is cancelled in its check"
	cancelledInSoak  mishap = "is cancelled in its soak"
)

// outcome is how a rollout ends.
type outcome struct {
	phase rollout.Phase
	// done are the machines that succeeded, by the names that the rollout lists.
	done []string
}

// carryOut makes a course's moves, batch by batch. mounted gives the data that a new VM turned out to have.
func (m *model) carryOut(c course, batches [][]move, victim string, what mishap, mounted func(vm string) string) outcome {
	m.begin(&c)
	result := outcome{phase: rollout.Succeeded}
	if c.Job.Inspects() && len(c.moves) == 0 { // it has seen nothing
		result.phase = rollout.Failed
	}
	var left []move
	for i, batch := range batches {
		at := slices.IndexFunc(batch, func(mv move) bool { return victim != "" && mv.subject == victim })
		if result.phase != rollout.Succeeded && !c.Job.Inspects() {
			left = append(left, batch...)
			continue
		}
		stopped := at >= 0 && slices.Contains([]mishap{pausedCancelled, cancelledInPlay, cancelledInCheck, cancelledInSoak}, what)
		// A pause lets the playbooks finish, and with them a new VM's checks.
		finishes := stopped && what == pausedCancelled && (!m.checked || batch[0].action != rollout.Reconfigure)
		ailing := at >= 0 && slices.Contains([]mishap{fails, isUnreachable, isSick}, what)
		// A failure ends the rollout, and so the rest of the batch does not finish its soak.
		unproven := ailing && m.soaks && !c.Job.Inspects()
		for j, mv := range batch {
			ails := ailing && j == at
			missed := j == at && what == isUnreachable || stopped && what == cancelledInPlay && j > at
			passes := !ails && !unproven && (!stopped || finishes)
			stuck := m.lacksCapacity(&c, mv)
			switch {
			case stuck && (c.movesDisks() || mv.subject == ""):
				stopped = false // no playbook runs
			case stuck:
				m.make(&c, move{rollout.Create, "", mv.subject}, !missed, passes, mounted)
				stopped = stopped && !passes
			default:
				m.make(&c, mv, !missed, passes, mounted)
			}
			if passes && !stuck {
				result.done = append(result.done, mv.listed())
			} else {
				left = append(left, mv)
			}
			if ails || stuck {
				result.phase = rollout.Failed
			}
		}
		if stopped && (!finishes || i+1 < len(batches)) {
			result.phase = rollout.Cancelled
		}
	}
	m.end(c, result.phase, left)
	return result
}

// lacksCapacity reports whether the pool is too short of working VMs to give up the one that a move takes away.
// The rollout finds that out only when it gets there, and fails.
func (m *model) lacksCapacity(c *course, mv move) bool {
	if old := m.machines[mv.name]; mv.action == rollout.Reconfigure || old == nil || old.unready || c.Kind == rollout.KindRepair {
		return false
	}
	others := slices.DeleteFunc(m.names(), func(name string) bool { return m.machines[name].unready || name == mv.name || name == mv.subject })
	if mv.action == rollout.Replace || c.movesDisks() {
		return len(others) < c.target.replicas-1
	}
	return len(others) < c.target.replicas
}

func (mv move) listed() string {
	if mv.name != "" {
		return mv.name
	}
	return mv.subject
}

func (m *model) begin(c *course) {
	switch {
	case c.source == rollout.ShipsOwn:
	case c.Kind == rollout.KindRollout:
		skipsAll := len(c.moves) == 0 && len(c.skipped) > 0
		m.rolledBack, c.extends = false, !skipsAll && (len(c.Limit) == 0 || !m.leavesOut(c))
	case c.Kind == rollout.KindRollback:
		m.rolledBack, m.rebuilt, m.line = true, m.pool, m.line[:c.keeps]
		for _, mv := range c.moves {
			if machine := m.machines[mv.name]; machine != nil {
				machine.past = true
			}
		}
	case c.Kind == rollout.KindScale:
		m.saved.replicas, m.resizing, m.line[len(m.line)-1].resized = *c.Replicas, *c.Replicas, c.target
	}
}

func (m *model) end(c course, phase rollout.Phase, left []move) {
	if c.Kind == rollout.KindJob {
		return
	}
	if m.unfinished = nil; phase != rollout.Succeeded {
		c.moves = left
		m.unfinished = &c
		return
	}
	entry := goodEntry{config: c.target, first: c.target, version: c.version}
	switch end := len(m.line) - 1; {
	case c.Kind == rollout.KindScale, c.extends && end >= 0 && !m.line[end].sameTo(c.target) && m.line[end].resized.sameTo(c.target):
		for i := range m.line {
			m.line[i].replicas, m.line[i].first.replicas = c.target.replicas, c.target.replicas
		}
		fallthrough
	case c.extends && end >= 0 && m.line[end].sameTo(c.target):
		m.line[end].config, m.line[end].resized = c.target, config{}
	case c.Kind == rollout.KindRollback:
		m.line[end].config = c.target
	case !c.extends:
	case end >= 0 && len(c.moves) == 0 && c.source != rollout.ShipsOwn && !m.strayed(): // the machines have it already
		m.line[end] = entry
	default:
		m.line = append(m.line, entry)
	}
	if c.extends || c.Kind == rollout.KindScale {
		m.resizing = 0
	}
	if c.extends || c.Kind == rollout.KindRollback {
		m.rebuilt = false
		for _, machine := range m.machines {
			machine.past, machine.missed = false, !c.extends && !m.isAtEnd(machine)
		}
	}
}

// make makes one move. reached says that the playbooks get to the machine, and passes that it comes through them and its checks.
func (m *model) make(c *course, mv move, reached, passes bool, mounted func(string) string) {
	if c.Kind == rollout.KindRollout && mv.action != rollout.Reconfigure && len(m.line) > 0 && !c.target.sameTo(m.line[len(m.line)-1].config) {
		m.rebuilt = true
	}
	if mv.action == rollout.Remove || mv.action == rollout.Replace && c.movesDisks() {
		m.destroy(c, mv.name)
	}
	if mv.subject == "" {
		return
	}
	machine := m.machines[mv.subject]
	if machine == nil {
		machine = &modelMachine{image: c.target.image, data: mounted(mv.subject), unready: true}
		if m.machines[mv.subject] = machine; machine.data != "" {
			m.data[machine.data] = true
		}
	}
	file := c.fileFor(machine)
	if c.Job != nil && c.Job.Check {
		if passes && machine.has(file) {
			machine.drifted = machine.file != file
		}
		return
	}
	if reached {
		machine.file = file
	}
	if c.Job != nil {
		return
	}
	if machine.unproven = !passes; passes {
		machine.live, machine.drifted, machine.unready = file, false, false
	}
	if c.Kind == rollout.KindRollout && len(m.line) > 0 {
		machine.past = !c.target.sameTo(m.line[len(m.line)-1].config) || machine.past
	}
	if m.isAtEnd(machine) {
		machine.past = false
	}
	if passes && mv.action == rollout.Replace {
		m.destroy(c, mv.name)
	}
}

func (m *model) isAtEnd(machine *modelMachine) bool {
	return len(m.line) > 0 && machine.has(m.line[len(m.line)-1].File) && machine.image == m.line[len(m.line)-1].image
}

func (m *model) destroy(c *course, name string) {
	if machine := m.machines[name]; machine != nil && c.deletesDisks() {
		delete(m.data, machine.data)
	}
	delete(m.machines, name)
}
