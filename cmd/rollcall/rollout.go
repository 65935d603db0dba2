package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"rollcall/cmd/rollcall/client"
	"rollcall/domain/document"
	"rollcall/domain/fleet"
	"rollcall/domain/rollout"
)

type rolloutAnswer = client.Answer[rollout.Rollout]

// rolloutCommands share their flags.
type rolloutCommands struct {
	remote
	waiting
	dryRun bool
}

func rolloutCommand() *cobra.Command {
	r := &rolloutCommands{}
	root := r.start("rollout NODESET", "Roll a node set out, or steer its rollouts")
	r.remote.addFlags(root, "text or json")
	r.addEnvironmentFlag(root)
	root.AddCommand(
		r.start("start NODESET", "Roll out the machines that are out of date"),
		r.onRollout("status NODESET [VERSION]", "Show how a rollout stands; by default what is under way, or else the last that was no job", func(_ *call, found rolloutAnswer) (rolloutAnswer, error) { return found, nil }),
		r.action("pause", "Start no further batch"), r.action("resume", "Go on after a pause"), r.action("cancel", "Stop Ansible, and end the rollout"),
		r.action("retry", "Run the unfinished machines again"), r.action("approve", "Approve someone else's rollout"),
		r.rollback(), r.log(), r.effects(), r.baseline(),
	)
	return root
}

// command returns one whose first argument is a node set.
func (r *rolloutCommands) command(use, short string, mostArgs int, run func(*call, []string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: cobra.MaximumNArgs(mostArgs),
		ValidArgsFunction: r.completing(nodeSetsList),
		RunE: r.connected(func(c *call, args []string) error {
			if len(args) == 0 || args[0] == "" {
				return fmt.Errorf("name a node set, as in %s web; rollcall get nodesets lists them", c.CommandPath())
			}
			if err := c.checkFormat("text", "json"); err != nil {
				return err
			}
			return run(c, args)
		}),
	}
}

// reporting returns a command that shows the rollout which it gets, after waiting for it if asked to.
func (r *rolloutCommands) reporting(use, short string, mostArgs int, get func(*call, []string) (rolloutAnswer, error)) *cobra.Command {
	command := r.command(use, short, mostArgs, func(c *call, args []string) error {
		answer, err := get(c, args)
		if err != nil || r.dryRun {
			return err
		}
		if answer.JSON == nil {
			return c.show(answer, func() { fmt.Fprintln(c.OutOrStdout(), "Nothing calls for a rollout.") })
		}
		if r.wait {
			answer, err = c.await(answer, &r.waiting)
		}
		return errors.Join(c.show(answer, func() { c.out.Rollout(&answer.Value) }), err)
	})
	r.waiting.addFlags(command)
	return command
}

func (r *rolloutCommands) start(use, short string) *cobra.Command {
	var force bool
	intent := fleet.Intent{Kind: rollout.KindRollout}
	command := r.deciding(use, short, 1, func(c *call, args []string) (rolloutAnswer, error) {
		if err := c.refuseEmpty("limit", "plan", "commit"); err != nil {
			return rolloutAnswer{}, err
		}
		switch {
		case force || intent.All || len(intent.Limit) > 0 || intent.Plan != "" || intent.Commit != "":
			return r.carryOut(c, args[0], intent)
		case r.dryRun:
			return rolloutAnswer{}, errors.New("--dry-run shows a rollout that is started by hand; leave out --force=false")
		}
		request := struct {
			NoFetch bool `json:"noFetch,omitempty"`
			Pushed  bool `json:"pushed"`
		}{intent.NoFetch, intent.Pushed}
		return post[rollout.Rollout](c, request, args[0], "instantiate")
	})
	command.Flags().BoolVar(&force, "force", true, "start one whether or not a trigger calls for it")
	command.Flags().BoolVar(&intent.All, "all", false, "run every machine, up to date or not")
	command.Flags().StringSliceVar(&intent.Limit, "limit", nil, "run the machines that these Ansible patterns select, up to date or not, and no others")
	command.Flags().StringVar(&intent.Plan, "plan", "", "refuse to ship anything but what apply --plan saved with this id")
	addCommitFlags(command, &intent)
	return command
}

const noFetchUsage = "take the commit that the server has, without asking the repository"

func addCommitFlags(command *cobra.Command, intent *fleet.Intent) {
	intent.Pushed = true // or a pipeline would take an older commit's success for its own
	command.Flags().StringVar(&intent.Commit, "commit", "", "refuse to run any other commit")
	command.Flags().BoolVar(&intent.NoFetch, "no-fetch", false, noFetchUsage)
}

