package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"rollcall/domain/fleet/internal/clouds"
	"rollcall/domain/fleet/internal/pace"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/play"
	"rollcall/domain/fleet/internal/rollouts"
	"rollcall/domain/fleet/state"
	"rollcall/domain/pool"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// runPlaybooks runs playbooks on members, and returns those that did not come through.
func (b *poolBatch) runPlaybooks(ctx context.Context, playbooks []revision.Playbook, names []string, limit time.Duration) (failures, error) {
	run, err := b.player.Prepare(ctx, play.Play{Revision: b.shipped, Playbooks: playbooks, Machines: names})
	if err != nil {
		return nil, err
	}
	running := ctx
	if limit > 0 {
		var cancel context.CancelFunc
		running, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	tally, runErr, err := b.playAndRecord(running, run)
	if err != nil {
		return nil, err
	}
	failed := failures{}
	for _, name := range names {
		switch state, message := tally.Outcome(name); {
		case state.Finished():
		case running.Err() != nil:
			failed.add(name, rollout.StatePending, "It took longer than "+limit.String()+".")
		case state.Failure():
			failed.add(name, state, message)
		case runErr != nil:
			failed.add(name, rollout.StateFailed, message+" "+cmp.Or(tally.Complaint(), runErr.Error()))
		default:
			failed.add(name, rollout.StateFailed, message+" "+tally.Complaint())
		}
	}
	return failed, context.Cause(ctx)
}

// configure leaves a VM whose playbooks or checks fail as it is, for people to look at and for a retry.
func (b *poolBatch) configure(ctx context.Context, names []string) error {
	if err := b.Write(ctx, func(ctx context.Context, tx state.Tx, _ *state.Record) error {
		return tx.SetFingerprints(ctx, b.set.Environment, names, state.UnknownFingerprint)
	}); err != nil {
		return err
	}
	failed, err := b.retag(ctx, names)
	if err != nil {
		return err
	}
	names = failed.spared(names)
	if len(names) > 0 {
		unconfigured, err := b.playOnceReachable(ctx, names)
		if err != nil {
			return err
		}
		complaints, err := b.check(ctx, b.shipped, unconfigured.spared(names))
		if err != nil {
			return err
		}
		maps.Copy(failed, unconfigured)
		for name, complaint := range complaints {
			failed.add(name, rollout.StateFailed, complaint)
		}
	}
	return b.commit(ctx, func(ctx context.Context, tx state.Tx, record *state.Record) error {
		if len(b.shipped.Playbooks) > 0 { // settle takes it back for those that did not answer
			if err := tx.SetReachable(ctx, b.set.Environment, names, true); err != nil {
				return err
			}
		}
		ready := failed.spared(names)
		return errors.Join(rollouts.PutApplied(ctx, tx, b.shipped, ready), b.setPhase(ctx, tx, pool.Ready, ready...), b.settle(ctx, tx, record, failed))
	})
}

// playOnceReachable tries again on new VMs that do not answer, since a guest reports its address before cloud-init has set up SSH.
func (b *poolBatch) playOnceReachable(ctx context.Context, names []string) (failures, error) {
	const longestGrace, pause = 3 * time.Minute, 5 * time.Second
	failed, deadline := failures{}, time.Now().Add(min(longestGrace, b.shipped.Pool.CreationTimeout.Duration))
	for {
		latest, err := b.runPlaybooks(ctx, b.shipped.Playbooks, names, 0)
		if err != nil {
			return nil, err
		}
		again := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return latest[name].State != rollout.StateUnreachable })
		maps.Copy(failed, latest)
		if len(again) == 0 || time.Until(deadline) < pause {
			return failed, nil
		}
		for _, name := range again {
			delete(failed, name)
		}
		names = again
		if !pace.Sleep(ctx, pause) {
			return nil, context.Cause(ctx)
		}
	}
}

func (b *poolBatch) drainPlaybooks() []revision.Playbook {
	if b.shipped.RemovePlaybook == nil {
		return nil
	}
	return []revision.Playbook{*b.shipped.RemovePlaybook}
}

// drain keeps a working VM whose playbook fails. One that is dead or never served
// cannot be expected to answer, and one that outlasts drainTimeout is not waited for.
func (b *poolBatch) drain(ctx context.Context, names []string) error {
	failed, err := b.runPlaybooks(ctx, b.drainPlaybooks(), names, b.shipped.Pool.DrainTimeout.Duration)
	if err != nil {
		return err
	}
	for name, failure := range failed {
		if member := b.roster.Named(name); !member.Served || member.Trouble != "" || failure.State == rollout.StatePending {
			b.log.add(rollout.Line{At: b.config.Now(), Machine: name, Task: string(pool.Drain), Status: rollout.StatusIgnored, Text: failure.Message})
			delete(failed, name)
		}
	}
	return b.commit(ctx, func(ctx context.Context, tx state.Tx, record *state.Record) error {
		return errors.Join(b.setPhase(ctx, tx, pool.Destroying, failed.spared(names)...), b.settle(ctx, tx, record, failed))
	})
}

// reconfigure updates the VMs' tags, and then runs the batch as for any node set.
func (b *poolBatch) reconfigure(ctx context.Context, batch []rollout.Machine) error {
	stored, err := permit.View(ctx, b.config.Store, "read machines to reconfigure", b.set, func(tx state.Tx) ([]*state.Machine, error) {
		return tx.MachinesNamed(ctx, b.set.Environment, state.NamesOf(batch))
	})
	if err != nil {
		return err
	}
	var names []string
	for _, machine := range stored {
		if machine.Hold == nil {
			names = append(names, machine.Name)
		}
	}
	failed, err := b.retag(ctx, names)
	if err != nil {
		return err
	}
	if len(failed) == 0 {
		return b.runBatch(ctx, batch)
	}
	b.visits = batch
	return b.Write(ctx, func(ctx context.Context, tx state.Tx, record *state.Record) error {
		return b.settle(ctx, tx, record, failed)
	})
}

// retag leaves the cloud alone if the VMs have their tags, so that playbooks can run while it is away.
func (b *poolBatch) retag(ctx context.Context, names []string) (failures, error) {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		member := b.roster.Named(name)
		return member.Tagged == b.digestOf(b.tagsOf(member))
	})
	if len(names) == 0 {
		return failures{}, nil
	}
	if err := b.Write(ctx, func(ctx context.Context, tx state.Tx, _ *state.Record) error {
		if err := tx.SetFingerprints(ctx, b.set.Environment, names, state.UnknownFingerprint); err != nil {
			return err
		}
		return b.amend(ctx, tx, names, func(member *state.Member) { member.Tagged = "" })
	}); err != nil {
		return nil, err
	}
	failed, err := b.eachVM(ctx, names, clouds.Timeout, func(ctx context.Context, provider pool.Provider, spec pool.Spec) error {
		return provider.Tag(ctx, spec.ID, spec.Tags)
	})
	if err != nil {
		return nil, err
	}
	return failed, b.Write(ctx, func(ctx context.Context, tx state.Tx, _ *state.Record) error {
		return b.amend(ctx, tx, failed.spared(names), func(member *state.Member) { member.Tagged = b.digestOf(b.tagsOf(member)) })
	})
}
