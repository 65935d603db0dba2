package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"rollcall/cmd/rollcall/client"
	"rollcall/domain/fleet"
	"rollcall/domain/rollout"
)

type rolloutAnswer = client.Answer[rollout.Rollout]

// rolloutCommands share their flags.
type rolloutCommands struct {
	remote
	waiting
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
		r.rollback(), r.log(), r.baseline(),
	)
	return root
}

// command returns one whose first argument is a node set.
func (r *rolloutCommands) command(use, short string, mostArgs int, run func(*call, []string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: cobra.MaximumNArgs(mostArgs),
		ValidArgsFunction: func(command *cobra.Command, _ []string, start string) ([]string, cobra.ShellCompDirective) {
			return r.completeNames(command, nodeSetsList, start)
		},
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
		if err != nil {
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
	var request struct {
		Force bool     `json:"force"`
		All   bool     `json:"all"`
		Limit []string `json:"limit,omitempty"`
	}
	command := r.reporting(use, short, 1, func(c *call, args []string) (rolloutAnswer, error) {
		if c.Flags().Changed("limit") && len(request.Limit) == 0 {
			return rolloutAnswer{}, errors.New("--limit is empty; name machines, or leave it out to run all that are out of date")
		}
		return c.post(request, args[0], "instantiate")
	})
	command.Flags().BoolVar(&request.Force, "force", true, "start one whether or not a trigger calls for it")
	command.Flags().BoolVar(&request.All, "all", false, "run every machine, up to date or not")
	command.Flags().StringSliceVar(&request.Limit, "limit", nil, "run these machines, up to date or not, and no others")
	return command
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
		return c.post(struct{}{}, found.Value.NodeSet, "rollouts", strconv.Itoa(found.Value.Version), name)
	})
}

func (r *rolloutCommands) rollback() *cobra.Command {
	return r.reporting("rollback NODESET [VERSION]", "Ship an earlier rollout again; by default the last that succeeded", 2, func(c *call, args []string) (rolloutAnswer, error) {
		request := map[string]int{}
		if len(args) > 1 {
			version, err := strconv.Atoi(args[1])
			if request["toVersion"] = version; err != nil || version < 1 {
				return rolloutAnswer{}, fmt.Errorf("%.40q is not the number of a rollout; rollcall get rollouts %s lists them", args[1], args[0])
			}
		}
		return c.post(request, args[0], "rollback")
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
func (c *call) post(body any, path ...string) (answer rolloutAnswer, err error) {
	request := client.Send(http.MethodPost, c.environment, append([]string{nodeSetsList}, path...)...)
	request.Header.Set("Content-Type", "application/json")
	if request.Body, err = json.Marshal(body); err != nil {
		return answer, err
	}
	return client.Call[rollout.Rollout](c.Context(), c.server, request)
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
