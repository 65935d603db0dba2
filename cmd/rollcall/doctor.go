package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"rollcall/cmd/rollcall/server"
	"rollcall/cmd/rollcall/terminal"
)

func doctorCommand() *cobra.Command {
	var config server.Config
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check that this machine can run a server, and say how to mend what is wrong",
		Long: `Check Ansible, SSH, Git, the sandbox, the data folder and the database, and say how to mend what is wrong.

Run it as the server's user, with the flags and variables of rollcall serve. The server may be running.
It changes nothing, and exits with 1 if it finds a fault.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (failure error) {
			for finding := range server.Examine(command.Context(), config) {
				fmt.Fprintf(command.OutOrStdout(), "%-8s %-12s %s\n", finding.Verdict, finding.Subject, terminal.Plain(finding.Text))
				if finding.Verdict == server.Faulty {
					failure = exitStatus(1)
				}
			}
			return failure
		},
	}
	addServerFlags(command, &config, defaultData)
	return command
}
