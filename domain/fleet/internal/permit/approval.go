package permit

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/internal/texts"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// PlaybookWriters returns who has saved a job's playbook since a recent job had it approved. The node set's own have the set's writers.
func PlaybookWriters(ctx context.Context, tx state.Tx, shipped *revision.Revision, playbook *revision.Playbook) (writers []string, _ error) {
	isSame := func(other revision.Playbook) bool { return other.Name == playbook.Name }
	recent, err := tx.Rollouts(ctx, shipped.Key(), paging.Request{})
	if err != nil || slices.ContainsFunc(slices.Concat(shipped.Playbooks, shipped.TemplatePlaybooks), isSame) {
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
			writers = texts.AppendNew(writers, version.Author)
		}
	}
	return writers, err
}

// mayWaiveApproval keeps an operator from going round the approvers: by dropping
// the rule, by deleting its node set, or by moving machines to a set without one.
func mayWaiveApproval(ctx context.Context, tx state.Tx, set ProposedSet) error {
	needed := set.After != nil && set.After.Policy.NeedsApproval()
	if needed && !set.After.Policy.WaivesApproval() {
		return nil
	}
	for _, origin := range slices.SortedFunc(maps.Keys(set.Origins), document.Key.Compare) {
		refusal := access.RequireOn(ctx, access.Approver, origin)
		if refusal == nil {
			continue
		}
		head, err := tx.NodeSet(ctx, origin)
		if err != nil && !fault.Is(err, fault.NotFound) {
			return err
		}
		saved, err := revisions.ReadShared(ctx, tx, head.Shared)
		if err != nil {
			return err
		}
		if saved.Policy.NeedsApproval() && (!needed || !saved.Policy.WaivesApproval()) {
			return fault.New(fault.Forbidden, "Rollouts to the machines of %s need approval, and this change would end that. %v", origin, refusal)
		}
	}
	return nil
}

// MayApprove refuses all but a second person. Unless revision is empty, it must be the one that the rollout ships.
func MayApprove(ctx context.Context, r *rollout.Rollout, revision string) error {
	switch approver := access.ActorOf(ctx).Name; {
	case !r.AwaitsApproval():
		return fault.New(fault.Conflict, "Rollout %d of %s needs no further approval.", r.Version, r.Key())
	case approver == r.Author:
		return fault.New(fault.Forbidden, "You are the author of this rollout; ask someone else to approve it.")
	case !r.MayApprove(approver):
		return fault.New(fault.Forbidden, "You wrote part of this change; ask someone else to approve it.")
	case r.AwaitsRehearsal():
		return fault.New(fault.Conflict, "Rollout %d of %s is being rehearsed; read rehearsal %s when it has ended, and approve then.", r.Version, r.Key(), r.Rehearsal.ID)
	case revision != "" && revision != r.Revision:
		return fault.New(fault.Conflict, "Rollout %d of %s ships another revision than the one that you saw; review it again.", r.Version, r.Key())
	}
	return nil
}

// WritersSoFar returns a copy of a state's writers. For one that the first release stored, those
// are the authors of the documents that the node set uses, since its last rollout that succeeded.
func WritersSoFar(ctx context.Context, tx state.Tx, set document.Key, triggers state.TriggerState) (map[string]int, error) {
	writers := map[string]int{}
	maps.Copy(writers, triggers.Writers)
	if triggers.Writers != nil || triggers.Serial == 0 {
		return writers, nil
	}
	good, err := tx.LastRollout(ctx, set, paging.Newest, rollout.Succeeded)
	for good != nil && (!good.Good() || good.Kind() != rollout.KindRollout) {
		good, err = tx.LastRollout(ctx, set, good.Version, rollout.Succeeded)
	}
	if err != nil {
		return nil, err
	}
	good = cmp.Or(good, new(state.Record))
	used, err := revisions.WithPlaybookReferences(ctx, tx, set)
	if err != nil {
		return nil, err
	}
	used[set] = true
	for key := range used {
		versions, err := tx.Versions(ctx, key, paging.Request{})
		if err != nil {
			return nil, err
		}
		for _, version := range versions.Items {
			if version.At.After(good.CreatedAt) {
				writers[version.Author] = good.Version
			}
		}
	}
	return writers, nil
}
