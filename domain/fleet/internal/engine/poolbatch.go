package engine

import (
	"context"
	"errors"
	"slices"
	"strings"

	"rollcall/domain/blob"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/pace"
	"rollcall/domain/fleet/internal/play"
	"rollcall/domain/fleet/internal/pools"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/internal/texts"
	"rollcall/domain/fleet/state"
	"rollcall/domain/inventory"
	"rollcall/domain/pool"
	"rollcall/domain/rollout"
)

// poolBatch makes one batch of a pool's moves. The engine's guards stand between
// batches; within one, the pool's planner picks each step.
type poolBatch struct {
	*worker
	goal   pool.Goal
	roster *pools.Roster
	// visits are the moves that have neither succeeded nor failed yet.
	visits []rollout.Machine
	halted bool
	// held names the machines that were on hold when the batch began.
	held   []string
	outage outage
}

// stepPool takes one of the engine's steps for a pool, whose hosts are whichever members it has by now.
func (w *worker) stepPool(ctx context.Context, step rollout.Step) error {
	b := &poolBatch{worker: w, goal: pools.GoalOf(w.shipped)}
	err := b.refresh(ctx)
	switch {
	case err != nil:
	case step.Verify:
		err = w.verify(ctx)
	case step.Batch[0].Action == rollout.Reconfigure && step.Batch[0].Zone != "":
		err = b.reconfigure(ctx, step.Batch)
	case step.Batch[0].Zone == "": // a job, a drift correction, or nodes that were listed before the set became a pool
		err = w.runBatch(ctx, step.Batch)
	default:
		err = b.makeMoves(ctx, step.Batch)
	}
	if refusal, cannotGoOn := errors.AsType[*fault.Error](err); cannotGoOn && ctx.Err() == nil {
		return w.fail(ctx, refusal.Message)
	}
	return err
}

func (b *poolBatch) refresh(ctx context.Context) error {
	return b.config.Store.View(ctx, func(tx state.Tx) error {
		r, err := pools.Read(ctx, tx, b.set)
		if err == nil {
			b.adopt(r)
		}
		return err
	})
}

func (b *poolBatch) adopt(r *pools.Roster) {
	b.roster, b.shipped = r, r.Join(b.shipped, (*state.Member).Running)
}

// commit changes members under the claim. The rollout's revision follows them, so that it tells what was shipped to whom.
func (b *poolBatch) commit(ctx context.Context, change func(context.Context, state.Tx, *state.Record) error) error {
	return b.Write(ctx, func(ctx context.Context, tx state.Tx, record *state.Record) error {
		if err := change(ctx, tx, record); err != nil {
			return err
		}
		r, err := b.pools.ReflectMembers(ctx, tx, b.set)
		if err != nil {
			return err
		}
		b.adopt(r)
		blobs := blob.Batch{}
		head, err := revisions.Encode(r.Join(b.shipped, (*state.Member).Listed), blobs)
		if err != nil || head.Revision == record.Frozen.Revision {
			return err
		}
		record.Frozen.Revision = head.Revision
		return tx.PutBlobs(ctx, blobs)
	})
}

