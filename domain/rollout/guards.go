package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"rollcall/domain/audit"
)

// Obstacle is what a rollout can wait for.
type Obstacle string

// The obstacles.
const (
	ForApproval Obstacle = "approval"
	ForFreeze   Obstacle = "freeze"
	ForNodeSet  Obstacle = "after"
	ForWindow   Obstacle = "window"
	ForSoak     Obstacle = "soak"
	ForTurn     Obstacle = "turn"
	ForPause    Obstacle = "paused"
	ForCloud    Obstacle = "cloud"
	ForWorker   Obstacle = "worker"
)

// Wait is why a rollout takes no step.
type Wait struct {
	For Obstacle `json:"for"`
	// Until is zero if that is not known.
	Until  time.Time `json:"until,omitzero"`
	Reason string    `json:"reason"`
}

// Surroundings is what guards depend on, besides the rollout.
type Surroundings struct {
	Now    time.Time
	Freeze *Freeze
	// Paused says that the node set is.
	Paused bool
	// Turn is the node set's rollout or job that goes before this one, or nil.
	Turn *Rollout
	// Ahead is the latest rollout of each node set that this one comes after.
	Ahead []*Rollout
	// Due names those of these node sets whose triggers have yet to roll out a change.
	Due []string
}

// Guard decides the next step of a rollout that is under way and not paused. It
// gives plan its way unless the rollout must end, prove a batch healthy, or wait.
func Guard(r *Rollout, around Surroundings, plan func(*Rollout) Step) Step {
	if r.Ending != "" {
		return Step{End: r.Ending, Reason: r.Reason}
	}
	step := plan(r)
	unchecked := r.Count(StateChecking) > 0
	// Even with no machine to run, success would put a change on the good line.
	unreviewed := r.AwaitsApproval() && r.Decision != nil && len(r.Decision.Writers) > 0 && !r.Begun()
	if step.End == Failed && !unchecked || step.End != "" && r.Trial == nil && around.Turn == nil && !unreviewed {
		return step
	}
	if wait := Gate(r, around); wait != nil {
		return Step{Wait: wait, Reason: wait.Reason}
	}
	if r.Trial != nil {
		return Step{Verify: true, Reason: fmt.Sprintf("Checking batch %d.", r.Trial.Batch)}
	}
	return step
}

// Gate returns what keeps a rollout from its next step, or nil.
func Gate(r *Rollout, around Surroundings) *Wait {
	// Neither a look nor the way back from a failure should wait for a person or a date.
	prompt := r.Job.Inspects() || r.RollsBackByItself()
	// A pause lets a rollout run on, but starts none, and takes none up again.
	resting := !r.Begun() || r.Phase != Running
	switch {
	case r.Trial != nil && around.Now.Before(r.Trial.SoakUntil):
		return &Wait{ForSoak, r.Trial.SoakUntil, fmt.Sprintf("Batch %d soaks until %s.", r.Trial.Batch, moment(r.Trial.SoakUntil))}
	case r.Trial != nil:
		return nil
	case r.AwaitsApproval() && !r.AwaitsRehearsal() && (!prompt || r.Decision != nil && r.Decision.ActsInDryRun):
		return unapproved(r)
	case around.Turn != nil && around.Turn.IsRehearsal():
		return &Wait{For: ForTurn, Reason: fmt.Sprintf("Waiting for its turn, after rehearsal %s.", around.Turn.RehearsalID())}
	case around.Turn != nil:
		return &Wait{For: ForTurn, Reason: fmt.Sprintf("Waiting for its turn, after number %d (%s).", around.Turn.Version, around.Turn.Message)}
	case around.Freeze.Holds(around.Now):
		return frozen(around.Freeze)
	case r.AwaitsRehearsal():
		return &Wait{For: ForRehearsal, Reason: fmt.Sprintf("Rehearsal %s is looking at its machines.", r.Rehearsal.ID)}
	case around.Paused && resting && !r.RollsBackByItself() && !r.IsRehearsal():
		return &Wait{For: ForPause, Reason: fmt.Sprintf("Waiting until %s is no longer paused.", r.NodeSet)}
	case prompt:
		return nil
	}
	if !r.Begun() {
		for _, ahead := range around.Ahead {
			if wait := behind(r, ahead); wait != nil {
				return wait
			}
		}
		if len(around.Due) > 0 {
			return &Wait{For: ForNodeSet, Reason: fmt.Sprintf("Waiting until the change to %s, which goes first, is rolled out.", around.Due[0])}
		}
	}
	if opening := r.Policy.Windows.NextOpening(around.Now); opening.After(around.Now) {
		return &Wait{ForWindow, opening, fmt.Sprintf("Waiting for the maintenance window that opens at %s.", moment(opening))}
	}
	return nil
}

