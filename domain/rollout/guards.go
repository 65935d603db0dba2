package rollout

import (
	"fmt"
	"time"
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
)

// Wait is why a rollout takes no step.
type Wait struct {
	For Obstacle `json:"for"`
	// Until is zero if that is not known.
	Until  time.Time `json:"until,omitzero"`
	Reason string    `json:"reason"`
}

// Freeze stops every rollout before its next batch.
type Freeze struct {
	By     string    `json:"by"`
	At     time.Time `json:"at"`
	Reason string    `json:"reason"`
	// Until is zero for a freeze that lasts until someone lifts it.
	Until time.Time `json:"until,omitzero"`
}

// Holds reports whether the freeze, which may be nil, is in force.
func (f *Freeze) Holds(now time.Time) bool {
	return f != nil && (f.Until.IsZero() || now.Before(f.Until))
}

// Surroundings is what guards depend on, besides the rollout.
type Surroundings struct {
	Now    time.Time
	Freeze *Freeze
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
	if step.End == Failed || step.End != "" && r.Trial == nil {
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
	urgent := r.Job.Inspects() || r.Rollback != nil && r.Rollback.Automatic
	switch {
	case r.Trial != nil && around.Now.Before(r.Trial.SoakUntil):
		return &Wait{ForSoak, r.Trial.SoakUntil, fmt.Sprintf("Batch %d soaks until %s.", r.Trial.Batch, moment(r.Trial.SoakUntil))}
	case r.Trial != nil:
		return nil
	case !urgent && r.AwaitsApproval() && r.DeletesDisks:
		return &Wait{For: ForApproval, Reason: fmt.Sprintf("It deletes data disks. Waiting until someone other than %s approves it.", r.Author)}
	case !urgent && r.AwaitsApproval():
		return &Wait{For: ForApproval, Reason: fmt.Sprintf("Waiting until someone other than %s approves it.", r.Author)}
	case around.Freeze.Holds(around.Now):
		return frozen(around.Freeze)
	case urgent:
		return nil
	}
	if r.StartedAt.IsZero() {
		for _, ahead := range around.Ahead {
			if wait := behind(ahead); wait != nil {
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

// AwaitsApproval reports whether the rollout needs an approval that it does not have.
func (r *Rollout) AwaitsApproval() bool { return r.Policy.NeedsApproval() && r.Approval == nil }

func frozen(freeze *Freeze) *Wait {
	end := "it is lifted"
	if !freeze.Until.IsZero() {
		end = moment(freeze.Until)
	}
	return &Wait{ForFreeze, freeze.Until, fmt.Sprintf("Waiting for the freeze by %s, until %s: %s", freeze.By, end, freeze.Reason)}
}

func behind(ahead *Rollout) *Wait {
	switch {
	case ahead.Phase.Active():
		return &Wait{For: ForNodeSet, Reason: fmt.Sprintf("Waiting until rollout %d of %s, which goes first, has succeeded.", ahead.Version, ahead.NodeSet)}
	case ahead.Phase == Failed || ahead.Rollback != nil && ahead.Rollback.Automatic:
		return &Wait{For: ForNodeSet, Reason: fmt.Sprintf("Waiting until %s, which goes first and has failed, is rolled out successfully.", ahead.NodeSet)}
	}
	return nil
}

func moment(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }
