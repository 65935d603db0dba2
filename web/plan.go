package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/fleet"
	"rollcall/domain/natural"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// A plan's page stays small however many machines it has.
const (
	setsShown          = 50
	groupsShown        = 20
	changesShown       = 6
	machinesNamed      = 8
	documentsShown     = 30
	longestChangeShown = 200
)

// Summary says what a plan does: "3 replaced, 40 reconfigured, 957 untouched".
func Summary(sets ...fleet.NodeSetPlan) string {
	counts, skipped, untouched := map[rollout.Action]int{}, 0, 0
	for _, set := range sets {
		untouched += set.Untouched
		for _, machine := range set.Machines {
			if machine.Skipped != "" {
				skipped++
			} else {
				counts[machine.Action]++
			}
		}
	}
	var parts []string
	for _, look := range actionLooks {
		if counts[look.action] > 0 {
			parts = append(parts, number(counts[look.action])+" "+look.participle)
		}
	}
	if skipped > 0 {
		parts = append(parts, number(skipped)+" skipped")
	}
	if len(parts) == 0 {
		return "No machine changes"
	}
	return strings.Join(append(parts, number(untouched)+" untouched"), ", ")
}

// changeGroup is the machines to which a plan does exactly the same.
type changeGroup struct {
	action  rollout.Action
	names   []string
	changes []revision.Change
	// reasons are those that no change shows.
	reasons []string
	// skipped is why nothing is done to them after all.
	skipped    string
	dataDisks  string
	successors []string
}

func (g *changeGroup) look() Look {
	look := lookOfAction(g.action)
	if g.skipped != "" {
		look = Look{Idle, "lock", "Skip"}
	}
	return Look{look.Tone, look.Icon, look.Label + " " + number(len(g.names))}
}

func (g *changeGroup) diskFate() string {
	if len(g.names) > 1 {
		return "For each, " + g.dataDisks + "."
	}
	return capital(g.dataDisks) + "."
}

// rank puts the skipped before the harmless, which a long plan cuts short.
func (g *changeGroup) rank() int {
	if g.skipped != "" {
		return actionRank(rollout.Create)
	}
	return actionRank(g.action)
}

// groupChanges returns the destructive groups first, and then the largest.
func groupChanges(machines []fleet.MachinePlan) []*changeGroup {
	var groups []*changeGroup
	known := map[string]*changeGroup{}
	for _, machine := range natural.SortedBy(machines, func(machine fleet.MachinePlan) string { return machine.Name }) {
		if machine.Skipped != "" {
			machine = fleet.MachinePlan{Name: machine.Name, Skipped: machine.Skipped}
		}
		key := fmt.Sprintf("%s %q %q %q %q", machine.Action, machine.Changes, machine.Reasons, machine.Skipped, machine.DataDisks)
		if known[key] == nil {
			known[key] = &changeGroup{action: machine.Action, changes: machine.Changes, reasons: machine.OtherReasons(), skipped: machine.Skipped, dataDisks: machine.DataDisks}
			groups = append(groups, known[key])
		}
		known[key].names = append(known[key].names, machine.Name)
		if machine.Successor != "" && machine.Successor != machine.Name {
			known[key].successors = append(known[key].successors, machine.Successor)
		}
	}
	slices.SortStableFunc(groups, func(a, b *changeGroup) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(len(b.names), len(a.names)))
	})
	return groups
}

// shownSet is as much of a node set's plan as the page has room for.
type shownSet struct {
	fleet.NodeSetPlan
	groups []*changeGroup
	// others counts the machines of the groups that are left out.
	others int
}

func (s shownSet) key() document.Key { return document.KindNodeSet.Key(s.Environment, s.Name) }

func showSets(sets []fleet.NodeSetPlan) (shown []shownSet) {
	for _, set := range sets {
		if len(set.Machines) > 0 {
			shown = append(shown, shownSet{set, groupChanges(set.Machines), len(set.Machines)})
		}
	}
	slices.SortStableFunc(shown, func(a, b shownSet) int {
		return cmp.Compare(actionRank(a.groups[0].action), actionRank(b.groups[0].action))
	})
	room := groupsShown
	for i := range shown {
		set := &shown[i]
		set.groups = first(set.groups, min(room, max(groupsShown/len(shown), 2)))
		room -= len(set.groups)
		for _, group := range set.groups {
			set.others -= len(group.names)
		}
	}
	return shown
}

// startedRollouts names the node sets that saving would roll out.
func startedRollouts(plan *fleet.Plan) (names []string) {
	for _, set := range plan.NodeSets {
		if set.StartsRollout {
			names = append(names, placed(document.KindNodeSet.Key(set.Environment, set.Name)))
		}
	}
	return names
}
