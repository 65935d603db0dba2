package main

import (
	"cmp"
	"net/http"

	"github.com/spf13/cobra"

	"rollcall/cmd/rollcall/client"
	"rollcall/cmd/rollcall/terminal"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
)

func promoteCommand() *cobra.Command {
	var (
		r        rolloutCommands
		reviewed string
	)
	command := r.command("promote NODESET", "Save what a node set's upstream has proved", 1, func(c *call, args []string) error {
		if err := c.refuseEmpty("plan"); err != nil {
			return err
		}
		request, heading := client.Send(http.MethodPost, c.environment, nodeSetsList, args[0], "promote"), "Promoted"
		if r.dryRun {
			request, heading = client.Send(http.MethodPost, c.environment, nodeSetsList, args[0], "promotion", "plan"), "Plan"
		}
		request.Header.Set("If-Match", cmp.Or(reviewed, "*"))
		plan, err := client.Call[fleet.Plan](c.Context(), c.server, request)
		if err != nil {
			return err
		}
		for _, warning := range plan.Value.Warnings {
			c.PrintErrln("warning:", terminal.Plain(warning))
		}
		if err := c.show(plan, func() { c.out.Promoted(&plan.Value, heading) }); err != nil || r.dryRun {
			return err
		}
		return c.followUp(&plan.Value, r.waiting)
	})
	r.remote.addFlags(command, "text or json")
	r.addEnvironmentFlag(command)
	r.waiting.addFlags(command)
	command.Flags().BoolVar(&r.dryRun, "dry-run", false, "print the plan, and save nothing")
	command.Flags().StringVar(&reviewed, "plan", "", "refuse unless the plan still has this id, from --dry-run -o json")
	return command
}

func promotionsCommand() *cobra.Command {
	var r remote
	command := r.simple("promotions", "Show what is where in each chain of promotions", func(c *call, _ []string) error {
		answer, err := client.Call[paging.Page[fleet.Promotion]](c.Context(), c.server, client.Get("", "promotions"))
		if err != nil {
			return err
		}
		if c.format == "json" {
			return printJSON(c.Command, answer)
		}
		return c.out.Promotions(answer.Value.Items)
	})
	r.addFlags(command, "text or json")
	return command
}
