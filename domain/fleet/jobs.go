package fleet

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/paging"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// RunJob runs a playbook once on the named machines of a node set or, for none, on
// all. It takes the set's lock and obeys its guards, and changes no fingerprint. A
// dry run of the set's own playbooks also marks the machines that have drifted.
func (s *Service) RunJob(ctx context.Context, set document.Key, job rollout.Job, limit []string) (*rollout.Rollout, error) {
	return s.Act(ctx, set, Intent{Kind: rollout.KindJob, Job: &job, Limit: limit})
}

func checkJob(job rollout.Job) error {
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

// jobPlaybooks returns what a job, which may be nil, runs with a revision. The revision's
// own copy of a playbook comes first, so that a rollback of its text holds for jobs too.
func jobPlaybooks(job *rollout.Job, frozen Frozen, shipped *revision.Revision) []revision.Playbook {
	switch {
	case job != nil && job.Probe:
		return []revision.Playbook{rollout.Probe()}
	case frozen.Playbook == nil:
		return shipped.Playbooks
	}
	playbooks := playbooksOf(shipped, frozen.Playbook)
	i := slices.IndexFunc(playbooks, func(playbook revision.Playbook) bool { return playbook.Name == frozen.Playbook.Name })
	return playbooks[i : i+1]
}

// loadPlaybook adds the playbook that a job names to its cargo.
func (s *Service) loadPlaybook(ctx context.Context, tx Tx, st *standing, o order, c *cargo) (err error) {
	if o.Job.Playbook == "" {
		return nil
	}
	var own Frozen
	if o.waited != nil {
		own = o.waited.Frozen
	} else {
		own.Secrets = map[string]int{}
		if err := s.freezePlaybook(ctx, tx, &own, o.Job.Playbook); err != nil {
			return err
		}
	}
	withSecrets := func(frozen *Frozen) {
		secrets := map[string]int{}
		maps.Copy(secrets, own.Secrets)
		maps.Copy(secrets, frozen.Secrets)
		frozen.Secrets = secrets
	}
	withSecrets(&c.frozen)
	for i := range c.frozen.Live {
		withSecrets(&c.frozen.Live[i])
	}
	c.frozen.Playbook = &jobPlaybooks(o.Job, own, c.revision)[0]
	if o.waited != nil || !st.saved.Policy.NeedsApproval() {
		return nil
	}
	c.playbookWriters, err = playbookWriters(ctx, tx, c.revision, c.frozen.Playbook)
	return err
}

// playbookWriters returns who has saved a job's playbook since a recent job had it approved. The node set's own have the set's writers.
func playbookWriters(ctx context.Context, tx Tx, shipped *revision.Revision, playbook *revision.Playbook) (writers []string, _ error) {
	isSame := func(other revision.Playbook) bool { return other.Name == playbook.Name }
	recent, err := tx.Rollouts(ctx, shipped.Key(), paging.Request{})
	if err != nil || slices.ContainsFunc(shipped.Playbooks, isSame) {
		return nil, err
	}
	var approved time.Time
	for _, record := range slices.Backward(recent.Items) {
		if ran := record.Frozen.Playbook; record.Approval != nil && ran != nil && isSame(*ran) {
			if ran.Digest == playbook.Digest {
				return nil, nil
			}
			approved = record.CreatedAt
		}
	}
	versions, err := tx.Versions(ctx, document.KindPlaybook.Key("", playbook.Name), paging.Request{})
	for _, version := range versions.Items {
		if !version.At.Before(approved) {
			writers = appendNew(writers, version.Author)
		}
	}
	return writers, err
}

// reconsiderJob decides a job again if, while it waited, a rollout has changed what is live or a rollback has taken away what it would use.
func (w *worker) reconsiderJob(ctx context.Context, tx Tx, record *Record) error {
	latest, err := tx.LastRollout(ctx, w.set, paging.Newest)
	if latest == nil || record.Decision == nil || record.Job.Probe || latest.FinishedAt.Before(record.CreatedAt) {
		return err
	}
	past, err := w.readPast(ctx, tx, w.set)
	if err != nil || !past.RolledBack && record.Decision.Ships != rollout.ShipsLive {
		return err
	}
	o := order{Intent: Intent{Kind: rollout.KindJob, Job: record.Job, Limit: namesOf(record.Machines)}, causes: record.Causes, waited: record}
	if len(o.Limit) == 0 {
		return nil
	}
	resolved, err := w.resolveOrder(ctx, tx, w.set, o)
	if fault.IsRefusal(err) {
		failWith(record, err.Error())
		return nil
	} else if err != nil {
		return err
	}
	again := resolved.record
	record.Frozen, record.Revision, record.Digest = again.Frozen, again.Revision, again.Digest
	record.Decision.Ships, record.Decision.Reason = again.Decision.Ships, again.Decision.Reason
	record.SetMachines(again.Machines)
	if err := tx.DeleteRolloutMachines(ctx, &record.Rollout); err != nil {
		return err
	}
	return tx.PutRolloutMachines(ctx, &record.Rollout, record.Machines)
}

func describeJob(job rollout.Job) string {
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
func (s *Service) freezePlaybook(ctx context.Context, tx Tx, frozen *Frozen, name string) error {
	key := document.KindPlaybook.Key("", name)
	if err := mayUse(ctx, tx, key); err != nil {
		return err
	}
	var d draft
	d.input.Digest, d.input.Documents = s.config.Keys.Digest, document.Set{}
	if _, err := s.gatherReferenced(ctx, tx, d.input.Documents, []document.Key{key}); err != nil {
		return err
	}
	for named, doc := range d.input.Documents {
		if doc == nil {
			delete(d.input.Documents, named)
		} else if named.Kind == document.KindSecret && frozen.Secrets[named.Name] == 0 {
			version, err := tx.Version(ctx, named, 0)
			if err != nil {
				return err
			}
			frozen.Secrets[named.Name] = version.Number
		}
	}
	if err := s.gatherCommits(ctx, tx, &d); err != nil {
		return err
	}
	frozen.Playbook = new(revision.CompilePlaybook(d.input, name, fault.Position{Field: "playbook"}, &d.report))
	return d.report.Err()
}

// CorrectDrift gives each of a node set's drifted machines its live revision again, or returns nil if it has none.
func (s *Service) CorrectDrift(ctx context.Context, set document.Key) (*rollout.Rollout, error) {
	return s.Act(ctx, set, Intent{Kind: rollout.KindCorrection})
}
