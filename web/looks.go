package web

import (
	"cmp"

	"rollcall/domain/fleet"
	"rollcall/domain/rollout"
)

// Three questions about a machine are kept apart: whether it is up to date,
// whether it is reachable, and whether its last run succeeded.

var (
	upToDate  = Look{Good, "check", "Up to date"}
	outOfDate = Look{Warn, "circle-arrow-up", "Out of date"}
	drifted   = Look{Warn, "activity", "Drifted"}
	onHold    = Look{Idle, "lock", "On hold"}
	retiring  = Look{Idle, "circle-minus", "Retiring"}
	neverRun  = Look{Idle, "circle-dashed", "Never run"}
	failed    = Look{Bad, "circle-x", "Failed"}
	noAnswer  = Look{Bad, "unplug", "Unreachable"}
)

func currencyOf(machine *fleet.Machine) Look {
	switch {
	case machine.Retiring():
		return retiring
	case machine.UpToDate && machine.Drifted:
		return drifted
	case machine.UpToDate:
		return upToDate
	}
	return outOfDate
}

func reachOf(machine *fleet.Machine) Look {
	switch {
	case machine.Reachable == nil:
		return Look{Idle, "circle-dashed", "Not tried"}
	case *machine.Reachable:
		return Look{Good, "plug", "Reachable"}
	}
	return noAnswer
}

func lastRunOf(machine *fleet.Machine) Look {
	switch machine.State {
	case fleet.Ready:
		return Look{Good, "circle-check", "Succeeded"}
	case fleet.Failed:
		return failed
	case fleet.Unreachable:
		return Look{Idle, "circle-minus", "Did not finish"}
	case fleet.Fresh:
		return neverRun
	default:
		return Look{Idle, "circle-dashed", "Not known"}
	}
}

// worstOf is the one answer that a cell of the fleet map has room for.
func worstOf(machine *fleet.Machine) Look {
	switch {
	case machine.State == fleet.Failed:
		return failed
	case reachOf(machine) == noAnswer:
		return noAnswer
	}
	return currencyOf(machine)
}

// glyphOf is a look's icon without its ring, for which a cell is too small.
func glyphOf(look Look) string {
	return cmp.Or(map[Look]string{outOfDate: "arrow-up", failed: "x"}[look], look.Icon)
}

// concern is a share of a node set's machines, with the search that finds them.
type concern struct {
	Share
	filter string
}

// concernsOf returns how a census stands. A machine can be in several, such as failed and out of date.
func concernsOf(census fleet.Census) []concern {
	return []concern{
		{Share{upToDate, census.UpToDate}, "is:current"},
		{Share{outOfDate, census.OutOfDate - census.Missing}, "is:outdated"},
		{Share{drifted, census.Drifted}, "is:drifted"},
		{Share{failed, census.ByState[fleet.Failed]}, "state:failed"},
		{Share{noAnswer, census.Unreachable}, "is:unreachable"},
	}
}

// sharesOf divides a census for a bar, in which a machine has one place.
func sharesOf(census fleet.Census) []Share {
	broken := census.ByState[fleet.Failed] + census.ByState[fleet.Unreachable]
	return []Share{{upToDate, census.Total - census.Waiting - broken}, {outOfDate, census.Waiting}, {failed, broken}}
}

var phaseLooks = map[rollout.Phase]Look{
	rollout.Waiting:   {Warn, "clock", "Waiting"},
	rollout.Running:   {Busy, "loader-circle", "Running"},
	rollout.Paused:    {Warn, "circle-pause", "Paused"},
	rollout.Succeeded: {Good, "circle-check", "Succeeded"},
	rollout.Failed:    failed,
	rollout.Cancelled: {Idle, "ban", "Cancelled"},
}

// rolloutStates are in the order of a progress bar.
var rolloutStates = []rollout.State{
	rollout.StateDone, rollout.StateFailed, rollout.StateUnreachable, rollout.StateChecking, rollout.StateRunning, rollout.StateSkipped, rollout.StatePending,
}

var stateLooks = map[rollout.State]Look{
	rollout.StatePending:     {Idle, "circle-dashed", "Pending"},
	rollout.StateRunning:     {Busy, "loader-circle", "Running"},
	rollout.StateChecking:    {Busy, "activity", "Checking"},
	rollout.StateDone:        {Good, "circle-check", "Done"},
	rollout.StateFailed:      failed,
	rollout.StateUnreachable: noAnswer,
	rollout.StateSkipped:     {Idle, "circle-minus", "Skipped"},
}

// actionLook is how a plan speaks of an action. Those that destroy something come first.
type actionLook struct {
	Look
	action     rollout.Action
	participle string
}

var actionLooks = []actionLook{
	{Look{Bad, "trash-2", "Remove"}, rollout.Remove, "removed"},
	{Look{Bad, "refresh-cw", "Replace"}, rollout.Replace, "replaced"},
	{Look{Good, "circle-plus", "Add"}, rollout.Create, "added"},
	{Look{Warn, "wrench", "Reconfigure"}, rollout.Reconfigure, "reconfigured"},
	{Look{Busy, "play", "Run on"}, rollout.Visit, "visited"},
}

func actionRank(action rollout.Action) int {
	for i, look := range actionLooks {
		if look.action == action {
			return i
		}
	}
	return len(actionLooks)
}

func lookOfAction(action rollout.Action) Look {
	if rank := actionRank(action); rank < len(actionLooks) {
		return actionLooks[rank].Look
	}
	return Look{Idle, "play", capital(string(action))}
}
