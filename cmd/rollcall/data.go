package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"rollcall/cmd/rollcall/server"
	"rollcall/domain/access"
)

// dataCommand is a command that works on a server's data, and returns what to tell the operator.
func dataCommand(command *cobra.Command, run func(config server.Config, args []string) (string, error)) *cobra.Command {
	var config server.Config
	addDataFlags(command, &config, defaultData)
	command.RunE = func(command *cobra.Command, args []string) error {
		outcome, err := run(config, args)
		if err == nil {
			_, err = fmt.Fprintln(command.OutOrStdout(), outcome)
		}
		return err
	}
	return command
}

func backupCommand() *cobra.Command {
	command := &cobra.Command{Use: "backup FILE", Short: "Write the database to a file, while the server runs", Args: cobra.ExactArgs(1)}
	return dataCommand(command, func(config server.Config, args []string) (string, error) {
		return "Wrote " + args[0] + ". It does not hold the encryption key, without which it is useless: keep a copy of that elsewhere.",
			server.Backup(command.Context(), config, args[0])
	})
}

func restoreCommand() *cobra.Command {
	command := &cobra.Command{Use: "restore FILE", Short: "Put a backup in a data folder, or in an empty PostgreSQL database", Args: cobra.ExactArgs(1)}
	return dataCommand(command, func(config server.Config, args []string) (string, error) {
		outcome := "Restored " + args[0] + ". Start the server with the key that it had when the backup was made."
		setAside, err := server.Restore(command.Context(), config, args[0])
		if setAside != "" {
			outcome += "\nThe database that was there is now " + setAside + "."
		}
		return outcome, err
	})
}

func rotateKeyCommand() *cobra.Command {
	command := &cobra.Command{Use: "rotate-key", Short: "Replace the encryption key with a random one, or with ROLLCALL_NEW_KEY", Args: cobra.NoArgs}
	return dataCommand(command, func(config server.Config, _ []string) (string, error) {
		retired, err := server.RotateKey(command.Context(), config, os.Getenv("ROLLCALL_NEW_KEY"))
		if retired == "" {
			return "The key is replaced. Give every server the new one as ROLLCALL_KEY before it next starts. Earlier backups need the old one.", err
		}
		return "The key is replaced. Give any other server the new key file before it next starts.\nEarlier backups need the old one: move " + retired + " to a safe place.", err
	})
}

func recoverAdminCommand() *cobra.Command {
	const short = "Make a user an admin, creating them if need be, and print a link that sets their password"
	command := &cobra.Command{Use: "recover-admin [USER]", Short: short, Args: cobra.MaximumNArgs(1)}
	publicURL := command.Flags().String("public-url", "http://127.0.0.1:8080", "the `URL` at which people reach the server")
	return dataCommand(command, func(config server.Config, args []string) (string, error) {
		name := append(args, access.AdminName)[0]
		config.PublicURL = *publicURL
		link, err := server.RecoverAdmin(command.Context(), config, name)
		return fmt.Sprintf("%s is an admin. Set their password with this link, which works once, within a day:\n\n    %s\n", name, link.URL), err
	})
}
