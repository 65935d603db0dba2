package fleet

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/rollout"
)

// RollbackRequest asks for a rollback.
type RollbackRequest struct {
	// ToVersion is by default the end of the good line if a machine has moved past that, and otherwise the one before.
	ToVersion int `json:"toVersion,omitempty"`
	// EarlierSecrets ships the secret values that that rollout did, not the current ones.
	EarlierSecrets bool `json:"earlierSecrets,omitempty"`
}

// Rollback starts a rollout of an earlier one's revision, and leaves the documents
// alone. That reruns the earlier configuration: it cannot undo what no playbook manages.
func (s *Service) Rollback(ctx context.Context, set document.Key, request RollbackRequest) (*rollout.Rollout, error) {
	return s.Act(ctx, set, Intent{Kind: rollout.KindRollback, ToVersion: request.ToVersion, EarlierSecrets: request.EarlierSecrets})
}

// RollbackTarget returns the rollout that Rollback goes back to by default, or nil.
func (s *Service) RollbackTarget(ctx context.Context, set document.Key) (*rollout.Rollout, error) {
	return view(ctx, s, set, func(tx Tx) (*rollout.Rollout, error) {
		if _, err := tx.NodeSet(ctx, set); err != nil {
			return nil, err
		}
		past, err := s.readPast(ctx, tx, set)
		if err != nil {
			return nil, err
		}
		strayed, err := s.strayed(ctx, tx, set, past)
		return past.WayBack(strayed), err
	})
}

// RollbackPlan returns what a rollback to a version would change on the machines as they are now.
func (s *Service) RollbackPlan(ctx context.Context, set document.Key, version int) (Difference, error) {
	difference := newDifference(set)
	decision, err := s.Decide(ctx, set, Intent{Kind: rollout.KindRollback, ToVersion: version})
	if err == nil {
		difference.Machines, difference.Untouched, difference.Pool = decision.Machines, decision.Untouched, decision.Pool
	}
	return difference, err
}

func (s *Service) rollbackTarget(ctx context.Context, tx Tx, st *standing, o order) (*Record, error) {
	if o.ToVersion == 0 {
		strayed, err := s.strayed(ctx, tx, st.set, st.past)
		if err != nil {
			return nil, err
		}
		target := st.WayBack(strayed || o.failed != nil)
		if target == nil {
			return nil, fault.New(fault.Conflict,
				"%s has no earlier rollout that reached all its machines, so there is nothing to roll back to; correct its documents and roll out.", st.set)
		}
		return st.record(target.Version), nil
	}
	target, err := tx.Rollout(ctx, st.set, o.ToVersion)
	switch {
	case err != nil:
		return nil, err
	case target.Former:
		return nil, fault.New(fault.Invalid, "Rollout %d belongs to an earlier %s, which was deleted; choose a rollout of this one.", o.ToVersion, st.set)
	case target.Job != nil:
		return nil, fault.New(fault.Invalid, "Version %d of %s is a job, which shipped nothing; choose a rollout.", o.ToVersion, st.set)
	case len(target.Frozen.Live) > 0:
		return nil, fault.New(fault.Invalid, "Rollout %d of %s gave each machine its own revision; choose one that shipped the same to all.", o.ToVersion, st.set)
	case target.Version == st.latest():
		return nil, fault.New(fault.Invalid, "Rollout %d is the latest of %s; choose an earlier one.", o.ToVersion, st.set)
	}
	return target, nil
}

// strayed reports whether a rollout that did not reach the whole set has left a machine past the end of the good line.
func (s *Service) strayed(ctx context.Context, tx Tx, set document.Key, p past) (bool, error) {
	end := p.End()
	if end == nil || len(p.Beyond) == 0 {
		return false, nil
	}
	if slices.ContainsFunc(p.Beyond, func(r *rollout.Rollout) bool { return r.Rollback != nil }) {
		return true, nil // it was on its way to the end, and has not got there
	}
	touched, err := touchedBy(ctx, tx, p.Beyond)
	if err != nil {
		return false, err
	}
	good, err := s.readRevision(ctx, tx, p.record(end.Last.Version).Frozen.Revision)
	if err != nil || len(touched) == 0 {
		return false, err
	}
	if good.Pool != nil { // a scaling or a repair may have taken away the VMs that had strayed
		r, err := readRoster(ctx, tx, set)
		if err != nil || len(r.moves(good, nil)) > 0 {
			return true, err
		}
		good = r.join(good, everyMember)
	}
	machines, err := tx.MachinesNamed(ctx, set.Environment, slices.Collect(maps.Keys(touched)))
	hosts := hostsByName(good.Inventory)
	return slices.ContainsFunc(machines, func(machine *Machine) bool {
		host := hosts[machine.Name]
		return machine.NodeSet == set.Name && (host == nil || machine.Applied.Fingerprint != good.Fingerprint(host))
	}), err
}

func touchedBy(ctx context.Context, tx Tx, rollouts []*rollout.Rollout) (map[string]bool, error) {
	touched := map[string]bool{}
	for _, r := range rollouts {
		if err := tx.LoadMachines(ctx, r); err != nil {
			return nil, err
		}
		for _, visit := range r.Machines {
			if visit.Touched() {
				touched[visit.Subject()] = true
			}
		}
	}
	return touched, nil
}

// rollBackFailure starts the rollback that a failed rollout's policy asks for. A failed rollback stops.
func (s *Service) rollBackFailure(ctx context.Context, tx Tx, failed *Record) error {
	if failed.Phase != rollout.Failed || !failed.Policy.RollsBack() || failed.Kind() != rollout.KindRollout {
		return nil
	}
	line := rollout.Line{At: s.config.Now()}
	started, err := s.start(ctx, tx, failed.Key(), order{Intent: Intent{Kind: rollout.KindRollback}, author: SystemName, failed: failed})
	switch {
	case fault.IsRefusal(err): // which must not keep the failed rollout from ending
		line.Text = "No rollback starts. " + err.Error()
	case err != nil:
		return err
	default:
		line.Text = fmt.Sprintf("Rollout %d rolls back to version %d.", started.Version, started.Rollback.ToVersion)
	}
	return tx.AddLines(ctx, &failed.Rollout, []rollout.Line{line})
}
