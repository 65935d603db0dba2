package web

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/a-h/templ"

	"rollcall/domain/document"
	"rollcall/domain/fleet"
	"rollcall/domain/natural"
	"rollcall/domain/paging"
	"rollcall/domain/rehearsal"
	"rollcall/domain/rollout"
)

const (
	failuresShown = 5
	timelineRows  = 24
)

// RolloutView is all that a rollout's page shows.
type RolloutView struct {
	*rollout.Rollout
	// Shipment is nil while a large rollout is running.
	Shipment *fleet.Shipment
	// Rehearsed is its rehearsal until it begins, and Effects what it has done since. Either may be nil.
	Rehearsed *rehearsal.Rehearsal
	Effects   *rehearsal.Report
	// Listed is one page of the machines.
	Listed paging.Page[rollout.Machine]
	Log    Log
	// Actions are the buttons for rolling back, and Panels those about VMs and guards.
	Actions, Panels []templ.Component
}

// RolloutURL returns the address of a rollout's page, or of a path below it.
func RolloutURL(ctx context.Context, r *rollout.Rollout, below ...string) string {
	return DocumentURL(ctx, r.Key(), slices.Concat([]string{"rollouts", strconv.Itoa(r.Version)}, below)...)
}

// visitURL leads to a machine's own log, though the visit that built it may have the name of the VM before it.
func visitURL(ctx context.Context, machine string, visit fleet.Visit) string {
	return With(DocumentURL(ctx, setKey(ctx, visit.NodeSet), "rollouts", strconv.Itoa(visit.Version)), "machine", machine)
}

func titleOf(r *rollout.Rollout) string {
	return r.Title()
}

func shipmentTitle(r *rollout.Rollout) string {
	if r.Job != nil {
		return "What it runs"
	}
	return "What it changes"
}

// reasonOf is the sentence that stands beside a rollout's phase.
func reasonOf(r *rollout.Rollout) string {
	return cmp.Or(r.Reason, number(r.Count(rollout.StateDone))+" of "+Count(r.Count(), "machine")+" done.")
}

// unproven counts the machines whose playbooks have run, and that have yet to pass their checks or soak.
func unproven(r *rollout.Rollout) (count int) {
	for _, machine := range r.Machines {
		soaking := machine.State == rollout.StateDone && r.Trial != nil && machine.Batch == r.Trial.Batch
		if soaking || machine.State == rollout.StateChecking {
			count++
		}
	}
	return count
}

// proven counts the machines that are done for good.
func proven(r *rollout.Rollout) int {
	return r.Count(rollout.StateDone, rollout.StateChecking) - unproven(r)
}

func lookInRollout(machine rollout.Machine) Look {
	if machine.Drifted && machine.State == rollout.StateDone {
		return drifted
	}
	return stateLooks[machine.State]
}

func causesOf(r *rollout.Rollout) string {
	var sources []string
	for _, cause := range r.Causes {
		if cause.From != "" {
			sources = append(sources, cause.From)
		}
	}
	if len(sources) == 0 {
		return capital(r.Message)
	}
	return capital(r.Message) + " (" + some(sources, machinesNamed) + ")"
}

func progressOf(counts map[rollout.State]int) (shares []Share) {
	for _, state := range rolloutStates {
		shares = append(shares, Share{stateLooks[state], counts[state]})
	}
	return shares
}

func durationOf(started, finished time.Time) string {
	if started.IsZero() {
		return ""
	}
	return lasted(cmp.Or(finished, time.Now()).Sub(started))
}

