package fleet

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/paging"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// noteWriters records who is saving a change to what a node set's machines get, and who moved the tags whose images it takes.
func noteWriters(ctx context.Context, tx Tx, d *draft, set *setDraft) (err error) {
	j := set.judgement
	if j.state.Writers, err = writersSoFar(ctx, tx, set.key, j.state); err != nil {
		return err
	}
	changes, err := d.changesMachines(ctx, tx, set)
	if !changes || j.shipped {
		return err
	}
	latest, err := tx.LastRollout(ctx, set.key, paging.Newest)
	if err != nil {
		return err
	}
	after := 0
	if latest != nil {
		after = latest.Version
	}
	j.state.Writers[access.ActorOf(ctx).Name] = after
	for target, image := range j.decision.Images {
		if image.Last == j.state.Images[target].Last {
			continue
		}
		stream, name, _ := strings.Cut(image.From, ":")
		tag, err := tagIfAny(ctx, tx, stream, name)
		if err != nil {
			return err
		}
		j.state.Writers[tag.By] = after
	}
	delete(j.state.Writers, SystemName)
	delete(j.state.Writers, "")
	return nil
}

// changesMachines also counts what reaches machines only later: a pool's settings, and the playbooks that check or remove.
func (d *draft) changesMachines(ctx context.Context, tx Tx, set *setDraft) (bool, error) {
	planned := slices.ContainsFunc(d.plan.NodeSets, func(plan NodeSetPlan) bool {
		return plan.Name == set.key.Name && plan.Environment == set.key.Environment && len(plan.Machines) > 0
	})
	if planned || set.before.Shared == set.head.Shared {
		return planned, nil
	}
	before, err := readShared(ctx, tx, set.before.Shared)
	if err != nil {
		return false, err
	}
	if before.Pool != nil && set.after.Pool != nil && len(poolChanges(before, set.after)) > 0 {
		return true, nil
	}
	return !slices.EqualFunc(playbooksOf(before, nil), playbooksOf(set.after, nil), func(a, b revision.Playbook) bool { return a.Digest == b.Digest }), nil
}

// writersSoFar returns a copy of a state's writers. For one that the first release stored, those
// are the authors of the documents that the node set uses, since its last rollout that succeeded.
func writersSoFar(ctx context.Context, tx Tx, set document.Key, state TriggerState) (map[string]int, error) {
	writers := map[string]int{}
	maps.Copy(writers, state.Writers)
	if state.Writers != nil || state.Serial == 0 {
		return writers, nil
	}
	good, err := tx.LastRollout(ctx, set, paging.Newest, rollout.Succeeded)
	for good != nil && (!good.Good() || good.Kind() != rollout.KindRollout) {
		good, err = tx.LastRollout(ctx, set, good.Version, rollout.Succeeded)
	}
	if err != nil {
		return nil, err
	}
	good = cmp.Or(good, new(Record))
	used, err := withPlaybookReferences(ctx, tx, set)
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
