package terminal

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/fatih/color"

	"rollcall/domain/document"
	"rollcall/domain/fleet"
)

// Decision writes what an action ships and why, and what that does to each machine.
func (t *Terminal) Decision(set document.Key, d *fleet.Decision) {
	fmt.Fprintln(t.out, Plain(d.Reason))
	t.commits(d.Commits)
	if d.ActsInDryRun {
		fmt.Fprintln(t.out, "A task may run for real, although this is a dry run.")
	}
	t.NodeSet(fleet.NodeSetPlan{Name: set.Name, Environment: set.Environment, Machines: d.Machines, Untouched: d.Untouched})
	if len(d.Pool) > 0 {
		t.action(string(fleet.Updated), "the pool")
		t.changes(fleet.MachinePlan{Changes: d.Pool})
	}
	if d.Budget != nil {
		fmt.Fprintf(t.out, "At most %d extra and %d unavailable at a time.\n", d.Budget.Surge, d.Budget.Unavailable)
	}
	if len(d.Retiring) > 0 {
		fmt.Fprintf(t.out, "This does not remove %s. Give the node set a removePlaybook, or forget each with rollcall delete machine NAME.\n",
			Plain(strings.Join(d.Retiring, ", ")))
	}
	if d.Wait != nil {
		fmt.Fprintln(t.out, "It will not start at once. "+Plain(d.Wait.Reason))
	}
}

func (t *Terminal) disks(machine fleet.MachinePlan) {
	if machine.DataDisks != "" {
		fmt.Fprintln(t.out, "      "+Plain(machine.DataDisks))
	}
	for _, disk := range machine.LostDisks {
		fmt.Fprintln(t.out, "      "+t.paint(color.FgRed, fmt.Sprintf("loses %s (%s)", disk.Name, humanize.IBytes(uint64(disk.SizeMiB)<<20))))
	}
}
