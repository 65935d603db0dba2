package web

import (
	"context"

	"rollcall/domain/access"
	"rollcall/domain/rollout"
	"rollcall/domain/trigger"
)

var obstacleWords = map[rollout.Obstacle]string{
	rollout.ForApproval:  "Approval by a second person",
	rollout.ForRehearsal: "The end of its rehearsal",
	rollout.ForFreeze:    "The end of the freeze",
	rollout.ForNodeSet:   "A node set that goes first",
	rollout.ForWindow:    "The next maintenance window",
	rollout.ForSoak:      "The end of the soak",
	rollout.ForTurn:      "Its turn, after another rollout or job of the node set",
	rollout.ForCloud:     "The cloud to answer, or else the rollout fails",
	rollout.ForWorker:    "A free worker",
	rollout.ForPause:     "The node set to be unpaused",
}

func approvable(r *rollout.Rollout) bool {
	return r.Phase.Active() && r.Ending == "" && r.AwaitsApproval() && !r.AwaitsRehearsal()
}

// whyNotApprove is empty if the reader may approve a rollout.
func whyNotApprove(ctx context.Context, r *rollout.Rollout) string {
	switch reader := actor(ctx); {
	case reader.Name == r.Author:
		return "You cannot approve your own change: you started it."
	case !r.MayApprove(reader.Name):
		return "You cannot approve your own change: you wrote part of it."
	case !reader.Can(access.Approver, r.Key()):
		return "You cannot approve this: it takes the approver's role on " + r.NodeSet + "."
	}
	return ""
}

// hasGuards reports whether there is more to say of a rollout than its progress does.
func hasGuards(r *rollout.Rollout) bool {
	policy := r.Policy
	return r.Wait != nil || len(policy.Checks)+len(policy.Windows)+len(policy.After) > 0 || policy.Soak.Duration > 0 ||
		len(triggeringTags(r)) > 0 || r.Job != nil && len(r.Job.Tags)+len(r.Job.ExtraVars) > 0
}

func triggeringTags(r *rollout.Rollout) (tags []string) {
	for _, cause := range r.Causes {
		if cause.Type == trigger.ImageChange {
			tags = append(tags, cause.From)
		}
	}
	return tags
}
