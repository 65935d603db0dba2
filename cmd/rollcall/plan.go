package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"rollcall/cmd/rollcall/client"
	"rollcall/cmd/rollcall/terminal"
	"rollcall/domain/dialect"
	"rollcall/domain/document"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/handlers/upload"
)

func planCommand() *cobra.Command {
	var (
		in       input
		r        remote
		detailed bool
	)
	command := &cobra.Command{
		Use:   "plan -f PATH",
		Short: "Show what saving documents or an inventory would do to each machine",
		Args:  cobra.NoArgs,
		RunE: r.connected(func(c *call, _ []string) error {
			plan, err := c.submit(&in, "plan", "")
			if err != nil {
				return err
			}
			if err := c.show(plan, func() { c.out.Plan(&plan.Value, "Plan:") }); err != nil {
				return err
			}
			if detailed && len(plan.Value.Documents)+len(plan.Value.NodeSets) > 0 {
				return exitStatus(exitChanges)
			}
			return nil
		}),
	}
	in.addFlags(command)
	r.addFlags(command, "text or json")
	command.Flags().BoolVar(&detailed, "detailed-exitcode", false, "exit with 2 if anything would change")
	return command
}

func applyCommand() *cobra.Command {
	var (
		in       input
		r        remote
		w        waiting
		reviewed string
	)
	command := &cobra.Command{
		Use:   "apply -f PATH",
		Short: "Save documents or an inventory, all or none",
		Args:  cobra.NoArgs,
		RunE: r.connected(func(c *call, _ []string) error {
			// An unset variable in a CI job must not turn the check off.
			if c.Flags().Changed("plan") && reviewed == "" {
				return errors.New("--plan is empty; give the id from rollcall plan -o json")
			}
			plan, err := c.submit(&in, "apply", reviewed)
			if err != nil {
				return err
			}
			if err := c.show(plan, func() { c.out.Plan(&plan.Value, "Saved") }); err != nil {
				return err
			}
			return c.followUp(&plan.Value, w)
		}),
	}
	in.addFlags(command)
	r.addFlags(command, "text or json")
	w.addFlags(command)
	command.Flags().StringVar(&reviewed, "plan", "", "refuse unless the plan still has this id, from plan -o json")
	return command
}

// submit sends the input as it is, so that the server's problems name the user's own files and lines.
func (c *call) submit(in *input, route, reviewed string) (plan client.Answer[fleet.Plan], err error) {
	if err := c.checkFormat("text", "json"); err != nil {
		return plan, err
	}
	files, err := in.load(c.InOrStdin())
	if err != nil {
		return plan, err
	}
	if err := c.showColumns(dialect.Tables(files)); err != nil {
		return plan, err
	}
	request := client.Send(http.MethodPost, cmp.Or(in.Environment, c.environment), route).With("name", in.Name)
	contentType, body, err := upload.Upload{Files: files, VaultPassword: in.VaultPassword}.Encode()
	if err != nil {
		return plan, err
	}
	request.Body = body
	request.Header.Set("Content-Type", contentType)
	request.Header.Set("If-Match", cmp.Or(reviewed, "*"))
	plan, err = client.Call[fleet.Plan](c.Context(), c.server, request)
	for _, warning := range plan.Value.Warnings {
		c.PrintErrln("warning:", terminal.Plain(warning))
	}
	return plan, err
}

func (c *call) showColumns(tables []dialect.Table) error {
	for _, table := range tables {
		rows := [][]string{{"COLUMN OF " + table.File, "IS READ AS", "FIRST VALUE"}}
		for _, column := range table.Columns {
			rows = append(rows, []string{column.Header, column.Meaning, column.Example})
		}
		if err := c.log.Table(append(rows, nil)); err != nil {
			return err
		}
	}
	return nil
}

// followUp waits for the rollouts that a saved plan started, and says how to start the others.
func (c *call) followUp(plan *fleet.Plan, w waiting) error {
	var failure error
	for _, set := range plan.NodeSets {
		switch {
		case set.StartsRollout && w.wait:
			latest, err := c.findNewest(set.Environment, set.Name)
			if err == nil {
				latest, err = c.await(latest, &w)
			}
			if latest.JSON != nil {
				c.log.Rollout(&latest.Value)
			}
			failure = cmp.Or(failure, err)
		case !set.StartsRollout && len(set.Machines) > 0 && c.format == "text":
			where := ""
			if set.Environment != cmp.Or(c.environment, document.DefaultEnvironment) {
				where = " --environment " + set.Environment
			}
			fmt.Fprintf(c.OutOrStdout(), "To roll it out: rollcall rollout %s%s --wait\n", set.Name, where)
		}
	}
	return failure
}

// findNewest returns a node set's newest rollout that is no job. It may be queued behind the one that has the turn.
func (c *call) findNewest(environment, set string) (rolloutAnswer, error) {
	for request := client.Get(environment, nodeSetsList, set, "rollouts").With("limit", "1"); ; {
		page, err := client.Call[paging.Page[rolloutAnswer]](c.Context(), c.server, request)
		switch {
		case err != nil:
			return rolloutAnswer{}, err
		case len(page.Value.Items) > 0 && page.Value.Items[0].Value.Job == nil:
			return page.Value.Items[0], nil
		case page.Value.Next == nil:
			return rolloutAnswer{}, fmt.Errorf("%s has had no rollout; start one with rollcall rollout %[1]s", set)
		}
		request = request.With("cursor", *page.Value.Next)
	}
}
