package ansible

import (
	"strings"

	"rollcall/domain/rollout"
)

// withoutFolders takes the run's temporary folders out of a task's details, so that they read the same in every run.
func (s *stage) withoutFolders(event rollout.Event) rollout.Event {
	if event.Detail == nil {
		return event
	}
	relative := func(text string) string {
		for _, folder := range []string{s.filesFolder(), s.path(s.name, "project"), s.path(s.name), s.folder} {
			text = strings.ReplaceAll(text, folder+"/", "")
		}
		return text
	}
	event.Task, event.Text, event.Detail.Place = relative(event.Task), relative(event.Text), relative(event.Detail.Place)
	event.Detail.Rewrite(relative)
	return event
}
