package rollout

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize/english"
)

// ForRehearsal is what a rollout waits for while it is rehearsed.
const ForRehearsal Obstacle = "rehearsal"

// Rehearsed is the rehearsal that binds a rollout. It is stored as JSON, so its tags are a format.
type Rehearsed struct {
	ID string `json:"id"`
	// Pending holds until the rehearsal has ended. Summary then says in one line what it found.
	Pending bool   `json:"pending,omitempty"`
	Summary string `json:"summary,omitempty"`
	// Harmless says that it saw every machine, foresaw everything and found no effect.
	Harmless bool `json:"harmless,omitempty"`
	// Surprised counts the machines that changed otherwise than foreseen, and Heeded those of them that it has paused for.
	Surprised int `json:"surprised,omitempty"`
	Heeded    int `json:"heeded,omitempty"`
}

// IsRehearsal reports whether this is no rollout but a rehearsal. The engine carries one out as it does a
// dry run. It counts down from -1, and so takes no rollout's number.
func (r *Rollout) IsRehearsal() bool { return r.Version < 0 }

// RehearsalID is the name of a rehearsal.
func (r *Rollout) RehearsalID() string { return strconv.Itoa(-r.Version) }

// RehearsalVersion returns the version of the rehearsal with an ID, or 0 if none can have it.
func RehearsalVersion(id string) int {
	number, err := strconv.ParseUint(id, 10, 31)
	if err != nil {
		return 0
	}
	return -int(number)
}

// AwaitsRehearsal reports whether the rollout's rehearsal has yet to end.
func (r *Rollout) AwaitsRehearsal() bool { return r.Rehearsal != nil && r.Rehearsal.Pending }

// Rehearsable reports whether a rehearsal can bind the rollout: it changes machines that stay, and is not the way back from a failure.
func (r *Rollout) Rehearsable() bool {
	return slices.Contains([]Kind{KindRollout, KindRollback, KindCorrection}, r.Kind()) && !r.RollsBackByItself()
}

// PauseIfSurprised is called before a batch. It pauses the rollout once for each batch that has had a surprise.
func (r *Rollout) PauseIfSurprised() {
	if r.Rehearsal == nil || r.Rehearsal.Heeded == r.Rehearsal.Surprised || !r.Policy.PausesOnSurprise() {
		return
	}
	r.Phase, r.Wait = Paused, nil
	r.Reason = fmt.Sprintf("Paused by a surprise: %s. Compare them, and then resume or cancel.", r.surprises(r.Rehearsal.Surprised-r.Rehearsal.Heeded))
	heeded := *r.Rehearsal // a copy, so that whoever compares the rollout with how it was sees the change
	heeded.Heeded, r.Rehearsal = heeded.Surprised, &heeded
}

func (r *Rollout) surprises(machines int) string {
	return fmt.Sprintf("%s changed otherwise than rehearsal %s foresaw", english.Plural(machines, "machine", ""), r.Rehearsal.ID)
}

// rehearsalVerdict lets a rehearsal succeed if it could look at any machine, since it lists the others.
func rehearsalVerdict(r *Rollout) Step {
	if r.Count(StateFailed, StateUnreachable) > 0 && r.Count(StateDone) == 0 {
		return Step{End: Failed, Reason: "It could not look at any machine."}
	}
	return Step{End: Succeeded}
}
