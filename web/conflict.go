package web

import (
	"slices"

	"rollcall/domain/fleet"
	"rollcall/domain/merge"
)

// ChoicePrefix and a clash's ID name the input that says which side to keep.
const ChoicePrefix = "keep-"

// Conflict is someone else's change to a document that is being edited.
type Conflict struct {
	Editor
	View   string
	Latest fleet.Version
	// Original is the text that Mine and Theirs both started from. Mine is empty if it may hold secret values.
	Original, Mine, Theirs string
	// Clashes counts the Choices.
	Clashes int
	Choices []merge.Clash
	// IsAskedAgain is set after a try to combine the changes without making every choice.
	IsAskedAgain bool
}

// IsDecided reports whether a side is chosen for every clash.
func (c Conflict) IsDecided() bool { return c.firstUnchosen() < 0 }

func (c Conflict) firstUnchosen() int {
	return slices.IndexFunc(c.Choices, func(clash merge.Clash) bool { return clash.Chosen == "" })
}
