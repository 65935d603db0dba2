package main

import (
	"cmp"
	"errors"
	"net/http"
	"slices"

	"github.com/spf13/cobra"

	"rollcall/cmd/rollcall/client"
	"rollcall/domain/dialect"
	"rollcall/domain/document"
	"rollcall/domain/fleet"
	"rollcall/domain/rollout"
	"rollcall/handlers/upload"
)

func planCommand() *cobra.Command {
	var (
		in                          input
		r                           remote
		flags                       rehearsing
		detailed, pending, rehearse bool
	)
	command := &cobra.Command{
		Use:   "plan -f PATH",
		Short: "Show what saving documents or an inventory would do to each machine",
		Args:  cobra.NoArgs,
		RunE: r.connected(func(c *call, _ []string) error {
			_, err := flags.amount()
			if err := errors.Join(err, c.checkFormat("text", "json", "markdown")); err != nil {
				return err
			}
			if !rehearse && (flags.sample != "" || flags.timeout > 0) {
				return errors.New("--sample and --timeout are for a rehearsal; add --rehearse")
			}
			plan, request, err := c.submit(&in, "", "plan")
			var rehearsals []rehearsalAnswer
			if err == nil && rehearse {
				rehearsals, err = c.rehearseInput(request, &flags)
			}
			if err != nil {
				return err
			}
			if err := errors.Join(c.showPlan(plan, rehearsals), statusOf(rehearsals, false)); err != nil {
				return err
			}
			if (detailed || pending) && hasChanges(&plan.Value, pending) {
				return exitStatus(exitChanges)
			}
			return nil
		}),
	}
	in.addSavingFlags(command)
	r.addFlags(command, "text, json or markdown")
	flags.addFlags(command)
	command.Flags().BoolVar(&rehearse, "rehearse", false, "also run the playbooks in check mode, and show what would change on the machines")
	command.Flags().BoolVar(&detailed, "detailed-exitcode", false, "exit with 2 if a document would change, or a machine lacks a commit")
	command.Flags().BoolVar(&pending, "pending", false, "like --detailed-exitcode, but also exit with 2 if any machine is out of date")
	return command
}

// hasChanges does not go by the machines that a commit reconfigures, since the plan has those only until the server has seen it.
func hasChanges(plan *fleet.Plan, countPending bool) bool {
	changes, inGit := len(plan.Documents) > 0, map[document.Key]bool{}
	for _, outlook := range plan.Outlook {
		changes = changes || outlook.Behind > 0 || countPending && outlook.Pending > 0
		inGit[outlook.Key()] = len(outlook.Commits) > 0
	}
	for _, set := range plan.NodeSets {
		usesGit, isSubject := inGit[document.KindNodeSet.Key(set.Environment, set.Name)]
		counts := func(machine fleet.MachinePlan) bool { return !usesGit || machine.Action != rollout.Reconfigure }
		changes = changes || isSubject && slices.ContainsFunc(set.Machines, counts)
	}
	return changes
}

func applyCommand() *cobra.Command {
	var (
		in       input
		r        remote
		w        waiting
		reviewed string
	)
	command := &cobra.Command{
		Use:   "apply -f PATH",
		Short: "Save documents or an inventory, all or none",
		Args:  cobra.NoArgs,
		RunE: r.connected(func(c *call, _ []string) error {
			// An unset variable in a CI job must not turn the check off.
			if c.Flags().Changed("plan") && reviewed == "" {
				return errors.New("--plan is empty; give the id from rollcall plan -o json")
			}
			if err := c.checkFormat("text", "json"); err != nil {
				return err
			}
			plan, _, err := c.submit(&in, reviewed, "apply")
			if err != nil {
				return err
			}
			if err := c.show(plan, func() { c.out.Plan(&plan.Value, "Saved") }); err != nil {
				return err
			}
			return c.followUp(&plan.Value, w)
		}),
	}
	in.addSavingFlags(command)
	r.addFlags(command, "text or json")
	w.addFlags(command)
	command.Flags().StringVar(&reviewed, "plan", "", "refuse unless the plan still has this id, from plan -o json; the next rollout is bound to it")
	return command
}

// submit sends the input as it is, so that the server's problems name the user's own files and lines.
func (c *call) submit(in *input, reviewed string, route ...string) (plan client.Answer[fleet.Plan], request client.Request, err error) {
	files, err := in.load(c.InOrStdin())
	if err != nil {
		return plan, request, err
	}
	if err := c.showColumns(dialect.TablesIn(in.Encoding, files)); err != nil {
		return plan, request, err
	}
	request = client.Send(http.MethodPost, cmp.Or(in.Environment, c.environment), route...).With("name", in.Name).With("encoding", in.Encoding)
	if in.Add {
		request = request.With("add", "true")
	}
	contentType, body, err := upload.Upload{Files: files, VaultPassword: in.VaultPassword}.Encode()
	if err != nil {
		return plan, request, err
	}
	request.Body = body
	request.Header.Set("Content-Type", contentType)
	request.Header.Set("If-Match", cmp.Or(reviewed, "*"))
	plan, err = client.Call[fleet.Plan](c.Context(), c.server, request)
	c.warn(plan.Value.Warnings)
	return plan, request, err
}

func (c *call) showColumns(tables []dialect.Table) error {
	for _, table := range tables {
		rows := [][]string{{"COLUMN OF " + table.File, "IS READ AS", "FIRST VALUE"}}
		for _, column := range table.Columns {
			rows = append(rows, []string{column.Header, column.Meaning, column.Example})
		}
		if err := c.log.Table(append(rows, nil)); err != nil {
			return err
		}
	}
	return nil
}
