package rollout

import (
	"slices"
	"strconv"

	"rollcall/domain/revision"
)

// Kind is the action that a rollout carries out.
type Kind string

// The kinds. A retry goes on with a rollout of another kind.
const (
	KindRollout    Kind = "rollout"
	KindRetry      Kind = "retry"
	KindRollback   Kind = "rollback"
	KindJob        Kind = "job"
	KindCorrection Kind = "correct-drift"
	KindScale      Kind = "scale"
	KindReplace    Kind = "replace"
	KindRepair     Kind = "repair"
)

// The types of cause that no trigger gives.
const (
	CauseRollback = "Rollback"
	CauseDrift    = "Drift"
	CauseScale    = "Scale"
	CauseReplace  = "Replace"
	CauseRepair   = "Repair"
	CauseSchedule = "Schedule"
)

// Source is which revision an action ships.
type Source string

// The sources.
const (
	// ShipsSaved is what the documents compile to.
	ShipsSaved Source = "saved"
	// ShipsLive is, for each machine, the revision that last passed on it.
	ShipsLive Source = "live"
	// ShipsGood is the end of the good line.
	ShipsGood Source = "good"
	// ShipsEarlier is a rollback's target.
	ShipsEarlier Source = "earlier"
	// ShipsOwn is that of the rollout which is retried.
	ShipsOwn Source = "own"
)

// Summary is what was decided of a rollout as a whole. It is stored as JSON, so its tags are a format.
type Summary struct {
	Kind  Kind   `json:"action"`
	Ships Source `json:"ships"`
	// Reason says what is shipped, and why.
	Reason    string `json:"reason"`
	Untouched int    `json:"untouched"`
	// Retiring have left the node set, and stay until they are forgotten, since it has no removePlaybook.
	Retiring []string `json:"retiring,omitempty"`
	// Budget is set if VMs are replaced, and Pool is what changes for a pool as a whole.
	Budget *Budget           `json:"budget,omitempty"`
	Pool   []revision.Change `json:"pool,omitempty"`
	// Writers saved part of the change.
	Writers []string `json:"writers,omitempty"`
	// NeedsApproval says that a job's template asks for one, whatever the node set does.
	NeedsApproval bool `json:"needsApproval,omitempty"`
	// Limit is the patterns with which a template was run.
	Limit []string `json:"limit,omitempty"`
	// ActsInDryRun says that a task may run for real, although this is a dry run.
	ActsInDryRun bool `json:"actsInDryRun,omitempty"`
}

// Budget is how many VMs a pool may have beyond its replicas while it is changed, and how many it may lack.
type Budget struct {
	Surge       int `json:"surge"`
	Unavailable int `json:"unavailable"`
}

// Disk is one of a VM's data disks.
type Disk struct {
	Name    string `json:"name"`
	SizeMiB int64  `json:"sizeMiB"`
}

// Kind goes by the causes, which rollouts of every release have.
func (r *Rollout) Kind() Kind {
	switch {
	case r.Job != nil:
		return KindJob
	case r.Rollback != nil:
		return KindRollback
	case r.CausedBy(CauseDrift):
		return KindCorrection
	case r.CausedBy(CauseScale):
		return KindScale
	case r.CausedBy(CauseReplace):
		return KindReplace
	case r.CausedBy(CauseRepair):
		return KindRepair
	default:
		return KindRollout
	}
}

// Title is what people call it, such as "Dry run 7".
func (r *Rollout) Title() string {
	noun := "Rollout"
	switch {
	case r.Job != nil && r.Job.Probe:
		noun = "Connection test"
	case r.Job != nil && r.Job.Check:
		noun = "Dry run"
	case r.Job != nil:
		noun = "Job"
	case r.Rollback != nil:
		noun = "Rollback"
	}
	return noun + " " + strconv.Itoa(r.Version)
}

// CausedBy reports whether the rollout has a cause of a type.
func (r *Rollout) CausedBy(causeType string) bool {
	return slices.ContainsFunc(r.Causes, func(cause Cause) bool { return cause.Type == causeType })
}

// Begun reports whether the rollout has come to its first batch.
func (r *Rollout) Begun() bool { return !r.StartedAt.IsZero() }

// Urgent reports whether the rollout restores service, and so goes before others.
func (r *Rollout) Urgent() bool { return r.Kind() == KindRollback || r.Kind() == KindRepair }

// RollsBackByItself reports whether it is the rollback that follows a failure.
func (r *Rollout) RollsBackByItself() bool { return r.Rollback != nil && r.Rollback.Automatic }

// MayApprove reports whether a person has neither started the rollout nor written part of its change.
func (r *Rollout) MayApprove(name string) bool { return !slices.Contains(r.Involved(), name) }

// Involved returns the author, and then the others who wrote part of the change.
func (r *Rollout) Involved() []string {
	involved := []string{r.Author}
	if r.Decision != nil {
		involved = append(involved, slices.DeleteFunc(slices.Clone(r.Decision.Writers), func(name string) bool { return name == r.Author })...)
	}
	return involved
}
