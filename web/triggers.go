package web

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/fleet"
	"rollcall/domain/notification"
	"rollcall/domain/rollout"
	"rollcall/domain/trigger"
)

// TagURL returns the address of a tag's page, or of a path below it.
func TagURL(ctx context.Context, stream, tag string, below ...string) string {
	return URL(ctx, slices.Concat([]string{"imagestreams", stream, "tags", tag}, below)...)
}

var longDigest = regexp.MustCompile(`(@\w+:[0-9a-f]{12})[0-9a-f]+$`)

// shortRef keeps as much of a digest as people compare.
func shortRef(ref string) string {
	return cmp.Or(longDigest.ReplaceAllString(ref, "$1…"), "No image yet")
}

func lookOfImage(image fleet.ImageTriggerStatus) Look {
	switch {
	case image.Latest == "":
		return Look{Warn, "circle-dashed", "Tag is empty"}
	case image.Latest == image.Image:
		return Look{Good, "check", "Current"}
	case image.Overruled:
		return Look{Warn, "ban", "Kept back"}
	}
	return Look{Warn, "circle-arrow-up", "Tag has moved"}
}

func anyOverruled(images []fleet.ImageTriggerStatus) bool {
	return slices.ContainsFunc(images, func(image fleet.ImageTriggerStatus) bool { return image.Overruled })
}

func scheduleInWords(schedule document.Schedule) string {
	switch {
	case schedule.Probe:
		return "Tests the connection at"
	case schedule.Check:
		return "Makes a dry run of " + cmp.Or(schedule.Playbook, "its playbooks") + " at"
	}
	return "Runs " + schedule.Playbook + " at"
}

// Moved says what moving a tag has done.
func Moved(plan *fleet.Plan) string {
	if started := startedRollouts(plan); len(started) > 0 {
		return "The tag has moved, which started a rollout of " + some(started, machinesNamed) + "."
	}
	return "The tag has moved. No rollout has started."
}

var moverWords = map[fleet.Mover]string{
	fleet.ViaDocument: "in the document",
	fleet.ViaRequest:  "on request",
	fleet.ViaRegistry: "after the registry",
}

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

var deliveryLooks = map[notification.State]Look{
	notification.Pending:   {Warn, "clock", "Pending"},
	notification.Delivered: {Good, "circle-check", "Delivered"},
	notification.Abandoned: {Bad, "circle-x", "Given up"},
}

func eventsInWords(webhook notification.Webhook) string {
	var events []string
	for _, event := range notification.Events() {
		if webhook.Hears(event) {
			events = append(events, string(event))
		}
	}
	words := strings.Join(events, ", ")
	if len(webhook.Environments) > 0 {
		words += " in " + strings.Join(webhook.Environments, ", ")
	}
	return words
}
