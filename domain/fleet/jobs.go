package fleet

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
	"rollcall/domain/trigger"
)

// RunJob runs a playbook once on the named machines of a node set or, for none, on
// all. It takes the set's lock and obeys its guards, and changes no fingerprint. A
// dry run of the set's own playbooks also marks the machines that have drifted.
func (s *Service) RunJob(ctx context.Context, set document.Key, job rollout.Job, limit []string) (started *rollout.Rollout, err error) {
	err = s.update(ctx, set, func(tx Tx) error {
		started, err = s.startJob(ctx, tx, set, job, limit, rollout.Cause{Type: trigger.Manual})
		return err
	})
	return started, err
}

func (s *Service) startJob(ctx context.Context, tx Tx, set document.Key, job rollout.Job, limit []string, cause rollout.Cause) (*rollout.Rollout, error) {
	frozen, err := freeze(ctx, tx, set)
	if err != nil {
		return nil, err
	}
	switch {
	case job.Probe && (job.Playbook != "" || job.Check || len(job.Tags) > 0 || len(job.ExtraVars) > 0):
		return nil, fault.New(fault.Invalid, "A probe runs no playbook; ask for it with only a limit.")
	case job.Playbook == "" && !job.Check && !job.Probe:
		return nil, fault.New(fault.Invalid, "Name a playbook, or set check for a dry run of the node set's own, or probe to see which machines answer.")
	case slices.ContainsFunc(job.Tags, func(tag string) bool { return strings.TrimSpace(tag) == "" || strings.Contains(tag, ",") }):
		return nil, fault.New(fault.Invalid, "A tag is one word; list each by itself.")
	case job.Playbook != "":
		if err := s.freezePlaybook(ctx, tx, &frozen, job.Playbook); err != nil {
			return nil, err
		}
	}
	record := &Record{Frozen: frozen, Rollout: rollout.Rollout{Message: describeJob(job), Causes: []rollout.Cause{cause}, Job: &job}}
	if err := s.start(ctx, tx, set, record, Selection{Limit: limit}); err != nil {
		return nil, err
	}
	return &record.Rollout, nil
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

// CorrectDrift starts a rollout of a node set's drifted machines, or returns nil if it has none.
func (s *Service) CorrectDrift(ctx context.Context, set document.Key) (*rollout.Rollout, error) {
	drifted, err := view(ctx, s, set, func(tx Tx) (names []string, err error) {
		if _, err := tx.NodeSet(ctx, set); err != nil {
			return nil, err
		}
		machines, err := tx.MachinesOf(ctx, set)
		for _, machine := range machines {
			if machine.Drifted && !machine.Retiring() {
				names = append(names, machine.Name)
			}
		}
		return names, cmp.Or(err, mayChange(ctx, set))
	})
	if err != nil || len(drifted) == 0 {
		return nil, err
	}
	return s.Instantiate(ctx, set, Request{Force: true, Selection: Selection{Limit: drifted}})
}
