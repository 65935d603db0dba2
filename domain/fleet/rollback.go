package fleet

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/paging"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

const causeRollback = "Rollback"

// RollbackRequest asks for a rollback.
type RollbackRequest struct {
	// ToVersion is by default the last successful rollout before the latest.
	ToVersion int `json:"toVersion,omitempty"`
	// EarlierSecrets ships the secret values that that rollout did, not the current ones.
	EarlierSecrets bool `json:"earlierSecrets,omitempty"`
}

// Rollback starts a rollout of an earlier one's revision, and leaves the documents
// alone. That reruns the earlier configuration: it cannot undo what no playbook manages.
func (s *Service) Rollback(ctx context.Context, set document.Key, request RollbackRequest) (started *rollout.Rollout, err error) {
	err = s.update(ctx, set, func(tx Tx) error {
		target, err := rollbackTarget(ctx, tx, set, request.ToVersion)
		if err != nil {
			return err
		}
		record := rollbackTo(target)
		if !request.EarlierSecrets {
			if record.Frozen, err = s.withCurrentSecrets(ctx, tx, target.Frozen); err != nil {
				return err
			}
		}
		started = &record.Rollout
		return s.start(ctx, tx, set, record, Selection{})
	})
	if err != nil {
		return nil, err
	}
	return started, nil
}

// RollbackTarget returns the rollout that Rollback goes back to by default, or nil.
func (s *Service) RollbackTarget(ctx context.Context, set document.Key) (*rollout.Rollout, error) {
	return view(ctx, s, set, func(tx Tx) (*rollout.Rollout, error) {
		switch target, err := rollbackTarget(ctx, tx, set, 0); {
		case err == nil:
			return &target.Rollout, nil
		case fault.Is(err, fault.Invalid):
			return nil, nil
		default:
			return nil, err
		}
	})
}

func rollbackTarget(ctx context.Context, tx Tx, set document.Key, version int) (*Record, error) {
	if _, err := tx.NodeSet(ctx, set); err != nil {
		return nil, err
	}
	latest, err := tx.LastRollout(ctx, set, paging.Newest)
	var target *Record
	switch {
	case err != nil:
		return nil, err
	case version != 0:
		target, err = tx.Rollout(ctx, set, version)
	case latest != nil:
		target, err = lastSuccessBefore(ctx, tx, latest)
	}
	switch {
	case err != nil:
		return nil, err
	case target == nil:
		return nil, fault.New(fault.Invalid, "%s has no earlier rollout that succeeded; correct its documents and roll out, or give toVersion.", set)
	case target.Former:
		return nil, fault.New(fault.Invalid, "Rollout %d belongs to an earlier %s, which was deleted; choose a rollout of this one.", version, set)
	case target.Job != nil:
		return nil, fault.New(fault.Invalid, "Version %d of %s is a job, which shipped nothing; choose a rollout.", version, set)
	case target.Version == latest.Version:
		return nil, fault.New(fault.Invalid, "Rollout %d is the latest of %s; choose an earlier one.", version, set)
	}
	return target, nil
}

// lastSuccessBefore looks past the rollouts that only replaced VMs, since going back from one would change nothing.
func lastSuccessBefore(ctx context.Context, tx Tx, latest *Record) (_ *Record, err error) {
	for latest.mends() {
		if latest, err = tx.LastRollout(ctx, latest.Key(), latest.Version); latest == nil {
			return nil, err
		}
	}
	return tx.LastRollout(ctx, latest.Key(), latest.Version, rollout.Succeeded)
}

func rollbackTo(target *Record) *Record {
	return &Record{Frozen: target.Frozen, Rollout: rollout.Rollout{
		Message:  fmt.Sprintf("rollback to version %d", target.Version),
		Causes:   []rollout.Cause{{Type: causeRollback}},
		Rollback: &rollout.Rollback{ToVersion: target.Version},
	}}
}

