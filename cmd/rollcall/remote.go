package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"rollcall/cmd/rollcall/client"
	"rollcall/cmd/rollcall/terminal"
	"rollcall/domain/fault"
)

// remote is the flags of a command that calls a server.
type remote struct {
	url, tokenFile, environment, format, colour string
}

func (r *remote) addFlags(command *cobra.Command, formats string) {
	flags := command.PersistentFlags()
	flags.StringVar(&r.url, "url", "", "the server (ROLLCALL_URL)")
	flags.StringVar(&r.tokenFile, "token-file", "", "a file with the API token, in place of ROLLCALL_TOKEN")
	flags.StringVar(&r.colour, "color", "auto", "auto, always or never")
	if formats != "" {
		flags.StringVarP(&r.format, "output", "o", "", formats)
	}
}

func (r *remote) addEnvironmentFlag(command *cobra.Command) {
	command.PersistentFlags().StringVar(&r.environment, "environment", "", "the environment (ROLLCALL_ENVIRONMENT), if not the default one")
}

// call is one run of such a command.
type call struct {
	*remote
	*cobra.Command
	server   *client.Client
	out, log *terminal.Terminal
}

// connected makes a command's RunE.
func (r *remote) connected(run func(c *call, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		c, err := r.connect(command)
		if err != nil {
			return err
		}
		return run(c, args)
	}
}

func (r *remote) connect(command *cobra.Command) (*call, error) {
	token := []byte(os.Getenv("ROLLCALL_TOKEN"))
	err := oneOf("--color", r.colour, "auto", "always", "never")
	if err == nil && r.tokenFile != "" {
		token, err = os.ReadFile(r.tokenFile)
	}
	if err != nil {
		return nil, err
	}
	r.environment = cmp.Or(r.environment, os.Getenv("ROLLCALL_ENVIRONMENT"))
	server, err := client.New(cmp.Or(r.url, os.Getenv("ROLLCALL_URL")), string(token))
	return &call{
		remote: r, Command: command, server: server,
		out: terminal.New(command.OutOrStdout(), r.colour), log: terminal.New(command.ErrOrStderr(), r.colour),
	}, err
}

// checkFormat refuses an unknown -o before anything is done. The first is the default.
func (c *call) checkFormat(formats ...string) error {
	c.format = cmp.Or(c.format, formats[0])
	return oneOf("--output", c.format, formats...)
}

func oneOf(flag, given string, allowed ...string) error {
	if slices.Contains(allowed, given) {
		return nil
	}
	return fmt.Errorf("%s cannot be %.40q here; %s", flag, given, fault.Suggest(given, allowed))
}

// show prints a result as JSON, or else has it written for people.
func (c *call) show(result any, forPeople func()) error {
	if c.format != "json" {
		forPeople()
		return nil
	}
	return printJSON(c.Command, result)
}

// download prints an answer as it is.
func (c *call) download(request client.Request) error {
	return c.server.Copy(c.Context(), request, c.OutOrStdout())
}
