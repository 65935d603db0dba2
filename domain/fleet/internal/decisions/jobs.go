package decisions

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/internal/sources"
	"rollcall/domain/fleet/state"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

func CheckJob(job rollout.Job) error {
	switch {
	case job.Probe && (job.Playbook != "" || job.Check || len(job.Tags) > 0 || len(job.ExtraVars) > 0):
		return fault.New(fault.Invalid, "A probe runs no playbook; ask for it with only a limit.")
	case job.Playbook == "" && !job.Check && !job.Probe:
		return fault.New(fault.Invalid, "Name a playbook, or set check for a dry run of the node set's own, or probe to see which machines answer.")
	case slices.ContainsFunc(job.Tags, func(tag string) bool { return strings.TrimSpace(tag) == "" || strings.Contains(tag, ",") }):
		return fault.New(fault.Invalid, "A tag is one word; list each by itself.")
	}
	return nil
}

// loadPlaybook adds the playbook that a job names to its cargo.
func (c *Core) loadPlaybook(ctx context.Context, tx state.Tx, st *standing, o Order, load *cargo) (err error) {
	if o.Job.Playbook == "" {
		return nil
	}
	var own state.Frozen
	if o.Waited != nil {
		own = o.Waited.Frozen
	} else {
		own.Secrets = map[string]int{}
		if err := c.freezePlaybook(ctx, tx, &own, o.Job.Playbook); err != nil {
			return err
		}
	}
	withSecrets := func(frozen *state.Frozen) {
		secrets := map[string]int{}
		maps.Copy(secrets, own.Secrets)
		maps.Copy(secrets, frozen.Secrets)
		frozen.Secrets = secrets
	}
	withSecrets(&load.frozen)
	for i := range load.frozen.Live {
		withSecrets(&load.frozen.Live[i])
	}
	load.frozen.Playbook = &revisions.JobPlaybooks(o.Job, own, load.revision)[0]
	if o.Waited != nil || !st.saved.Policy.NeedsApproval() {
		return nil
	}
	load.playbookWriters, err = permit.PlaybookWriters(ctx, tx, load.revision, load.frozen.Playbook)
	return err
}

func DescribeJob(job rollout.Job) string {
	switch {
	case job.Probe:
		return "reachability probe"
	case job.Check:
		return "dry run of " + cmp.Or(job.Playbook, "the node set")
	default:
		return "job " + job.Playbook
	}
}

// freezePlaybook adds a playbook as it is now, with the Secrets that it names, to what a job ships.
func (c *Core) freezePlaybook(ctx context.Context, tx state.Tx, frozen *state.Frozen, name string) (err error) {
	key := document.KindPlaybook.Key("", name)
	if err := permit.MayUse(ctx, tx, key); err != nil {
		return err
	}
	var input revision.Input
	input.Digest, input.Documents = c.config.Keys.Digest, document.Set{}
	if _, err := c.library.GatherReferenced(ctx, tx, input.Documents, []document.Key{key}); err != nil {
		return err
	}
	for named, doc := range input.Documents {
		if doc == nil {
			delete(input.Documents, named)
		} else if named.Kind == document.KindSecret && frozen.Secrets[named.Name] == 0 {
			version, err := tx.Version(ctx, named, 0)
			if err != nil {
				return err
			}
			frozen.Secrets[named.Name] = version.Number
		}
	}
	if input.Commits, err = sources.CommitsOf(ctx, tx, input.Documents, nil); err != nil {
		return err
	}
	var report fault.Report
	frozen.Playbook = new(revision.CompilePlaybook(input, name, fault.Position{Field: "playbook"}, &report))
	return report.Err()
}
