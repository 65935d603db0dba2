package web

import (
	"cmp"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/fleet"
)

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

func tagsOf(images []fleet.ImageTriggerStatus) (tags []string) {
	for _, image := range images {
		tags = append(tags, image.From)
	}
	return slices.Compact(tags)
}

func scheduleInWords(schedule document.Schedule) string {
	switch {
	case schedule.Probe:
		return "Tests the connection at"
	case schedule.Check:
		return "Makes a dry run of " + cmp.Or(schedule.Template, schedule.Playbook, "its playbooks") + " at"
	}
	return "Runs " + cmp.Or(schedule.Template, schedule.Playbook) + " at"
}
