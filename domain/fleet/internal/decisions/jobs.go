package decisions

import (
	"cmp"
	"context"
	"maps"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/inputs"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/internal/sources"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// loadPlaybook adds the playbook that a job names to its cargo.
func (c *Core) loadPlaybook(ctx context.Context, tx state.Tx, st *standing, o Order, load *cargo) (err error) {
	if o.Job.Playbook == "" {
		return nil
	}
	var own state.Frozen
	if o.waited != nil {
		own = o.waited.Frozen
	} else {
		own.Secrets = map[string]int{}
		if o.template != nil { // whose Secrets were checked when the node set listed it
			own.Passwords = o.template.passwords
		} else if err := permit.MayUse(ctx, tx, document.KindPlaybook.Key("", o.Job.Playbook)); err != nil {
			return err
		}
		if err := c.pinPlaybook(ctx, tx, st, &own, o); err != nil {
			return err
		}
		if o.byRunner() && !hasPlaybook(load.revision, o.Job.Playbook) {
			if err := refuseIfEdited(ctx, tx, st, load.revision, o.Job.Playbook); err != nil {
				return err
			}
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
	load.frozen.Passwords = own.Passwords
	if o.waited != nil || !st.saved.Policy.NeedsApproval() && (o.template == nil || !o.template.NeedsApproval()) {
		return nil
	}
	load.playbookWriters, err = permit.PlaybookWriters(ctx, tx, load.revision, load.frozen.Playbook)
	return err
}

// DescribeJob returns the message of a job.
func DescribeJob(job rollout.Job) string {
	switch {
	case job.Probe:
		return "reachability probe"
	case job.Check:
		return "dry run of " + cmp.Or(job.Template, job.Playbook, "the node set")
	default:
		return "job " + cmp.Or(job.Template, job.Playbook)
	}
}

// pinPlaybook adds a playbook as the node set takes it now, with the Secrets that it names, to what a job ships.
func (c *Core) pinPlaybook(ctx context.Context, tx state.Tx, st *standing, frozen *state.Frozen, o Order) (err error) {
	name := o.Job.Playbook
	key := document.KindPlaybook.Key("", name)
	var input revision.Input
	input.Digest, input.Documents = c.config.Keys.Digest, document.Set{}
	promoted, err := addPromoted(ctx, tx, st, key, input.Documents)
	if err != nil {
		return err
	}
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
	if input.Commits, err = sources.CommitsOf(ctx, tx, input.Documents, o.Readings); err != nil {
		return err
	}
	maps.Copy(input.Commits, promoted)
	var report fault.Report
	frozen.Playbook = new(revision.CompilePlaybook(input, name, fault.Position{Field: "playbook"}, &report))
	return report.Err()
}

// addPromoted adds a job's playbook and its VarSets where the node set takes them by promotion, and returns the playbook's commit.
func addPromoted(ctx context.Context, tx state.Tx, st *standing, playbook document.Key, docs document.Set) (map[string]revision.Commit, error) {
	if st.triggers.Promotion == nil {
		return nil, nil
	}
	versions, err := inputs.Read(ctx, tx, st.triggers.Inputs)
	if err != nil {
		return nil, err
	}
	shared, err := inputs.Upstream(ctx, tx, st.set)
	commits := map[string]revision.Commit{}
	for key, version := range versions {
		if !shared[key] || key != playbook && key.Kind != document.KindVarSet {
			continue
		}
		doc, commit, err := version.Open(ctx, tx, key)
		if err != nil {
			return nil, err
		}
		docs[key] = doc
		if key == playbook {
			commits[key.Name] = commit
		}
	}
	return commits, err
}

// Reconsider returns another decision for a job that has waited, or nil. It takes one if a rollout
// has changed what is live meanwhile, or a rollback has taken away what the job would use.
func (c *Core) Reconsider(ctx context.Context, tx state.Tx, job *state.Record) (*Resolution, error) {
	latest, err := tx.LastRollout(ctx, job.Key(), paging.Newest)
	if latest == nil || job.Decision == nil || job.Job.Probe || len(job.Machines) == 0 || latest.FinishedAt.Before(job.CreatedAt) {
		return nil, err
	}
	past, err := c.readPast(ctx, tx, job.Key())
	if err != nil || !past.RolledBack && job.Decision.Ships != rollout.ShipsLive {
		return nil, err
	}
	intent := Intent{Kind: rollout.KindJob, Job: job.Job, Limit: state.NamesOf(job.Machines)}
	return c.Resolve(ctx, tx, job.Key(), Order{Intent: intent, Causes: job.Causes, waited: job})
}
