package main

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"rollcall/cmd/rollcall/client"
	"rollcall/cmd/rollcall/terminal"
	"rollcall/domain/document"
	"rollcall/domain/fleet"
	"rollcall/domain/pool"
)

func deleteCommand() *cobra.Command {
	var (
		r remote
		d deleting
	)
	subjects := append(plurals(), machinesList)
	command := &cobra.Command{
		Use:   "delete KIND NAME... | -f PATH",
		Short: "Delete documents that nothing uses, or forget retiring machines",
		Args: func(command *cobra.Command, args []string) error {
			if (len(args) == 0) == (len(d.paths) == 0) {
				return errors.New("give either a kind and names, as in rollcall delete nodeset web, or files with -f")
			}
			// Ignoring --dry-run would delete what someone only meant to look at.
			for _, flag := range []string{"dry-run", "plan", "output", "wait", "timeout", "name", "encoding"} {
				if len(args) > 0 && command.Flags().Changed(flag) {
					return fmt.Errorf("--%s goes with -f; rollcall get KIND NAME prints a document for it", flag)
				}
			}
			return nil
		},
		ValidArgsFunction: r.completeSubject(subjects),
		RunE: r.connected(func(c *call, args []string) error {
			if len(args) == 0 {
				return c.deleteInput(&d)
			}
			return c.deleteNamed(args, subjects)
		}),
	}
	r.addFlags(command, "text or json, with -f")
	r.addEnvironmentFlag(command)
	d.addReadingFlags(command)
	d.waiting.addFlags(command)
	command.Flags().BoolVar(&d.dryRun, "dry-run", false, "with -f, show the plan and delete nothing")
	command.Flags().StringVar(&d.reviewed, "plan", "", "with -f, refuse unless the plan still has this id, from --dry-run -o json")
	return command
}

// deleting is the flags of delete -f.
type deleting struct {
	input
	waiting  waiting
	dryRun   bool
	reviewed string
}

func (c *call) deleteInput(d *deleting) error {
	if err := errors.Join(c.refuseEmpty("plan"), c.checkFormat("text", "json")); err != nil {
		return err
	}
	route, heading := []string{"delete"}, "Saved"
	if d.dryRun {
		route, heading = append(route, "plan"), "Plan:"
	}
	plan, _, err := c.submit(&d.input, d.reviewed, route...)
	if err != nil {
		return err
	}
	gone := slices.DeleteFunc(slices.Clone(plan.Value.Documents), func(change fleet.DocumentChange) bool { return change.Action != fleet.Deleted })
	if !d.dryRun && len(gone) == len(plan.Value.Documents) {
		heading = "Deleted"
	}
	if err := c.show(plan, func() { c.out.Plan(&plan.Value, heading) }); err != nil || d.dryRun {
		return err
	}
	for _, change := range gone {
		if change.Kind == document.KindNodeSet { // which can no longer be rolled out
			plan.Value.NodeSets = slices.DeleteFunc(plan.Value.NodeSets, func(set fleet.NodeSetPlan) bool {
				return set.Name == change.Name && set.Environment == change.Environment
			})
			if c.format == "text" {
				nameSpareDisks(c, change.Environment, change.Name)
			}
		}
	}
	return c.followUp(&plan.Value, d.waiting)
}

func (c *call) deleteNamed(args, subjects []string) error {
	kind, names, err := splitSubject(args, subjects)
	if err != nil {
		return err
	}
	if len(names) == 0 {
		return fmt.Errorf("name what to delete; rollcall get %s lists them", kind)
	}
	for _, name := range names {
		if _, err := c.server.Do(c.Context(), client.Send(http.MethodDelete, c.environment, kind, name)); err != nil {
			return err
		}
		fmt.Fprintf(c.OutOrStdout(), "Deleted %s %s.\n", strings.TrimSuffix(kind, "s"), terminal.Plain(name))
		if kind == document.KindNodeSet.Plural() {
			nameSpareDisks(c, c.environment, name)
		}
	}
	return nil
}

// nameSpareDisks lists what a deleted pool leaves in its cloud. A node set that leaves none is not found.
func nameSpareDisks(c *call, environment, set string) {
	spares, _ := client.List[pool.DiskSet](c.Context(), c.server, client.Get(environment, "nodesets", set, "disks"))
	for _, spare := range spares.Items {
		fmt.Fprintf(c.OutOrStdout(), "It leaves %s.\n", terminal.Plain(spare.Value.Describe()))
	}
}
