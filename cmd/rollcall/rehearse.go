package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"rollcall/cmd/rollcall/client"
	"rollcall/cmd/rollcall/terminal"
	"rollcall/domain/document"
	"rollcall/domain/fleet"
	"rollcall/domain/rehearsal"
	"rollcall/domain/rollout"
)

type rehearsalAnswer = client.Answer[*rehearsal.Rehearsal]

// rehearsing is the flags of a command that waits for rehearsals.
type rehearsing struct {
	waiting
	sample string
}

func (r *rehearsing) addFlags(command *cobra.Command) {
	command.Flags().StringVar(&r.sample, "sample", "", "rehearse on this many machines, such as 5 or 10%, and on one at least for each distinct change")
	command.Flags().DurationVar(&r.timeout, "timeout", 0, "cancel the rehearsal and exit with 4 after this long, such as 10m")
}

func (r *rehearsing) amount() (sample document.Amount, err error) {
	if r.sample == "" {
		return sample, nil
	}
	if err := sample.UnmarshalText([]byte(r.sample)); err != nil {
		return sample, fmt.Errorf("--sample: %w", err)
	}
	return sample, nil
}

func rehearseCommand() *cobra.Command {
	var (
		r        remote
		flags    rehearsing
		request  fleet.RehearsalRequest
		detailed bool
		noFetch  bool
	)
	command := &cobra.Command{
		Use:               "rehearse NODESET [ID]",
		Short:             "Show what rolling out would change on each machine; with an ID, show an earlier rehearsal",
		Args:              cobra.MatchAll(needsName("a node set"), cobra.MaximumNArgs(2)),
		ValidArgsFunction: r.completing(nodeSetsList),
		RunE: r.connected(func(c *call, args []string) (err error) {
			request.Pushed = !noFetch
			request.Sample, err = flags.amount()
			if err := errors.Join(err, c.checkFormat("text", "json", "markdown"), c.refuseEmpty("limit", "sample")); err != nil {
				return err
			}
			found, err := c.rehearse(args, request, &flags.waiting)
			if err != nil {
				return err
			}
			if c.format == "markdown" {
				fmt.Fprint(c.OutOrStdout(), terminal.RehearsalMarkdown(found.Value))
			} else if err := c.show(found, func() { c.out.Rehearsal(found.Value) }); err != nil {
				return err
			}
			return statusOf([]rehearsalAnswer{found}, detailed)
		}),
	}
	r.addFlags(command, "text, json or markdown")
	r.addEnvironmentFlag(command)
	flags.addFlags(command)
	command.Flags().StringSliceVar(&request.Limit, "limit", nil, "rehearse on the machines that these Ansible patterns select, up to date or not")
	command.Flags().BoolVar(&noFetch, "no-fetch", false, noFetchUsage)
	command.Flags().BoolVar(&detailed, "detailed-exitcode", false, "exit with 2 unless it saw every machine, foresaw everything and found no effect")
	return command
}

func (c *call) rehearse(args []string, request fleet.RehearsalRequest, w *waiting) (rehearsalAnswer, error) {
	if len(args) > 1 {
		return c.awaitRehearsal(fleet.StartedRehearsal{NodeSet: args[0], Environment: c.environment, ID: args[1]}, w)
	}
	started, err := post[fleet.StartedRehearsal](c, request, args[0], "rehearsals")
	if err != nil {
		return rehearsalAnswer{}, err
	}
	found, err := c.awaitRehearsals([]fleet.StartedRehearsal{started.Value}, w)
	if err != nil {
		return rehearsalAnswer{}, err
	}
	return found[0], nil
}

// rehearseInput rehearses what a plan was made from.
func (c *call) rehearseInput(request client.Request, flags *rehearsing) ([]rehearsalAnswer, error) {
	request.Path = []string{"rehearse"}
	started, err := client.Call[struct{ Rehearsals []fleet.StartedRehearsal }](c.Context(), c.server, request.With("sample", flags.sample))
	if err != nil {
		return nil, err
	}
	return c.awaitRehearsals(started.Value.Rehearsals, &flags.waiting)
}

// awaitRehearsals cancels those that it gives up on, since nobody is left to read them.
func (c *call) awaitRehearsals(started []fleet.StartedRehearsal, w *waiting) ([]rehearsalAnswer, error) {
	answers := make([]rehearsalAnswer, len(started))
	for i := range started {
		var err error
		if answers[i], err = c.awaitRehearsal(started[i], w); err == nil {
			continue
		}
		ctx, stop := context.WithTimeout(context.WithoutCancel(c.Context()), 10*time.Second)
		for _, left := range started[i:] {
			_, _ = c.server.Do(ctx, client.Send(http.MethodPost, left.Environment, nodeSetsList, left.NodeSet, "rehearsals", left.ID, "cancel")) // it may have ended
		}
		stop()
		return nil, err
	}
	return answers, nil
}

func (c *call) awaitRehearsal(started fleet.StartedRehearsal, w *waiting) (rehearsalAnswer, error) {
	ctx, cancel := w.limit(c.Context())
	defer cancel()
	defer c.log.EndProgress()
	request := client.Get(started.Environment, nodeSetsList, started.NodeSet, "rehearsals", started.ID)
	for answered := time.Now(); ; time.Sleep(pollEvery) {
		last, err := client.Call[*rehearsal.Rehearsal](ctx, c.server, request)
		switch {
		case errors.Is(ctx.Err(), context.DeadlineExceeded):
			c.log.EndProgress()
			c.PrintErrf("The rehearsal of %s took longer than --timeout allows.\n", terminal.Plain(started.NodeSet))
			return last, exitStatus(exitTimedOut)
		case ctx.Err() != nil:
			return last, exitStatus(1)
		case err == nil && !last.Value.Phase.Active():
			return last, nil
		case err == nil:
			answered = time.Now()
			c.log.RehearsalProgress(last.Value)
		case !errors.Is(err, client.ErrUnavailable) || time.Since(answered) > outlasts:
			return last, err
		}
	}
}

// statusOf fails for a rehearsal that did not succeed, which has said why.
func statusOf(rehearsals []rehearsalAnswer, detailed bool) (status error) {
	for _, r := range rehearsals {
		if r.Value.Phase != rollout.Succeeded {
			return exitStatus(1)
		}
		if detailed && !r.Value.Harmless() {
			status = exitStatus(exitChanges)
		}
	}
	return status
}

// showPlan prints a plan, and its rehearsals unless those are nil.
func (c *call) showPlan(plan client.Answer[fleet.Plan], answers []rehearsalAnswer) error {
	rehearsals := make([]*rehearsal.Rehearsal, len(answers))
	for i, answer := range answers {
		rehearsals[i] = answer.Value
	}
	switch {
	case c.format == "markdown":
		fmt.Fprint(c.OutOrStdout(), terminal.Markdown(&plan.Value, rehearsals))
	case c.format == "text":
		c.out.Plan(&plan.Value, "Plan:")
		for _, r := range rehearsals {
			fmt.Fprintln(c.OutOrStdout())
			c.out.Rehearsal(r)
		}
	case answers == nil:
		return printJSON(c.Command, plan)
	default:
		var fields map[string]json.RawMessage
		encoded, err := json.Marshal(answers)
		if err := errors.Join(err, json.Unmarshal(plan.JSON, &fields)); err != nil {
			return err
		}
		fields["rehearsals"] = encoded
		return printJSON(c.Command, fields)
	}
	return nil
}

func (r *rolloutCommands) effects() *cobra.Command {
	return r.command("effects NODESET [VERSION]", "Show what a rollout really changed, and its surprises", 2, func(c *call, args []string) error {
		found, err := c.findRollout(c.environment, args...)
		if err != nil {
			return err
		}
		request := client.Get(c.environment, nodeSetsList, args[0], "rollouts", strconv.Itoa(found.Value.Version), "effects")
		report, err := client.Call[rehearsal.Report](c.Context(), c.server, request)
		if err != nil {
			return err
		}
		return c.show(report, func() {
			c.out.Rollout(&found.Value)
			c.out.Effects(report.Value)
		})
	})
}
