package plans

import (
	"context"
	"slices"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/pools"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/ipam"
	"rollcall/domain/revision"
)

// Draft is an edit that has been compiled: its plan, and all that saving it writes.
type Draft struct {
	Plan *Plan
	// Writes are the node sets and documents that saving it changes. Changes also has the other subjects that change with them.
	Writes, Changes []state.Subject
	basis           *basis
	// Proposal is what the right to save it depends on.
	Proposal permit.Proposal
	// Documents are those that it was compiled from, as they will be.
	Documents document.Set

	Versions []state.Version // one for each of Plan.Documents
	Sets     []*SetDraft
	Leases   []ipam.Lease
	Readings map[string]state.Reading // that are new, by playbook
	Tags     map[string]*TagDraft     // that change, by STREAM:TAG
	Feeds    []state.Feed             // that change, to be stored in this order
	Blobs    blob.Batch
	Further  []Work

	// Holdings are those that a repository's commit changes, and Unheld those that it ends.
	Holdings []state.Holding
	Unheld   []document.Key
	// Writers have had a hand in it, besides whoever saves it.
	Writers []string
	// Refusal, if it is set, is why it can only be looked at.
	Refusal error
}

// SetDraft is a node set that an edit reaches.
type SetDraft struct {
	Key document.Key
	// Before is the stored head, which is zero for a new set.
	Before state.Head
	// Machines are those whose rows change, unless they have been packed: see Rows.
	Machines []*state.Machine

	// The rest is zero for a deleted set. Head and Encoding are how After is stored.
	After      *revision.Revision
	Head       state.Head
	Encoding   *revisions.Encoding
	References document.References
	Judgement  *Judgement

	roster   *pools.Roster
	promoted promoted
	packed   []byte
	digest   string
}

// ChangesMachines reports whether a node set's machines get anything new. It also counts
// what reaches them only later: a pool's settings, and the playbooks that check or remove.
func (d *Draft) ChangesMachines(ctx context.Context, tx state.Tx, set *SetDraft) (bool, error) {
	planned := slices.ContainsFunc(d.Plan.NodeSets, func(plan NodeSetPlan) bool {
		return plan.Name == set.Key.Name && plan.Environment == set.Key.Environment && len(plan.Machines) > 0
	})
	if planned || set.Before.Shared == set.Head.Shared {
		return planned, nil
	}
	before, err := revisions.ReadShared(ctx, tx, set.Before.Shared)
	if err != nil {
		return false, err
	}
	if before.Pool != nil && set.After.Pool != nil && len(PoolChanges(before, set.After)) > 0 {
		return true, nil
	}
	same := func(a, b revision.Playbook) bool { return a.Digest == b.Digest }
	return !slices.EqualFunc(revisions.PlaybooksOf(before, nil), revisions.PlaybooksOf(set.After, nil), same), nil
}

// PlanOf returns a node set's part of the plan, and adds that if it has none.
func (d *Draft) PlanOf(set document.Key) *NodeSetPlan {
	i, found := d.findPlan(set)
	if !found {
		d.Plan.NodeSets = slices.Insert(d.Plan.NodeSets, i, newNodeSetPlan(set))
	}
	return &d.Plan.NodeSets[i]
}

func (d *Draft) findPlan(set document.Key) (int, bool) {
	return slices.BinarySearchFunc(d.Plan.NodeSets, set, func(plan NodeSetPlan, key document.Key) int {
		return document.KindNodeSet.Key(plan.Environment, plan.Name).Compare(key)
	})
}