func (b *poolBatch) makeMoves(ctx context.Context, batch []rollout.Machine) error {
	if err := b.preflight(ctx, batch); err != nil {
		return err
	}
	if err := b.beginMoves(ctx, batch); err != nil {
		return err
	}
	for len(b.visits) > 0 {
		if err := b.look(ctx); err != nil {
			return err
		}
		step := pool.Next(b.board())
		if step.Verb == pool.Finish || step.Verb == pool.Stuck {
			return b.finishMoves(ctx, step)
		}
		b.narrate(step)
		if err := b.take(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

// preflight refuses a batch that could not be finished, before any VM is built or lost.
func (b *poolBatch) preflight(ctx context.Context, batch []rollout.Machine) error {
	if err := b.checkMoves(ctx, batch); err != nil {
		return err
	}
	p := play.Play{Playbooks: b.drainPlaybooks()}
	var members []inventory.Member
	var problems []string
	checked := map[string]bool{}
	for _, visit := range batch {
		members = append(members, inventory.Member{Name: visit.Subject(), Zone: visit.Zone})
		p.Machines = append(p.Machines, visit.Subject())
		if visit.Action == rollout.Remove || checked[visit.Zone] {
			continue
		}
		checked[visit.Zone] = true
		err := b.patiently(ctx, b.shipped.Pool.Cloud, func() error {
			found, err := b.readyClass(ctx, b.shipped.Pool.In(visit.Zone).Class)
			problems = texts.AppendNew(problems, found...)
			return err
		})
		if err != nil {
			return err
		}
	}
	if len(problems) > 0 {
		return fault.New(fault.Conflict, "No VM can be built in cloud %s. %s", b.shipped.Pool.Cloud, strings.Join(problems, " "))
	}
	switch batch[0].Action {
	case rollout.Create:
		p.Playbooks = b.shipped.Playbooks
	case rollout.Replace:
		p.Playbooks = slices.Concat(b.shipped.Playbooks, p.Playbooks)
	default:
	}
	p.Revision = b.shipped.WithMembers(members, nil)
	_, err := b.player.Prepare(ctx, p)
	return err
}

// beginMoves marks the batch as running, less the machines that are to be skipped.
func (b *poolBatch) beginMoves(ctx context.Context, batch []rollout.Machine) error {
	interrupted := batch[0].State == rollout.StateRunning
	b.halted = interrupted && slices.ContainsFunc(b.record.Machines, func(other rollout.Machine) bool {
		return other.Batch == batch[0].Batch && other.State.Failure()
	})
	if err := b.look(ctx); err != nil {
		return err
	}
	return b.commit(ctx, func(ctx context.Context, tx state.Tx, record *state.Record) error {
		stored, err := tx.MachinesOf(ctx, b.set)
		if err != nil {
			return err
		}
		for _, machine := range stored {
			if machine.Hold != nil {
				b.held = append(b.held, machine.Name)
			}
		}
		machines := state.Named(stored)
		for i := range batch {
			visit := &batch[i]
			if !interrupted {
				visit.State, visit.StartedAt = rollout.StateSkipped, b.config.Now()
				visit.Message = b.reasonToSpare(*visit, machines)
				if visit.Message != "" {
					continue
				}
			}
			visit.State = rollout.StateRunning
			b.visits = append(b.visits, *visit)
			if !interrupted {
				if err := b.reopen(ctx, tx, *visit, machines); err != nil {
					return err
				}
			}
		}
		return tx.PutRolloutMachines(ctx, &record.Rollout, batch)
	})
}

// reopen takes back the progress of a successor that an earlier attempt left and that has not held.
func (b *poolBatch) reopen(ctx context.Context, tx state.Tx, visit rollout.Machine, machines map[string]*state.Machine) error {
	switch member := b.roster.Named(visit.Subject()); {
	case visit.Action == rollout.Remove || member == nil || member.ID == visit.VM:
		return nil
	case member.Phase == pool.Configuring && (member.Trouble == pool.Vanished || member.Trouble == pool.PoweredOff):
		return b.setPhase(ctx, tx, pool.Draining, member.Name)
	case member.Phase == pool.Ready && machines[member.Name].Applied.Fingerprint == state.UnknownFingerprint: // it failed its checks after the soak
		return b.setPhase(ctx, tx, pool.Configuring, member.Name)
	default:
		return nil
	}
}

// reasonToSpare covers what has happened to a move's machines since the rollout was planned.
func (b *poolBatch) reasonToSpare(visit rollout.Machine, machines map[string]*state.Machine) string {
	if hold := state.HoldOn(machines, visit.Name, visit.Successor); hold != nil {
		return hold.String()
	}
	old, successor := b.roster.Named(visit.Name), b.roster.Named(visit.Successor)
	if pool.Motive(visit.Motive) == pool.ForRepair && old != nil && old.ID == visit.VM && old.Available() && (successor == nil || successor == old) {
		return "It has recovered."
	}
	return ""
}

// look brings the members' health up to date, so that the budgets count only what really serves.
func (b *poolBatch) look(ctx context.Context) error {
	var clouds []string
	for _, member := range b.roster.Members {
		clouds = texts.AppendNew(clouds, member.Built.Cloud)
	}
	for _, cloud := range clouds {
		survey := func() error {
			_, err := b.clouds.Survey(ctx, cloud)
			return err
		}
		if err := b.patiently(ctx, cloud, func() error { return pace.Retrying(ctx, survey) }); err != nil {
			return err
		}
	}
	return b.refresh(ctx)
}

func (b *poolBatch) board() pool.Batch {
	board, condemned := pool.Batch{Goal: b.goal, Halted: b.halted, Held: b.held}, map[string]pool.Motive{}
	for _, visit := range b.visits {
		board.Moves = append(board.Moves, pools.MoveOf(visit))
		if visit.VM != "" {
			condemned[visit.VM] = pool.Motive(visit.Motive)
		}
	}
	board.Members = b.roster.Judged(b.shipped.Pool, condemned)
	return board
}

func (b *poolBatch) narrate(step pool.Step) {
	for _, member := range step.Members {
		b.log.add(rollout.Line{At: b.config.Now(), Machine: member.Name, Task: string(step.Verb), Status: rollout.StatusOK, Text: step.Reason})
	}
}

// finishMoves ends the batch. Moves that a failure kept from beginning are pending again, for the failure budget to decide.
func (b *poolBatch) finishMoves(ctx context.Context, step pool.Step) error {
	unfinished := b.board().Unfinished()
	proved := false
	for i := range b.visits {
		visit := &b.visits[i]
		switch {
		case !slices.Contains(unfinished, pools.MoveOf(*visit)):
			visit.State, visit.FinishedAt = rollout.StateDone, b.config.Now()
			proved = visit.Action != rollout.Remove
		case step.Verb == pool.Stuck:
			visit.State, visit.FinishedAt, visit.Message = rollout.StateFailed, b.config.Now(), step.Reason
		default:
			visit.State = rollout.StatePending
		}
	}
	return b.Write(ctx, func(ctx context.Context, tx state.Tx, record *state.Record) error {
		if proved && record.Policy.Soak.Duration > 0 {
			record.Trial = &rollout.Trial{Batch: b.visits[0].Batch}
		}
		return tx.PutRolloutMachines(ctx, &record.Rollout, b.visits)
	})
}
