package web

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/rollout"
)

// What the form of a Review sends.
const (
	// DecisionField has the ID of each decision that was shown, and LossField of each whose loss of disks was accepted.
	DecisionField = "decision"
	LossField     = "delete-disks"
	// ReviewParameter asks only for the decision.
	ReviewParameter = "review"
)

// Proposal is an action on one node set, with either what it would do or why it cannot be done.
type Proposal struct {
	Set      document.Key
	Intent   fleet.Intent
	Decision *fleet.Decision
	Refusal  *fault.Error
}

// Review is what a dialog asks someone to confirm. It has no proposals until its form says enough.
type Review struct {
	Proposals []Proposal
	Objection Objection
}

// Objection is why confirming started nothing.
type Objection string

// The objections.
const (
	Outdated        Objection = "Something has changed since you were shown the plan. This is the new one: read it, and confirm again."
	Refused         Objection = "It is not possible now."
	LossUnconfirmed Objection = "Tick the box to confirm that the data disks are to be deleted."
)

// confirmation returns the label of the button that confirms, or nothing if there is nothing to confirm.
func (r Review) confirmation() string {
	if len(r.Proposals) == 0 || slices.ContainsFunc(r.Proposals, func(p Proposal) bool { return p.Refusal != nil }) {
		return ""
	}
	running := 0
	for _, p := range r.Proposals {
		running += len(unskipped(p.Decision.Machines))
	}
	switch intent, machines := r.Proposals[0].Intent, Count(running, "machine"); {
	case intent.Kind == rollout.KindRollback:
		return "Roll back"
	case intent.Kind == rollout.KindScale:
		return "Scale pool"
	case intent.Kind == rollout.KindReplace:
		return "Replace this machine"
	case intent.Kind == rollout.KindRetry:
		return "Retry " + machines
	case intent.Kind == rollout.KindRollout && running == 0:
		return "Roll out anyway"
	case running == 0:
		return ""
	case intent.Kind == rollout.KindCorrection:
		return "Bring back " + machines
	case intent.Job != nil && intent.Job.Probe:
		return "Test " + machines
	case intent.Job != nil && intent.Job.Check:
		return "Check " + machines
	case intent.Job != nil:
		return "Run job"
	case intent.All:
		return "Run again on " + machines
	default:
		return "Roll out to " + machines
	}
}

func (r Review) destructive() bool {
	return slices.ContainsFunc(r.Proposals, func(p Proposal) bool {
		return p.Decision.LosesDisks() || p.Intent.Kind == rollout.KindRollback || p.Intent.Kind == rollout.KindReplace
	})
}

// question returns the title of a dialog that has no fields, and what its action is.
func (p Proposal) question() (title, about string) {
	switch intent := p.Intent; {
	case intent.Kind == rollout.KindCorrection:
		return "Correct the drift of " + p.Set.Name + "?", "The playbooks run again where a dry run found something to change."
	case intent.Kind == rollout.KindReplace:
		return "Replace " + intent.Machine + "?", "The VM is destroyed with its system disk, and a new one is built."
	case intent.Job.Probe:
		return "Test the connection to " + p.Set.Name + "?", "This shows which machines answer."
	default:
		return "Make a dry run of " + p.Set.Name + "?", "The playbooks run in Ansible's check mode, to show what they would change."
	}
}

// formAddress is where a dialog posts: to the path that it came from.
func formAddress(ctx context.Context) string {
	path, _, _ := strings.Cut(Here(ctx), "?")
	return With(path, EnvironmentParameter, query(ctx, EnvironmentParameter))
}

func unskipped(machines []fleet.MachinePlan) []fleet.MachinePlan {
	return slices.DeleteFunc(slices.Clone(machines), func(machine fleet.MachinePlan) bool { return machine.Skipped != "" })
}

// loss is the VMs that lose disks of the same names and sizes. None is ever left out.
type loss struct {
	machines []string
	disks    string
}

func lossesOf(machines []fleet.MachinePlan) (losses []*loss, disks int) {
	known := map[string]*loss{}
	for _, machine := range machines {
		if len(machine.LostDisks) == 0 {
			continue
		}
		var names []string
		for _, disk := range machine.LostDisks {
			names = append(names, fmt.Sprintf("%s (%s)", disk.Name, humanize.IBytes(uint64(disk.SizeMiB)<<20)))
		}
		key := strings.Join(names, ", ")
		if known[key] == nil {
			known[key] = &loss{disks: key}
			losses = append(losses, known[key])
		}
		known[key].machines = append(known[key].machines, machine.Name)
		disks += len(names)
	}
	return losses, disks
}

func limitsInWords(budget *rollout.Budget) string {
	return fmt.Sprintf("At most %s and %s unavailable at a time.", Count(budget.Surge, "extra VM"), number(budget.Unavailable))
}