// deciding is reporting for a command that calls carryOut.
func (r *rolloutCommands) deciding(use, short string, mostArgs int, get func(*call, []string) (rolloutAnswer, error)) *cobra.Command {
	command := r.reporting(use, short, mostArgs, get)
	command.Flags().BoolVar(&r.dryRun, "dry-run", false, "print what it would do, and start nothing")
	return command
}

// carryOut prints what an action would do, and starts exactly that. Only for --dry-run is the decision the result.
func (r *rolloutCommands) carryOut(c *call, set string, intent fleet.Intent) (rolloutAnswer, error) {
	decision, err := post[fleet.Decision](c, intent, set, "decide")
	if err != nil {
		return rolloutAnswer{}, err
	}
	key := document.KindNodeSet.Key(cmp.Or(c.environment, document.DefaultEnvironment), set)
	if r.dryRun {
		return rolloutAnswer{}, c.show(decision, func() { c.out.Decision(key, &decision.Value) })
	}
	c.log.Decision(key, &decision.Value)
	intent.Decision = decision.Value.ID
	return post[rollout.Rollout](c, intent, set, "act")
}

func (r *rolloutCommands) onRollout(use, short string, do func(*call, rolloutAnswer) (rolloutAnswer, error)) *cobra.Command {
	return r.reporting(use, short, 2, func(c *call, args []string) (rolloutAnswer, error) {
		found, err := c.findRollout(c.environment, args...)
		if err != nil {
			return found, err
		}
		return do(c, found)
	})
}

func (r *rolloutCommands) action(name, short string) *cobra.Command {
	return r.onRollout(name+" NODESET [VERSION]", short, func(c *call, found rolloutAnswer) (rolloutAnswer, error) {
		return post[rollout.Rollout](c, struct{}{}, found.Value.NodeSet, "rollouts", strconv.Itoa(found.Value.Version), name)
	})
}

func (r *rolloutCommands) rollback() *cobra.Command {
	const short = "Ship an earlier rollout again; by default the last good one before the latest change"
	return r.deciding("rollback NODESET [VERSION]", short, 2, func(c *call, args []string) (rolloutAnswer, error) {
		intent := fleet.Intent{Kind: rollout.KindRollback}
		if len(args) > 1 {
			version, err := strconv.Atoi(args[1])
			if err != nil || version < 1 {
				return rolloutAnswer{}, fmt.Errorf("%.40q is not the number of a rollout; rollcall get rollouts %s lists them", args[1], args[0])
			}
			intent.ToVersion = version
		}
		return r.carryOut(c, args[0], intent)
	})
}

func (r *rolloutCommands) log() *cobra.Command {
	var machine string
	command := r.command("log NODESET [VERSION]", "Print a rollout's log so far", 2, func(c *call, args []string) error {
		found, err := c.findRollout(c.environment, args...)
		if err = errors.Join(err, c.checkFormat("text")); err != nil {
			return err
		}
		return c.download(client.Get(c.environment, nodeSetsList, args[0], "rollouts", strconv.Itoa(found.Value.Version), "log").With("machine", machine))
	})
	command.Flags().StringVar(&machine, "machine", "", "print only this machine's lines")
	return command
}

func (r *rolloutCommands) baseline() *cobra.Command {
	return r.command("baseline NODESET", "Record every node as up to date, without running anything", 1, func(c *call, args []string) error {
		answer, err := client.Call[struct{ Recorded int }](c.Context(), c.server, client.Send(http.MethodPost, c.environment, nodeSetsList, args[0], "baseline"))
		if err != nil {
			return err
		}
		return c.show(answer, func() {
			fmt.Fprintf(c.OutOrStdout(), "Recorded %s as up to date. Nothing was run.\n", english.Plural(answer.Value.Recorded, "machine", ""))
		})
	})
}

// post sends a body to a route below a node set.
func post[T any](c *call, body any, path ...string) (client.Answer[T], error) {
	return send[T](c, client.Send(http.MethodPost, c.environment, append([]string{nodeSetsList}, path...)...), body)
}

// findRollout returns the rollout that a node set and a version name or, without a version, the latest.
func (c *call) findRollout(environment string, args ...string) (rolloutAnswer, error) {
	if len(args) == 1 {
		status, err := client.Call[fleet.Status](c.Context(), c.server, client.Get(environment, nodeSetsList, args[0], "status"))
		if err != nil {
			return rolloutAnswer{}, err
		}
		if status.Value.Latest == nil {
			return rolloutAnswer{}, fmt.Errorf("%s has had no rollout; start one with rollcall rollout %[1]s", args[0])
		}
		args = []string{args[0], strconv.Itoa(status.Value.Latest.Version)}
	}
	return client.Call[rollout.Rollout](c.Context(), c.server, client.Get(environment, nodeSetsList, args[0], "rollouts", args[1]))
}