func policyInWords(policy document.Policy) string {
	var parts []string
	add := func(applies bool, words string) {
		if applies {
			parts = append(parts, words)
		}
	}
	add(policy.Rehearses(), "after a rehearsal")
	add(policy.NeedsApproval() && !policy.WaivesApproval(), "once approved")
	add(policy.WaivesApproval(), "once approved if it changes anything")
	add(len(policy.Windows) > 0, "within a maintenance window")
	add(policy.Canary.Number > 0, "a canary of "+policy.Canary.String()+" first")
	switch {
	case policy.BatchSize != nil:
		add(true, "in batches of "+policy.BatchSize.String())
	case policy.MaxSurge != nil && policy.MaxUnavailable != nil:
		add(true, "with up to "+policy.MaxSurge.String()+" extra and "+policy.MaxUnavailable.String()+" unavailable at a time")
	case policy.Canary.Number > 0:
		add(true, "then the rest")
	default:
		add(true, "all machines at once")
	}
	add(len(policy.Checks) > 0, "with "+Count(len(policy.Checks), "health check"))
	add(policy.MaxFailures.Number > 0, "allowing "+policy.MaxFailures.String()+" to fail")
	add(policy.MaxFailures.Number == 0 && policy.BatchSize != nil, "stopping after a failure")
	add(policy.TaskTimeout.Duration > 0, "giving a task "+policy.TaskTimeout.String())
	add(policy.BatchTimeout.Duration > 0, "giving a batch "+policy.BatchTimeout.String())
	add(policy.RollsBack(), "rolling back if it fails")
	return capital(strings.Join(parts, ", ")) + "."
}

// failure is the machines that failed with one message.
type failure struct {
	names   []string
	message string
}

func failuresOf(machines []rollout.Machine) (failures []*failure) {
	known := map[string]*failure{}
	for _, machine := range machines {
		if !machine.State.Failure() {
			continue
		}
		if known[machine.Message] == nil {
			known[machine.Message] = &failure{message: machine.Message}
			failures = append(failures, known[machine.Message])
		}
		known[machine.Message].names = append(known[machine.Message].names, machine.Subject())
	}
	for _, alike := range failures {
		alike.names = natural.Sorted(alike.names)
	}
	return failures
}

// stageOf names the part of a rollout that a machine is in.
func stageOf(machine rollout.Machine) string {
	switch {
	case machine.Batch == 0:
		return "Left out"
	case machine.Canary:
		return "Canary"
	case machine.Zone != "":
		return "Zone " + machine.Zone
	}
	return "Batch " + strconv.Itoa(machine.Batch)
}

// stage is a row of a timeline: a batch or a zone, or neighbouring ones where there are many.
type stage struct {
	label             string
	counts            map[rollout.State]int
	started, finished time.Time
	x, width          string
}

// stageStates are in the order in which they speak for a stage.
var stageStates = []rollout.State{
	rollout.StateRunning, rollout.StateChecking, rollout.StateFailed, rollout.StateUnreachable, rollout.StatePending, rollout.StateDone,
}

func (s *stage) look() Look {
	for _, state := range stageStates {
		if s.counts[state] > 0 {
			return stateLooks[state]
		}
	}
	return stateLooks[rollout.StateSkipped]
}

func (s *stage) add(machine rollout.Machine, now time.Time) {
	s.counts[machine.State]++
	if machine.StartedAt.IsZero() {
		return
	}
	if s.started.IsZero() || machine.StartedAt.Before(s.started) {
		s.started = machine.StartedAt
	}
	if end := cmp.Or(machine.FinishedAt, now); end.After(s.finished) {
		s.finished = end
	}
}

func timelineOf(r *rollout.Rollout) []*stage {
	now := cmp.Or(r.FinishedAt, time.Now())
	var labels []string
	position := map[string]int{}
	for _, machine := range r.Machines {
		if _, seen := position[stageOf(machine)]; !seen {
			position[stageOf(machine)], labels = len(labels), append(labels, stageOf(machine))
		}
	}
	each := len(labels)/(timelineRows+1) + 1
	var stages []*stage
	for merged := range slices.Chunk(labels, each) {
		label := strings.Join(slices.Compact([]string{merged[0], merged[len(merged)-1]}), " to ")
		stages = append(stages, &stage{label: label, counts: map[rollout.State]int{}})
	}
	for _, machine := range r.Machines {
		stages[position[stageOf(machine)]/each].add(machine, now)
	}
	whole := max(now.Sub(r.StartedAt), time.Millisecond).Seconds()
	for _, stage := range stages {
		stage.x = percent(stage.started.Sub(r.StartedAt).Seconds() / whole)
		stage.width = percent(max(stage.finished.Sub(stage.started).Seconds()/whole, 0.005))
	}
	return stages
}
