package terminal

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/fatih/color"

	"rollcall/domain/document"
	"rollcall/domain/fleet"
	"rollcall/domain/rollout"
)

// namedAlike is how many machines with the same changes are named before the rest are counted.
const namedAlike = 10

type look struct {
	sign   string
	colour color.Attribute
}

var looks = map[string]look{
	string(rollout.Create): {"+", color.FgGreen}, string(rollout.Replace): {"!", color.FgMagenta},
	string(rollout.Reconfigure): {"~", color.FgYellow}, string(fleet.Updated): {"~", color.FgYellow},
	string(rollout.Remove): {"-", color.FgRed}, string(fleet.Deleted): {"-", color.FgRed},
}

func (t *Terminal) action(action, subject string) {
	look := cmp.Or(looks[action], look{"*", color.Reset})
	fmt.Fprintf(t.out, "  %s %s\n", t.paint(look.colour, look.sign+" "+action), Plain(subject))
}

// Plan writes a plan's documents and machines, and a summary that starts with a heading.
func (t *Terminal) Plan(plan *fleet.Plan, heading string) {
	defer t.outlook(plan.Outlook)
	if len(plan.Documents)+len(plan.NodeSets) == 0 {
		fmt.Fprintln(t.out, "No changes.")
		return
	}
	if len(plan.Documents) > 0 {
		fmt.Fprintln(t.out, t.paint(color.Bold, "Documents"))
	}
	for _, changed := range plan.Documents {
		t.action(string(changed.Action), changed.String())
	}
	counts := map[rollout.Action]int{}
	for _, set := range plan.NodeSets {
		fmt.Fprintln(t.out)
		t.nodeSet(set, slices.ContainsFunc(plan.NodeSets, func(other fleet.NodeSetPlan) bool { return other.Environment != set.Environment }))
		for _, machine := range set.Machines {
			if machine.Skipped == "" {
				counts[machine.Action]++
			}
		}
	}
	t.newHosts(plan.NewHosts, counts[rollout.Create])
	var summary []string
	for _, action := range []rollout.Action{rollout.Create, rollout.Replace, rollout.Reconfigure, rollout.Remove} {
		summary = append(summary, fmt.Sprintf("%d to %s", counts[action], action))
	}
	fmt.Fprintf(t.out, "\n%s %s. Machines: %s.\n", t.paint(color.Bold, heading), english.Plural(len(plan.Documents), "document", ""), strings.Join(summary, ", "))
}

func (t *Terminal) newHosts(hosts []fleet.NewHost, total int) {
	if hosts = hosts[:min(len(hosts), namedAlike)]; len(hosts) == 0 {
		return
	}
	rows := [][]string{nil, {"NEW HOST", "ADDRESS", "GROUPS", "VARIABLES"}}
	for _, host := range hosts {
		var vars []string
		for _, variable := range host.Vars {
			vars = append(vars, variable.Name+"="+variable.Value.String())
		}
		rows = append(rows, []string{host.Name, host.Address, strings.Join(host.Groups, ","), strings.Join(vars, " ")})
	}
	if total > len(hosts) {
		rows = append(rows, []string{fmt.Sprintf("and %d more", total-len(hosts))})
	}
	_ = t.Table(rows) // as with every other line
}

func (t *Terminal) outlook(outlooks []fleet.Outlook) {
	for _, outlook := range outlooks {
		if outlook.Pending == 0 {
			continue
		}
		line := fmt.Sprintf("Pending in %s: %s", outlook.Key(), english.Plural(outlook.Pending, "machine", ""))
		if outlook.Behind > 0 {
			line += fmt.Sprintf(", %d without %s", outlook.Behind, outlook.Commits)
		}
		fmt.Fprintln(t.out, Plain(line)+".")
	}
}

// NodeSet writes what is to be done to a node set's machines. Those that change alike share an entry.
func (t *Terminal) NodeSet(set fleet.NodeSetPlan) { t.nodeSet(set, false) }

// nodeSet also names the default environment, where that could pass for another.
func (t *Terminal) nodeSet(set fleet.NodeSetPlan, amongOthers bool) {
	title := document.KindNodeSet.Key(set.Environment, set.Name).String()
	if set.Environment == document.DefaultEnvironment && (amongOthers || cmp.Or(t.Environment, set.Environment) != set.Environment) {
		title += " in " + set.Environment
	}
	remark := fmt.Sprintf(" (%d untouched)", set.Untouched)
	if set.StartsRollout {
		remark += ": saving starts a rollout"
	}
	fmt.Fprintln(t.out, t.paint(color.Bold, title)+remark)
	var firsts []fleet.MachinePlan
	alike := map[string][]string{}
	likeness := func(machine fleet.MachinePlan) string {
		if machine.Skipped != "" {
			return "skip " + machine.Skipped
		}
		return fmt.Sprintf("%s %q %q %q %v", machine.Action, machine.Reasons, machine.Changes, machine.DataDisks, machine.LostDisks)
	}
	for _, machine := range set.Machines {
		key := likeness(machine)
		if alike[key] = append(alike[key], machine.Name); len(alike[key]) == 1 {
			firsts = append(firsts, machine)
		}
	}
	for _, machine := range firsts {
		names := alike[likeness(machine)]
		// A machine that is destroyed or removed is always named.
		if harmless := machine.Action != rollout.Remove && machine.Action != rollout.Replace; harmless && len(names) > namedAlike {
			names = append(names[:namedAlike:namedAlike], fmt.Sprintf("and %d more", len(names)-namedAlike))
		}
		if machine.Skipped != "" {
			t.action("skip", strings.Join(names, ", "))
			fmt.Fprintln(t.out, "      "+Plain(machine.Skipped))
			continue
		}
		t.action(string(machine.Action), strings.Join(names, ", "))
		t.changes(machine)
		t.disks(machine)
	}
}

func (t *Terminal) changes(machine fleet.MachinePlan) {
	side := func(colour color.Attribute, text string) string {
		return t.paint(colour, shortened(cmp.Or(text, "(none)")))
	}
	for _, change := range machine.Changes {
		if change.Before == change.After { // a secret, or something that has no text
			fmt.Fprintf(t.out, "      %s changes\n", Plain(change.Field))
			continue
		}
		fmt.Fprintf(t.out, "      %s: %s → %s\n", Plain(change.Field), side(color.FgRed, change.Before), side(color.FgGreen, change.After))
	}
	for _, reason := range machine.OtherReasons() {
		fmt.Fprintln(t.out, "      "+Plain(reason))
	}
}
