package main

import (
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"rollcall/cmd/rollcall/client"
	"rollcall/cmd/rollcall/terminal"
	"rollcall/domain/access"
	"rollcall/domain/audit"
	"rollcall/domain/fleet"
)

const usersList = "users"

func userCommand() *cobra.Command {
	var r remote
	root := &cobra.Command{Use: "user", Short: "Look after accounts"}
	r.addFlags(root, "text or json")
	// change takes the user's name, and what else its usage names. Its result is the user.
	change := func(use, short string, args int, do func(c *call, args []string) error) *cobra.Command {
		command := r.simple(use, short, func(c *call, args []string) error {
			if err := do(c, args); err != nil {
				return err
			}
			return c.showUser(args[0])
		})
		command.Args = cobra.MatchAll(needsName("a user"), cobra.ExactArgs(args))
		return command
	}
	setDisabled := func(method string) func(*call, []string) error {
		return func(c *call, args []string) error {
			_, err := send[struct{}](c, client.Send(method, "", usersList, args[0], "disabled"), nil)
			return err
		}
	}
	reset := r.simple("reset-link USER", "Print a link that sets their password, once", printResetLink)
	reset.Args = cobra.MatchAll(needsName("a user"), cobra.ExactArgs(1))
	root.AddCommand(
		r.simple("list", "List users", listUsers),
		change("show USER", "Say what they can do, and what runs in their name", 1, func(*call, []string) error { return nil }),
		change("disable USER", "Stop their sessions, tokens, schedules and repositories", 1, setDisabled(http.MethodPut)),
		change("enable USER", "Undo disable", 1, setDisabled(http.MethodDelete)),
		change("hand-over USER TO", "Give their schedules and repositories to another user", 2, func(c *call, args []string) error {
			_, err := send[struct{}](c, client.Send(http.MethodPost, "", usersList, args[0], "hand-over"), map[string]string{"to": args[1]})
			return err
		}),
		reset,
	)
	return root
}

func listUsers(c *call, _ []string) error {
	return table(c, client.Get("", usersList), []string{"NAME", "RIGHTS", "DISABLED", "MAIL"}, func(u access.User) []string {
		return []string{u.Name, u.Rights(), strconv.FormatBool(u.Disabled), u.Email}
	})
}

func (c *call) showUser(name string) error {
	found, err := client.Call[struct {
		access.User
		fleet.Duties
	}](c.Context(), c.server, client.Get("", usersList, name))
	if err != nil {
		return err
	}
	return c.show(found, func() { c.out.User(found.Value.User, found.Value.Duties) })
}

func printResetLink(c *call, args []string) error {
	link, err := send[access.ResetLink](c, client.Send(http.MethodPost, "", usersList, args[0], "reset-link"), nil)
	if err != nil {
		return err
	}
	return c.show(link, func() { fmt.Fprintln(c.OutOrStdout(), terminal.Plain(link.Value.URL)) })
}

func auditCommand() *cobra.Command {
	var r remote
	var words, actor string
	var since time.Duration
	command := &cobra.Command{Use: "audit", Short: "Show or export who did what, newest first", Args: cobra.NoArgs}
	command.RunE = r.connected(func(c *call, _ []string) error {
		if err := c.checkFormat("text", "json", "csv"); err != nil {
			return err
		}
		request := client.Get("", "audit").With("q", words).With("actor", actor)
		if since > 0 {
			request = request.With("since", time.Now().Add(-since).UTC().Format(time.RFC3339))
		}
		if c.format == "csv" {
			request.Path = []string{"audit.csv"}
			return c.download(request)
		}
		return table(c, request, []string{"AT", "ACTOR", "VIA", "ACTION", "SUBJECT", "DETAIL"}, func(e audit.Entry) []string {
			return []string{e.At.Format(time.RFC3339), e.Actor, e.Via, e.Action, e.Subject, e.Detail}
		})
	})
	r.addFlags(command, "text, json or csv")
	command.Flags().StringVarP(&words, "query", "q", "", "words that must all occur in an entry")
	command.Flags().StringVar(&actor, "actor", "", "only what this user did")
	command.Flags().DurationVar(&since, "since", 0, "only this far back, such as 24h")
	return command
}

func needsCommand() *cobra.Command {
	var r remote
	command := r.simple("needs", "List what waits for a person, yours first", func(c *call, _ []string) error {
		return table(c, client.Get(c.environment, "needs"), []string{"YOURS", "ENVIRONMENT", "WHAT", "WHY"}, func(need fleet.Concern) []string {
			return []string{strconv.FormatBool(need.Yours), need.Subject.Environment, need.Title, need.Reason}
		})
	})
	r.addFlags(command, "text or json")
	r.addEnvironmentFlag(command)
	return command
}