// rollBackFailure starts the rollback that a failed rollout's policy asks for. A failed rollback stops.
func (s *Service) rollBackFailure(ctx context.Context, tx Tx, failed *Record) error {
	if failed.Phase != rollout.Failed || !failed.Policy.RollsBack() || failed.Job != nil || failed.Rollback != nil || failed.mends() {
		return nil
	}
	say := func(text string) error {
		return tx.AddLines(ctx, &failed.Rollout, []rollout.Line{{At: s.config.Now(), Text: text}})
	}
	target, touched, err := wayBack(ctx, tx, failed)
	if err != nil {
		return err
	}
	if target == nil {
		return say("No earlier rollout succeeded, so there is nothing to roll back to.")
	}
	record := rollbackTo(target)
	record.Author, record.Rollback.Automatic = SystemName, true
	if record.Frozen, err = s.withCurrentSecrets(ctx, tx, target.Frozen); err != nil {
		return err
	}
	// A refusal must not keep the failed rollout from ending.
	if err := s.start(ctx, tx, failed.Key(), record, Selection{touched: touched}); fault.IsRefusal(err) {
		return say("The rollback could not start: " + err.Error())
	} else if err != nil {
		return err
	}
	return say(fmt.Sprintf("Rollout %d rolls back to version %d.", record.Version, target.Version))
}

// wayBack returns the last good rollout before a failed one, or nil, and the machines
// that were touched since. A trial on a few machines is no way back.
func wayBack(ctx context.Context, tx Tx, failed *Record) (_ *Record, touched map[string]bool, err error) {
	touched = map[string]bool{}
	for record := failed; ; {
		if record.Good() {
			return record, touched, nil
		}
		if err := tx.LoadMachines(ctx, &record.Rollout); err != nil {
			return nil, nil, err
		}
		for _, visit := range record.Machines {
			if visit.State == rollout.StateDone || visit.State.Failure() || !visit.FinishedAt.IsZero() {
				touched[visit.Subject()] = true
			}
		}
		if record, err = tx.LastRollout(ctx, failed.Key(), record.Version); record == nil {
			return nil, nil, err
		}
	}
}

// withCurrentSecrets returns an earlier revision with today's secret values, so that
// a rollback brings back no password that has been rotated. A Secret that has since
// lost a value which the revision needs stays as it was.
func (s *Service) withCurrentSecrets(ctx context.Context, tx Tx, frozen Frozen) (Frozen, error) {
	earlier, err := decodeRevision(ctx, tx, frozen.Revision)
	if err != nil {
		return Frozen{}, err
	}
	frozen.Secrets = maps.Clone(frozen.Secrets)
	for name, references := range secretReferences(earlier) {
		stored, err := s.current(ctx, tx, document.KindSecret.Key("", name))
		if err != nil {
			return Frozen{}, err
		}
		if stored.Document == nil {
			continue
		}
		values := stored.Document.Spec.(*document.Secret).Values
		if slices.ContainsFunc(references, func(reference *inventory.SecretRef) bool { _, kept := values.Get(reference.Key); return !kept }) {
			continue
		}
		frozen.Secrets[name] = stored.Number
		for _, reference := range references {
			current, _ := values.Get(reference.Key)
			reference.Digest = s.config.Keys.Digest(current)
		}
	}
	blobs := blob.Batch{}
	head, _, err := encodeRevision(earlier, blobs)
	if err != nil || head.Revision == frozen.Revision {
		return frozen, err
	}
	frozen.Revision = head.Revision
	return frozen, tx.PutBlobs(ctx, blobs)
}

// secretReferences returns every place in a revision that stands for a secret value, by Secret.
func secretReferences(compiled *revision.Revision) map[string][]*inventory.SecretRef {
	references := map[string][]*inventory.SecretRef{}
	layers := slices.Clone(compiled.Inventory.Layers)
	for _, host := range compiled.Inventory.Hosts {
		layers = append(layers, host.Layers...)
	}
	for _, layer := range layers {
		for i, reference := range layer.Secrets {
			references[reference.Secret] = append(references[reference.Secret], &layer.Secrets[i])
		}
	}
	playbooks := slices.Concat(compiled.Playbooks, compiled.CheckPlaybooks)
	if compiled.RemovePlaybook != nil {
		playbooks = append(playbooks, *compiled.RemovePlaybook)
	}
	for _, playbook := range playbooks {
		for _, file := range playbook.Files {
			if file.Secret != nil {
				references[file.Secret.Secret] = append(references[file.Secret.Secret], file.Secret)
			}
		}
	}
	return references
}