// CompareTurns orders a node set's active rollouts and jobs: the one that has begun, then the urgent, then as they came.
func CompareTurns(a, b *Rollout) int {
	rank := func(r *Rollout) int { return slices.Index([]bool{r.Begun(), r.Urgent(), true}, true) }
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Version, b.Version))
}

// GivesWay reports whether a newer rollout takes the place of this one. Nobody's job, correction or replacement is dropped so.
func (r *Rollout) GivesWay() bool {
	return (r.Phase == Waiting || r.Phase == Running && r.AwaitsRehearsal()) && !r.Begun() && slices.Contains([]Kind{KindRollout, KindRollback, KindScale}, r.Kind())
}

func unapproved(r *Rollout) *Wait {
	reason := "Waiting until someone approves it."
	if people := slices.DeleteFunc(r.Involved(), func(name string) bool { return name == audit.SystemName }); len(people) > 0 {
		reason = fmt.Sprintf("Waiting until someone other than %s approves it.", english.WordSeries(people, "or"))
	}
	switch {
	case r.DeletesDisks:
		reason = "It deletes data disks. " + reason
	case r.Decision != nil && r.Decision.ActsInDryRun:
		reason = "Its playbooks may have tasks with check_mode: false, which act even in a dry run. " + reason
	}
	return &Wait{For: ForApproval, Reason: reason}
}

// AwaitsApproval reports whether the rollout needs an approval that it does not have.
func (r *Rollout) AwaitsApproval() bool {
	waived := r.IsRehearsal() || r.Policy.WaivesApproval() && r.Rehearsal != nil && r.Rehearsal.Harmless
	return r.Policy.NeedsApproval() && r.Approval == nil && !waived
}

func frozen(freeze *Freeze) *Wait {
	end := "it is lifted"
	if !freeze.Until.IsZero() {
		end = moment(freeze.Until)
	}
	return &Wait{ForFreeze, freeze.Until, fmt.Sprintf("Waiting for the freeze by %s, until %s: %s", freeze.By, end, freeze.Reason)}
}

func behind(r, ahead *Rollout) *Wait {
	waitFor := func(fate string) *Wait {
		return &Wait{For: ForNodeSet, Reason: fmt.Sprintf("Waiting until %s, which goes first and %s, is rolled out successfully.", ahead.NodeSet, fate)}
	}
	switch {
	case ahead.Phase.Active():
		return &Wait{For: ForNodeSet, Reason: fmt.Sprintf("Waiting until rollout %d of %s, which goes first, has succeeded.", ahead.Version, ahead.NodeSet)}
	case ahead.Phase == Failed || ahead.RollsBackByItself():
		return waitFor("has failed")
	case r.Kind() != KindRollout: // which brings no change that could depend on the other's
		return nil
	case ahead.Phase == Cancelled:
		return waitFor(fmt.Sprintf("whose rollout %d was cancelled", ahead.Version))
	case ahead.Rollback != nil && ahead.CreatedAt.After(r.CreatedAt):
		return waitFor("was rolled back meanwhile")
	}
	return nil
}

func moment(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }

// Same reports whether another wait, which may be nil, is for the same thing and shows the same.
func (w *Wait) Same(other *Wait) bool {
	return other != nil && w.For == other.For && w.Until.Equal(other.Until) && w.Reason == other.Reason
}

// SetWait gives a rollout the phase that goes with a wait, or with none. Soaking and rehearsing are part of running.
func (r *Rollout) SetWait(wait *Wait) {
	r.Phase, r.Wait = Running, wait
	if wait == nil {
		return
	}
	r.Reason = wait.Reason
	if wait.For != ForSoak && wait.For != ForRehearsal {
		r.Phase = Waiting
	}
}
