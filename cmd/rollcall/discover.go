package main

import (
	"net/http"

	"github.com/spf13/cobra"

	"rollcall/cmd/rollcall/client"
	"rollcall/cmd/rollcall/terminal"
	"rollcall/domain/document"
	"rollcall/domain/fleet"
)

func discoverCommand() *cobra.Command {
	var (
		r        remote
		removals fleet.Removals
	)
	sets := document.KindNodeSet.Plural()
	command := r.simple("discover NODESET", "Read a node set's nodesFrom now, and save its hosts", func(c *call, args []string) error {
		return c.readSource(client.Send(http.MethodPost, c.environment, sets, args[0], "discover"), removals)
	})
	command.Args, command.ValidArgsFunction = cobra.MatchAll(needsName("a node set"), cobra.MaximumNArgs(1)), r.completing(sets)
	r.addFlags(command, "text or json")
	command.Flags().BoolVar(&removals.Allowed, "allow-removals", false, "take an answer that loses more hosts than maxRemoved, or all")
	return command
}

func fetchSecretCommand() *cobra.Command {
	var r remote
	secrets := document.KindSecret.Plural()
	command := r.simple("fetch-secret SECRET", "Read a Secret from Vault now, and save its values", func(c *call, args []string) error {
		return c.readSource(client.Send(http.MethodPost, "", secrets, args[0], "fetch"), nil)
	})
	command.Args, command.ValidArgsFunction = cobra.MatchAll(needsName("a Secret"), cobra.MaximumNArgs(1)), r.completing(secrets)
	r.addFlags(command, "text or json")
	return command
}

func (c *call) readSource(request client.Request, body any) error {
	plan, err := send[fleet.Plan](c, request, body)
	if err != nil {
		return err
	}
	for _, warning := range plan.Value.Warnings {
		c.PrintErrln("warning:", terminal.Plain(warning))
	}
	return c.show(plan, func() { c.out.Plan(&plan.Value, "Saved") })
}
