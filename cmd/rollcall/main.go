// Command rollcall shows what a change will do to every machine, then rolls it out safely.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"rollcall/domain/driver/ansible"
	"rollcall/domain/fault"
)

func main() {
	ansible.Supervise()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	status := run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:           "rollcall",
		Short:         "See what a change will do to every machine, then roll it out safely",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(serveCommand(), demoCommand(), renderCommand(), convertCommand(), versionCommand(), doctorCommand())
	root.AddCommand(backupCommand(), restoreCommand(), rotateKeyCommand(), recoverAdminCommand())
	root.AddCommand(userCommand(), auditCommand(), needsCommand())
	root.AddCommand(planCommand(), applyCommand(), getCommand(), deleteCommand(), exportCommand(), rolloutCommand())
	root.AddCommand(jobCommand(), correctDriftCommand(), scaleCommand(), replaceCommand(), fetchCommand(), holdCommand(), releaseCommand(), freezeCommand())
	root.AddCommand(connectCommand(), repositoryCommand())
	root.AddCommand(discoverCommand(), fetchSecretCommand())
	root.AddCommand(runCommand(), promoteCommand(), promotionsCommand())
	root.AddCommand(rehearseCommand())
	root.AddCommand(schemaCommand(), inventoryScriptCommand())
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if refusal, ok := errors.AsType[*fault.Error](err); ok && len(refusal.Problems) > 0 {
		printProblems(stderr, "warning", refusal.Warnings)
		printProblems(stderr, "error", refusal.Problems)
	} else {
		fmt.Fprintln(stderr, "error:", fault.Words(err))
	}
	return 1
}

func printProblems(to io.Writer, severity string, problems []fault.Problem) {
	for _, problem := range problems {
		fmt.Fprintf(to, "%s: %s\n", severity, problem)
	}
}

func printJSON(command *cobra.Command, result any) error {
	encoder := json.NewEncoder(command.OutOrStdout())
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

// The exit statuses besides 0, and 1 for any error.
const (
	exitChanges       = 2
	exitRolloutFailed = 3
	exitTimedOut      = 4
)

// exitStatus ends a command that has said all that there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }
