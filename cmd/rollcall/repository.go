package main

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"rollcall/cmd/rollcall/client"
	"rollcall/domain/document"
	"rollcall/domain/fleet"
)

var repositoriesList = document.KindRepository.Plural()

func repositoryCommand() *cobra.Command {
	var r remote
	command := &cobra.Command{Use: "repository", Short: "Sync a connected repository, or plan one of its branches"}
	r.addFlags(command, "text, json or, for plan, markdown")
	for _, sub := range []*cobra.Command{
		r.simple("status NAME", "Show the commit that is saved, and why a newer one is not", (*call).repositoryStatus),
		r.simple("hand-over NAME USER", "Give it another owner", func(c *call, args []string) error {
			_, err := send[struct{}](c, client.Send(http.MethodPut, "", repositoriesList, args[0], "owner"), map[string]string{"owner": args[1]})
			return err
		}),
		syncCommand(&r), refPlanCommand(&r),
	} {
		sub.Args, sub.ValidArgsFunction = cobra.ExactArgs(len(strings.Fields(sub.Use))-1), r.completing(repositoriesList)
		command.AddCommand(sub)
	}
	return command
}

func (c *call) repositoryStatus(args []string) error {
	status, err := client.Call[fleet.RepositoryStatus](c.Context(), c.server, client.Get("", repositoriesList, args[0], "status"))
	if err != nil {
		return err
	}
	err = c.show(status, func() {
		if saved := status.Value; saved.Commit != "" {
			c.out.Commit(fleet.Commit{ID: saved.Commit, Author: saved.Author, Subject: saved.Subject})
		} else {
			fmt.Fprintln(c.OutOrStdout(), "No commit is saved yet.")
		}
	})
	if failure := status.Value.Failure; failure != nil {
		return failure.Refusal()
	}
	return err
}

func syncCommand(r *remote) *cobra.Command {
	var w waiting
	command := r.simple("sync NAME", "Read its branch and save it now, all or none", func(c *call, args []string) error {
		plan, err := send[fleet.Plan](c, client.Send(http.MethodPost, "", repositoriesList, args[0], "sync"), nil)
		if err != nil {
			return err
		}
		c.warn(plan.Value.Warnings)
		if err := c.show(plan, func() { c.out.Plan(&plan.Value, "Saved") }); err != nil {
			return err
		}
		return c.followUp(&plan.Value, w)
	})
	w.addFlags(command)
	return command
}

func refPlanCommand(r *remote) *cobra.Command {
	var (
		ref      fleet.Ref
		flags    rehearsing
		rehearse bool
	)
	command := &cobra.Command{
		Use:   "plan NAME REF",
		Short: "Show what a branch, a commit or a pull request would do",
		RunE: r.connected(func(c *call, args []string) error {
			if err := errors.Join(c.checkFormat("text", "json", "markdown"), c.refuseEmpty("environment")); err != nil {
				return err
			}
			if ref.Ref = args[1]; ref.Ref == "" {
				return errors.New("the ref is empty; give one such as refs/pull/7/head")
			}
			planned, err := send[fleet.RefPlan](c, client.Send(http.MethodPost, "", repositoriesList, args[0], "plan"), ref)
			if err != nil {
				return err
			}
			c.log.Commit(planned.Value.Commit)
			c.warn(planned.Value.Warnings)
			var rehearsals []rehearsalAnswer
			if rehearse {
				ref.Ref = planned.Value.Commit.ID // the ref may have moved on
				if rehearsals, err = c.rehearseRef(args[0], ref, &flags); err != nil {
					return err
				}
			}
			plan := client.Answer[fleet.Plan]{Value: *planned.Value.Plan, JSON: planned.JSON}
			return errors.Join(c.showPlan(plan, rehearsals), statusOf(rehearsals, false))
		}),
	}
	flags.addFlags(command)
	command.Flags().BoolVar(&rehearse, "rehearse", false, "also run the ref's playbooks in check mode, which takes an operator")
	command.Flags().StringVar(&ref.Environment, "environment", "", "the only environment to look at")
	return command
}

func (c *call) rehearseRef(repository string, ref fleet.Ref, flags *rehearsing) ([]rehearsalAnswer, error) {
	sample, err := flags.amount()
	if err != nil {
		return nil, err
	}
	request := client.Send(http.MethodPost, "", repositoriesList, repository, "rehearse")
	started, err := send[struct{ Rehearsals []fleet.StartedRehearsal }](c, request, struct {
		fleet.Ref
		Sample document.Amount `json:"sample,omitzero"`
	}{ref, sample})
	if err != nil {
		return nil, err
	}
	return c.awaitRehearsals(started.Value.Rehearsals, &flags.waiting)
}
