package main

import (
	"cmp"
	"encoding/json"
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

// simple returns a command without arguments that answers in text or JSON.
func (r *remote) simple(use, short string, run func(*call, []string) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: r.connected(func(c *call, args []string) error {
		if err := c.checkFormat("text", "json"); err != nil {
			return err
		}
		return run(c, args)
	})}
}

func needsName(of string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) == 0 || args[0] == "" {
			return fmt.Errorf("name %s, as in %s NAME", of, command.CommandPath())
		}
		return nil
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
	if err != nil {
		return nil, err
	}
	c := &call{
		remote: r, Command: command, server: server,
		out: terminal.New(command.OutOrStdout(), r.colour), log: terminal.New(command.ErrOrStderr(), r.colour),
	}
	server.Warnings, c.out.Environment = c.log, r.environment
	return c, nil
}

// checkFormat refuses an unknown -o before anything is done. The first is the default.
func (c *call) checkFormat(formats ...string) error {
	c.format = cmp.Or(c.format, formats[0])
	return oneOf("--output", c.format, formats...)
}

// refuseEmpty keeps an unset variable in a CI job from turning a flag off.
func (c *call) refuseEmpty(flags ...string) error {
	for _, name := range flags {
		if flag := c.Flags().Lookup(name); flag.Changed && flag.Value.String() == flag.DefValue {
			return fmt.Errorf("--%s is empty; give it a value, or leave it out", name)
		}
	}
	return nil
}

// send makes a request with a body, which may be nil, as JSON.
func send[T any](c *call, request client.Request, body any) (answer client.Answer[T], err error) {
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
		if request.Body, err = json.Marshal(body); err != nil {
			return answer, err
		}
	}
	return client.Call[T](c.Context(), c.server, request)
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
