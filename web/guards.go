package web

import (
	"time"

	"rollcall/domain/rollout"
	"rollcall/domain/trigger"
)

// FreezeBanner tells every page of a freeze.
func FreezeBanner(freeze *rollout.Freeze) Banner {
	return Banner{Look{Warn, "lock", "The fleet is frozen."}, freezeInWords(freeze)}
}

func freezeInWords(freeze *rollout.Freeze) string {
	end := "it is lifted on the Rollouts page"
	if !freeze.Until.IsZero() {
		end = freeze.Until.UTC().Format(time.RFC1123)
	}
	return freeze.By + " has stopped all rollouts and jobs until " + end + ": " + freeze.Reason
}

var obstacleWords = map[rollout.Obstacle]string{
	rollout.ForApproval: "Approval by a second person",
	rollout.ForFreeze:   "The end of the freeze",
	rollout.ForNodeSet:  "A node set that goes first",
	rollout.ForWindow:   "The next maintenance window",
	rollout.ForSoak:     "The end of the soak",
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
