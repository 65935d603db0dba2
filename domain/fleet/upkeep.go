package fleet

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/paging"
	"rollcall/domain/pool"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
	"rollcall/domain/source"
	"rollcall/domain/trigger"
)

// repairAgainAfter spaces the attempts at a repair that failed or was cancelled.
const repairAgainAfter = 30 * time.Minute

// Scale saves a new pool.replicas, and starts a rollout that only adds or removes VMs. It does both or neither.
func (s *Service) Scale(ctx context.Context, set document.Key, replicas int) (*rollout.Rollout, error) {
	return s.Act(ctx, set, Intent{Kind: rollout.KindScale, Replicas: &replicas})
}

func scaling(set document.Key, replicas int) Edit {
	return Rewrite(set, func(editor *source.Editor) (string, error) {
		return editor.With(strconv.Itoa(replicas), "spec", "pool", "replicas")
	})
}

// checkScaling refuses a count that the pool's document could not have.
func (s *Service) checkScaling(ctx context.Context, set document.Key, replicas int) error {
	if _, err := s.Pool(ctx, set); err != nil {
		return err
	}
	_, err := s.Plan(ctx, scaling(set, replicas))
	return err
}

func (s *Service) scale(ctx context.Context, set document.Key, intent Intent) (started *rollout.Rollout, err error) {
	if _, err := s.Pool(ctx, set); err != nil {
		return nil, err
	}
	edit := scaling(set, *intent.Replicas)
	rewrite := edit.change
	edit.change = func(ctx context.Context, tx Tx, report *fault.Report) (change, error) {
		scaled, err := rewrite(ctx, tx, report)
		scaled.save = func(ctx context.Context, tx Tx, d *draft) (err error) {
			if started, err = s.start(ctx, tx, set, order{Intent: intent}); err != nil {
				return err
			}
			return countAsShipped(ctx, tx, d, set)
		}
		return scaled, err
	}
	_, err = s.Apply(ctx, edit)
	return started, err
}

// countAsShipped keeps the config-change trigger from rolling out the same edit,
// and with it whatever an earlier rollout failed to ship.
func countAsShipped(ctx context.Context, tx Tx, d *draft, set document.Key) error {
	j := d.sets[slices.IndexFunc(d.sets, func(other *setDraft) bool { return other.key == set })].judgement
	stored, err := tx.TriggerState(ctx, set)
	if shipped := j.state.Shipped; shipped != nil && shipped.Digest == stored.Digest {
		shipped.Digest = j.state.Digest
	}
	j.shipped = true
	j.state.Due, j.decision = j.state.Due || j.decision.Starts(), trigger.Decision{}
	return err
}

// ReplaceMachine starts a rollout that replaces one VM of a pool, within the pool's budgets.
func (s *Service) ReplaceMachine(ctx context.Context, environment, name string) (*rollout.Rollout, error) {
	machine, err := s.Machine(ctx, environment, name)
	if err != nil {
		return nil, err
	}
	return s.Act(ctx, machine.Set(), Intent{Kind: rollout.KindReplace, Machine: name})
}

func (s *Service) decideRepair(current *revision.Revision, r *roster) pool.Repair {
	policy := pool.RepairPolicy{Manual: current.Pool.Repair == document.RepairManual, HealthTimeout: current.Pool.HealthTimeout.Duration}
	return pool.DecideRepair(policy, plainMembers(r.members), s.config.Now())
}

// repair starts a rollout that replaces a pool's dead members, if it has any and may.
func (s *Service) repair(ctx context.Context, set document.Key) error {
	err := s.config.Store.Update(ctx, func(tx Tx) error {
		current, r, err := s.readPool(ctx, tx, set)
		if err != nil {
			return err
		}
		decision := s.decideRepair(current, r)
		due, err := s.dueForRepair(ctx, tx, set, decision.Dead)
		if len(due) == 0 {
			return err
		}
		o := order{Intent: Intent{Kind: rollout.KindRepair}, message: "repair: " + strings.TrimSuffix(decision.Reason, "."), dead: due}
		for _, member := range due {
			o.causes = append(o.causes, rollout.Cause{Type: rollout.CauseRepair, From: member.Name})
		}
		_, err = s.start(ctx, tx, set, o)
		return err
	})
	if fault.IsRefusal(err) {
		return nil // the set is paused or has a rollout under way, so the next survey tries again
	}
	return err
}

// dueForRepair leaves out the members that are on hold, and those that the latest rollout has just tried to repair.
func (s *Service) dueForRepair(ctx context.Context, tx Tx, set document.Key, dead []pool.Member) ([]pool.Member, error) {
	latest, err := tx.LastRollout(ctx, set, paging.Newest)
	if err != nil || latest == nil || len(dead) == 0 {
		return nil, err
	}
	stored, err := tx.MachinesOf(ctx, set)
	if err != nil {
		return nil, err
	}
	machines, recent := byName(stored), s.config.Now().Sub(latest.FinishedAt) < repairAgainAfter
	return slices.DeleteFunc(dead, func(member pool.Member) bool {
		tried := slices.Contains(latest.Causes, rollout.Cause{Type: rollout.CauseRepair, From: member.Name}) && member.TroubleSince.Before(latest.FinishedAt)
		return machines[member.Name].Hold != nil || tried && recent
	}), nil
}
