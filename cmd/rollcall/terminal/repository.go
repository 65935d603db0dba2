package terminal

import (
	"fmt"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/fleet"
)

// Commit names one on a line.
func (t *Terminal) Commit(commit fleet.Commit) {
	fmt.Fprintln(t.out, Plain(fmt.Sprintf("Commit %s by %s: %s", commit.Short(), commit.Author, commit.Subject)))
}

// Layout lists what a commit was found to hold.
func (t *Terminal) Layout(commit fleet.Commit, layout document.Layout) {
	t.Commit(commit)
	list := func(label string, files []string) {
		if len(files) > 0 {
			fmt.Fprintln(t.out, "  "+shortened(Plain(label+": "+strings.Join(files, ", "))))
		}
	}
	for _, set := range layout.Sets {
		list("Environment "+set.In(), set.Paths)
	}
	list("Playbooks", layout.Playbooks)
	list("Requirements", layout.Requirements)
	list("Vault files", layout.Vaults)
	list("Left for a node set with nodesFrom", layout.Dynamic)
}
