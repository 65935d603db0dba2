package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"rollcall/cmd/rollcall/demo"
	"rollcall/cmd/rollcall/server"
)

func demoCommand() *cobra.Command {
	config := server.Config{Demo: true}
	command := &cobra.Command{
		Use:   "demo",
		Short: "Run the server with a sample fleet",
		Long: `Run the server with a sample fleet, whose hosts are SSH servers on loopback inside this process.

The hosts are no sandbox: tasks act on this computer, as you. The sample playbooks
write only inside the data folder. It reads the same variables as serve.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			config.ImagePaths = append(config.ImagePaths, demo.MirrorFolder(config.Data))
			// The hosts start once the server has the data folder to itself.
			return serve(command, config, func(running *server.Server) (func(), error) {
				sample, err := demo.Start(config.Data)
				if err != nil {
					return nil, err
				}
				fmt.Fprintf(command.OutOrStdout(), "This is a demo. Its hosts are no sandbox: tasks act on this computer, as you.\nTheir files are in %s\n", sample.HostsFolder())
				if sample.IsNew() {
					fmt.Fprintln(command.OutOrStdout(), "Setting up the sample fleet, which takes a few seconds…")
				}
				if err := sample.Populate(command.Context(), running.Fleet); err != nil {
					sample.Close()
					return nil, err
				}
				return sample.Close, nil
			})
		},
	}
	addServerFlags(command, &config, "rollcall-demo")
	return command
}
