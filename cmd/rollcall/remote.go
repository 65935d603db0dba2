package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"rollcall/cmd/rollcall/client"
	"rollcall/cmd/rollcall/terminal"
	"rollcall/domain/document"
	"rollcall/domain/fault"
)

// The exit statuses besides 0, and 1 for any error.
const (
	exitChanges       = 2
	exitRolloutFailed = 3
	exitTimedOut      = 4
)

// exitStatus ends a command that has said all that there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// clientCommands are those that call a server, or help another program to.
func clientCommands() []*cobra.Command {
	return []*cobra.Command{
		planCommand(), applyCommand(), getCommand(), deleteCommand(), exportCommand(), rolloutCommand(), schemaCommand(), inventoryScriptCommand(),
	}
}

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

func printJSON(command *cobra.Command, result any) error {
	encoder := json.NewEncoder(command.OutOrStdout())
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}

// download prints an answer as it is.
func (c *call) download(request client.Request) error {
	body, err := c.server.Do(c.Context(), request)
	if err == nil {
		_, err = c.OutOrStdout().Write(body)
	}
	return err
}

// plurals are the kinds as routes name them.
func plurals() []string {
	var names []string
	for _, kind := range document.Kinds() {
		names = append(names, kind.Plural())
	}
	return names
}

// splitSubject reads "KIND NAME..." or "KIND/NAME", where the kind may be singular and in any case.
func splitSubject(args, known []string) (kind string, names []string, err error) {
	kind, name, joined := strings.Cut(args[0], "/")
	if names = args[1:]; joined {
		names = append([]string{name}, names...)
	}
	if slices.Contains(names, "") {
		return "", nil, fmt.Errorf("a name is empty; give one after %s", kind)
	}
	for _, spelling := range []string{strings.ToLower(kind), strings.ToLower(kind) + "s"} {
		if slices.Contains(known, spelling) {
			return spelling, names, nil
		}
	}
	return "", nil, fmt.Errorf("there is no kind %.40q; %s", kind, fault.Suggest(kind, known))
}

// named has the name of a document or of a machine.
type named struct {
	Name     string
	Metadata document.Metadata
}

func (n named) name() string { return cmp.Or(n.Name, n.Metadata.Name) }

// completeNames asks the server for the names in a list, and offers none if it cannot.
func (r *remote) completeNames(command *cobra.Command, list, start string) ([]string, cobra.ShellCompDirective) {
	var names []string
	if c, err := r.connect(command); err == nil {
		request := client.Get(r.environment, list)
		if list == machinesList {
			request = request.With("q", start)
		}
		found, _ := client.Call[struct{ Items []named }](c.Context(), c.server, request.With("limit", "500"))
		for _, item := range found.Value.Items {
			names = append(names, item.name())
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// completeSubject completes a kind, and then its names.
func (r *remote) completeSubject(kinds []string) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, start string) ([]string, cobra.ShellCompDirective) {
		if len(args) == 0 {
			return kinds, cobra.ShellCompDirectiveNoFileComp
		}
		kind, _, _ := splitSubject(args, kinds)
		return r.completeNames(command, cmp.Or(namedAfter[kind], kind), start)
	}
}
