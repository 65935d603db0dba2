package fleet

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/paging"
	"rollcall/domain/pool"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
	"rollcall/domain/source"
	"rollcall/domain/trigger"
)

// The causes of rollouts that ship a pool's last successful revision.
const (
	causeRepair  = "Repair"
	causeScale   = "Scale"
	causeReplace = "Replace"
)

// repairAgainAfter spaces the attempts at a repair that failed or was cancelled.
const repairAgainAfter = 30 * time.Minute

// mends reports whether the rollout only replaces VMs with others like them.
func (r *Record) mends() bool { return r.causedBy(causeRepair) || r.causedBy(causeReplace) }

func (r *Record) causedBy(kind string) bool {
	return slices.ContainsFunc(r.Causes, func(cause rollout.Cause) bool { return cause.Type == kind })
}

// Scale saves a new pool.replicas, and starts a rollout that only adds or removes VMs. It does both or neither.
func (s *Service) Scale(ctx context.Context, set document.Key, replicas int) (*rollout.Rollout, error) {
	if err := mayChange(ctx, set); err != nil {
		return nil, err
	}
	if _, err := s.Pool(ctx, set); err != nil {
		return nil, err
	}
	var record *Record
	edit := Rewrite(set, func(editor *source.Editor) (string, error) {
		return editor.With(strconv.Itoa(replicas), "spec", "pool", "replicas")
	})
	rewrite := edit.change
	edit.change = func(ctx context.Context, tx Tx, report *fault.Report) (change, error) {
		scaled, err := rewrite(ctx, tx, report)
		scaled.save = func(ctx context.Context, tx Tx, d *draft) (err error) {
			if record, err = s.startScaling(ctx, tx, set, replicas); err != nil {
				return err
			}
			return countAsShipped(ctx, tx, d, set)
		}
		return scaled, err
	}
	if _, err := s.Apply(ctx, edit); err != nil {
		return nil, err
	}
	return &record.Rollout, nil
}

func (s *Service) startScaling(ctx context.Context, tx Tx, set document.Key, replicas int) (*Record, error) {
	record, proven, err := s.upkeep(ctx, tx, set, fmt.Sprintf("scale to %d", replicas), rollout.Cause{Type: causeScale})
	if err != nil {
		return nil, err
	}
	scaled, blobs := *proven, blob.Batch{}
	scaled.Pool = proven.Pool.Scaled(replicas)
	head, _, err := encodeRevision(&scaled, blobs)
	if err != nil {
		return nil, err
	}
	if err := tx.PutBlobs(ctx, blobs); err != nil {
		return nil, err
	}
	record.Frozen.Revision = head.Revision
	return record, s.start(ctx, tx, set, record, Selection{keeps: func(move pool.Move) bool { return move.Action != rollout.Replace }})
}

// countAsShipped keeps the config-change trigger from rolling out the same edit,
// and with it whatever an earlier rollout failed to ship.
func countAsShipped(ctx context.Context, tx Tx, d *draft, set document.Key) error {
	j := d.sets[slices.IndexFunc(d.sets, func(other *setDraft) bool { return other.key == set })].judgement
	stored, err := tx.TriggerState(ctx, set)
	if shipped := j.state.Shipped; shipped != nil && shipped.Digest == stored.Digest {
		shipped.Digest = j.state.Digest
	}
	j.state.Due, j.decision = j.state.Due || j.decision.Starts(), trigger.Decision{}
	return err
}

// upkeep prepares a rollout of a pool's last good revision, so that it ships no
// pending change. A pool that has none takes its current one. Secret values are today's.
func (s *Service) upkeep(ctx context.Context, tx Tx, set document.Key, message string, causes ...rollout.Cause) (*Record, *revision.Revision, error) {
	if err := refuseIfActive(ctx, tx, set); err != nil {
		return nil, nil, err
	}
	frozen, err := freeze(ctx, tx, set)
	if err != nil {
		return nil, nil, err
	}
	last, err := lastGood(ctx, tx, set)
	if err != nil {
		return nil, nil, err
	}
	if last != nil {
		if proven, err := s.readRevision(ctx, tx, last.Frozen.Revision); err != nil {
			return nil, nil, err
		} else if proven.Pool != nil {
			if frozen, err = s.withCurrentSecrets(ctx, tx, last.Frozen); err != nil {
				return nil, nil, err
			}
		}
	}
	shipped, err := s.readRevision(ctx, tx, frozen.Revision)
	return &Record{Frozen: frozen, Rollout: rollout.Rollout{Message: message, Causes: causes}}, shipped, err
}

// lastGood returns the last good rollout. If only trials have succeeded it returns the last of those, and if none has, nil.
func lastGood(ctx context.Context, tx Tx, set document.Key) (*Record, error) {
	last, err := tx.LastRollout(ctx, set, paging.Newest, rollout.Succeeded)
	for record := last; record != nil; record, err = tx.LastRollout(ctx, set, record.Version, rollout.Succeeded) {
		if record.Good() {
			return record, nil
		}
	}
	return last, err
}

// ReplaceMachine starts a rollout that replaces one VM of a pool, within the pool's budgets.
func (s *Service) ReplaceMachine(ctx context.Context, environment, name string) (started *rollout.Rollout, err error) {
	err = s.updateMachine(ctx, environment, name, "replace machine", func(tx Tx, machine *Machine) error {
		r, err := readRoster(ctx, tx, machine.Set())
		switch {
		case err != nil:
			return err
		case r.named(name) == nil:
			return fault.New(fault.Conflict, "%s is a listed node; only the VMs of a pool can be replaced.", name)
		case machine.Hold != nil:
			return fault.New(fault.Conflict, "%s Release %s first.", machine.Hold, name)
		}
		started, err = s.startReplacing(ctx, tx, machine.Set(), []pool.Member{r.named(name).Member}, pool.ForRequest, "replace "+name, causeReplace)
		return err
	})
	return started, err
}

func (s *Service) startReplacing(ctx context.Context, tx Tx, set document.Key, members []pool.Member, motive pool.Motive, message, cause string) (*rollout.Rollout, error) {
	// One that is not ready has nothing to hand over, so it is removed, and its place filled.
	concerns := func(move pool.Move) bool {
		return slices.ContainsFunc(members, func(member pool.Member) bool {
			return move.Name == member.Name || member.Phase != pool.Ready && move.Action == rollout.Create && move.Zone == member.Zone
		})
	}
	selection := Selection{condemned: map[string]pool.Motive{}, keeps: concerns}
	var causes []rollout.Cause
	for _, member := range members {
		selection.condemned[member.ID] = motive
		causes = append(causes, rollout.Cause{Type: cause, From: member.Name})
	}
	record, _, err := s.upkeep(ctx, tx, set, message, causes...)
	if err != nil {
		return nil, err
	}
	return &record.Rollout, s.start(ctx, tx, set, record, selection)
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
		if len(due) > 0 {
			_, err = s.startReplacing(ctx, tx, set, due, pool.ForRepair, "repair: "+strings.TrimSuffix(decision.Reason, "."), causeRepair)
		}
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
		tried := slices.Contains(latest.Causes, rollout.Cause{Type: causeRepair, From: member.Name}) && member.TroubleSince.Before(latest.FinishedAt)
		return machines[member.Name].Hold != nil || tried && recent
	}), nil
}
