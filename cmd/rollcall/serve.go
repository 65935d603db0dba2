package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"rollcall/cmd/rollcall/server"
)

func serveCommand() *cobra.Command {
	var config server.Config
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the server",
		Long: `Run the server.

For unattended set-up it also reads ROLLCALL_ADMIN_TOKEN (an admin's API token),
ROLLCALL_ADMIN_PASSWORD (creates the user admin on the first start) and
ROLLCALL_KEY (the encryption key; by default a file in the data folder).`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return serve(command, config, func(*server.Server) error { return nil })
		},
	}
	addServerFlags(command, &config, "rollcall-data")
	return command
}

func addServerFlags(command *cobra.Command, config *server.Config, defaultData string) {
	command.Flags().StringVar(&config.Data, "data", cmp.Or(os.Getenv("ROLLCALL_DATA"), defaultData), "the folder of the database and its key (ROLLCALL_DATA)")
	command.Flags().StringVar(&config.Listen, "listen", cmp.Or(os.Getenv("ROLLCALL_LISTEN"), "127.0.0.1:8080"), "the address to listen on (ROLLCALL_LISTEN)")
	command.Flags().StringSliceVar(&config.GitPaths, "allow-git-path", filepath.SplitList(os.Getenv("ROLLCALL_ALLOW_GIT_PATH")), "a folder in which playbooks may name a Git repository (ROLLCALL_ALLOW_GIT_PATH)")
}

// serve runs a server until the command's context ends. prepare comes before the first request.
func serve(command *cobra.Command, config server.Config, prepare func(*server.Server) error) (err error) {
	config.Key, config.AdminToken, config.AdminPassword = os.Getenv("ROLLCALL_KEY"), os.Getenv("ROLLCALL_ADMIN_TOKEN"), os.Getenv("ROLLCALL_ADMIN_PASSWORD")
	config.Logger = slog.New(slog.NewTextHandler(command.ErrOrStderr(), nil))
	running, err := server.Open(command.Context(), config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, running.Close()) }()
	if err := prepare(running); err != nil {
		return err
	}
	code, err := running.Access.SetupCode(command.Context())
	if err != nil {
		return err
	}
	if problem := running.Fleet.RunnerProblem(); problem != nil {
		config.Logger.Warn("no playbook can run", "cause", problem)
	}
	fmt.Fprintf(command.OutOrStdout(), "Rollcall is listening on %s\n", running.URL())
	if code != "" {
		fmt.Fprintf(command.OutOrStdout(), "Create the first admin with this link, which works once:\n\n    %s/setup?code=%s\n\n", running.URL(), code)
	}
	return running.Run(command.Context())
}
