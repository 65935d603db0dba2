package main

import (
	"errors"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"rollcall/cmd/rollcall/server"
	"rollcall/cmd/rollcall/slim"
)

func serveCommand() *cobra.Command {
	var config server.Config
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the server",
		Long: `Run the server.

Each flag has a variable: --keep-logs is ROLLCALL_KEEP_LOGS. These have only a variable:

  ROLLCALL_ADMIN_TOKEN          an admin's API token
  ROLLCALL_ADMIN_PASSWORD       creates the user admin on the first start
  ROLLCALL_KEY                  the encryption key; by default a file in the data folder
  ROLLCALL_OIDC_CLIENT_SECRET   Rollcall's secret at the single sign-on provider
  ROLLCALL_SMTP_PASSWORD        the password of --smtp-user`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return serve(command, config, func(*server.Server) (func(), error) { return func() {}, nil })
		},
	}
	addServerFlags(command, &config, defaultData)
	return command
}

// serve runs a server until the command's context ends. prepare comes before the
// first request, and the stop that it returns before the database closes.
func serve(command *cobra.Command, config server.Config, prepare func(*server.Server) (stop func(), err error)) (err error) {
	if config.Logger, err = newLogger(command.Flags(), command.ErrOrStderr()); err != nil {
		return err
	}
	if config.MaxRollouts < 1 || config.MaxRollouts > 1000 {
		return errors.New("--max-rollouts is from 1 to 1000")
	}
	slog.SetDefault(config.Logger)
	config.Version = version()
	running, err := server.Open(command.Context(), config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, running.Close()) }()
	stop, err := prepare(running)
	if err != nil {
		return err
	}
	defer stop()
	code, err := running.Access.SetupCode(command.Context())
	if err != nil {
		return err
	}
	if problem := running.Fleet.RunnerProblem(); problem != nil {
		config.Logger.Warn("no playbook can run", "cause", problem)
	}
	fmt.Fprintf(command.OutOrStdout(), "Rollcall is listening on %s\n", running.URL())
	if code != "" {
		fmt.Fprintf(command.OutOrStdout(), "Create the first admin with this link, which works once:\n\n    %s/setup?code=%s\n\n", running.PublicURL(), code)
	}
	slim.AfterStart()
	return running.Run(command.Context())
}
