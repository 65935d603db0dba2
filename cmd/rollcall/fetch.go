package main

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"rollcall/cmd/rollcall/client"
	"rollcall/cmd/rollcall/terminal"
	"rollcall/domain/document"
	"rollcall/domain/fleet"
)

func fetchCommand() *cobra.Command {
	var r remote
	playbooks := document.KindPlaybook.Plural()
	command := r.simple("fetch PLAYBOOK", "Look for a new commit of a playbook in Git now", func(c *call, args []string) error {
		reading, err := send[fleet.Reading](c, client.Send(http.MethodPost, "", playbooks, args[0], "fetch"), nil)
		if err != nil {
			return err
		}
		err = c.show(reading, func() {
			if reading.Value.ID != "" {
				fmt.Fprintln(c.OutOrStdout(), terminal.Plain(fmt.Sprintf("%s is at commit %.10s: %s", args[0], reading.Value.ID, reading.Value.Subject)))
			}
		})
		if reading.Value.Problem != "" {
			return errors.New(terminal.Plain(reading.Value.Problem))
		}
		return err
	})
	command.Args, command.ValidArgsFunction = cobra.MatchAll(needsName("a playbook"), cobra.MaximumNArgs(1)), r.completing(playbooks)
	r.addFlags(command, "text or json")
	return command
}
