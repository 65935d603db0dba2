package rollout

import (
	"bytes"
	"encoding/json"

	"rollcall/domain/document"
)

// PolicyFrom returns the part of a node set's policy that applies to a rollout.
func (r *Rollout) PolicyFrom(policy document.Policy) document.Policy {
	if r.Job.Inspects() {
		// One machine that does not answer should not hide how the others stand.
		inspection := document.Policy{BatchSize: policy.BatchSize, MaxFailures: document.Amount{Number: 100, Percent: true}}
		inspection.TaskTimeout, inspection.BatchTimeout = policy.TaskTimeout, policy.BatchTimeout
		// A scheduled check runs what is live. That has been approved, unless it has writers: those of a baseline.
		if d := r.Decision; d != nil && d.ActsInDryRun && (!r.CausedBy(CauseSchedule) || len(d.Writers) > 0) {
			inspection.Approval = policy.Approval
		}
		return inspection
	}
	if r.Job != nil && r.Job.Check {
		policy.Checks, policy.Soak = nil, document.Duration{}
	}
	if r.Decision != nil && r.Decision.NeedsApproval {
		policy.Approval = "required"
	}
	if r.RollsBackByItself() {
		policy.Canary, policy.Soak, policy.Approval = document.Amount{}, document.Duration{}, ""
	}
	if r.DeletesDisks && r.Policy.NeedsApproval() {
		policy.Approval = r.Policy.Approval // which a trigger must have to delete disks
	}
	return policy
}

// Follows reports whether the rollout has the policy that a node set's would give it.
func (r *Rollout) Follows(policy document.Policy) bool {
	has, _ := json.Marshal(r.Policy) // a policy always encodes
	wanted, _ := json.Marshal(r.PolicyFrom(policy))
	return bytes.Equal(has, wanted)
}
