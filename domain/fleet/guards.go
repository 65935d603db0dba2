package fleet

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
)

const longestReason = 500

// Hold keeps rollouts and jobs off one machine.
type Hold struct {
	By     string    `json:"by"`
	At     time.Time `json:"at"`
	Reason string    `json:"reason,omitempty"`
}

func (h *Hold) String() string {
	return strings.TrimSpace(fmt.Sprintf("On hold by %s. %s", h.By, h.Reason))
}

// holdOn returns the hold on any of the named machines, which need not exist, or nil.
func holdOn(machines map[string]*Machine, names ...string) *Hold {
	for _, name := range names {
		if machine := machines[name]; machine != nil && machine.Hold != nil {
			return machine.Hold
		}
	}
	return nil
}

// GuardTx stores the freeze, which is nil when there is none.
type GuardTx interface {
	Freeze(ctx context.Context) (*rollout.Freeze, error)
	SetFreeze(ctx context.Context, freeze *rollout.Freeze) error
}

// Freeze returns the fleet-wide freeze that is in force, or nil.
func (s *Service) Freeze(ctx context.Context) (*rollout.Freeze, error) {
	return view(ctx, s, anywhere, func(tx Tx) (*rollout.Freeze, error) {
		freeze, err := tx.Freeze(ctx)
		if !freeze.Holds(s.config.Now()) {
			return nil, err
		}
		return freeze, err
	})
}

// StartFreeze stops every rollout and job before its next batch, until a moment or, if that is zero, until LiftFreeze.
func (s *Service) StartFreeze(ctx context.Context, reason string, until time.Time) (*rollout.Freeze, error) {
	if err := access.Require(ctx, access.Operator); err != nil {
		return nil, err
	}
	freeze := &rollout.Freeze{By: access.ActorOf(ctx).Name, At: s.config.Now(), Reason: strings.TrimSpace(reason), Until: until}
	if freeze.Reason == "" || len(freeze.Reason) > longestReason {
		return nil, fault.New(fault.Invalid, "A freeze needs a reason of at most %d characters, for those whom it holds up.", longestReason)
	}
	if !freeze.Holds(freeze.At) {
		return nil, fault.New(fault.Invalid, "The freeze would end in the past; give a later time, or none.")
	}
	return freeze, s.setFreeze(ctx, freeze, "freeze", freeze.Reason)
}

// LiftFreeze lets rollouts go on.
func (s *Service) LiftFreeze(ctx context.Context) error {
	if err := access.Require(ctx, access.Operator); err != nil {
		return err
	}
	return s.setFreeze(ctx, nil, "lift freeze", "")
}

func (s *Service) setFreeze(ctx context.Context, freeze *rollout.Freeze, action, detail string) error {
	return s.config.Store.Update(ctx, func(tx Tx) error {
		if err := tx.SetFreeze(ctx, freeze); err != nil {
			return err
		}
		return access.Record(ctx, tx, action, "the fleet", detail)
	})
}

// HoldMachine makes rollouts and jobs skip a machine, which stays out of date, until ReleaseMachine.
func (s *Service) HoldMachine(ctx context.Context, environment, name, reason string) error {
	return s.updateMachine(ctx, environment, name, "hold machine", func(tx Tx, machine *Machine) error {
		if len(reason) > longestReason {
			return fault.New(fault.Invalid, "A reason can have at most %d characters; shorten it.", longestReason)
		}
		return s.setHold(ctx, tx, machine, &Hold{By: access.ActorOf(ctx).Name, At: s.config.Now(), Reason: strings.TrimSpace(reason)})
	})
}

// ReleaseMachine ends a hold.
func (s *Service) ReleaseMachine(ctx context.Context, environment, name string) error {
	return s.updateMachine(ctx, environment, name, "release machine", func(tx Tx, machine *Machine) error {
		return s.setHold(ctx, tx, machine, nil)
	})
}

func (s *Service) surroundings(ctx context.Context, tx Tx, record *Record) (around rollout.Surroundings, err error) {
	around.Now = s.config.Now()
	if around.Freeze, err = tx.Freeze(ctx); err != nil {
		return around, err
	}
	own, err := tx.TriggerState(ctx, record.Key())
	if err != nil {
		return around, err
	}
	around.Paused = own.Paused
	if around.Turn, err = turnBefore(ctx, tx, record.Rollout); err != nil {
		return around, err
	}
	for _, name := range record.Policy.After {
		set := document.KindNodeSet.Key(record.Environment, name)
		triggers, err := tx.TriggerState(ctx, set)
		if err != nil {
			return around, err
		}
		if triggers.Due && triggers.Suspended == nil {
			around.Due = append(around.Due, name)
		}
		ahead, err := tx.LastRollout(ctx, set, paging.Newest)
		for ahead != nil && isBeside(&ahead.Rollout) {
			ahead, err = tx.LastRollout(ctx, set, ahead.Version)
		}
		if err != nil {
			return around, err
		}
		if ahead != nil {
			around.Ahead = append(around.Ahead, &ahead.Rollout)
		}
	}
	return around, nil
}

// isBeside reports whether a rollout says nothing of how the set's last change went: it has shipped none, or only to a few machines.
func isBeside(r *rollout.Rollout) bool {
	if kind := r.Kind(); kind == rollout.KindRollout || kind == rollout.KindRollback {
		return r.Phase == rollout.Succeeded && !r.Good()
	}
	return r.Phase == rollout.Succeeded || r.Phase == rollout.Cancelled
}

// turnBefore returns what goes before a rollout in its node set, or nil. The rollout need not be stored yet.
func turnBefore(ctx context.Context, tx Tx, r rollout.Rollout) (*rollout.Rollout, error) {
	r.Version = cmp.Or(r.Version, paging.Newest)
	first, err := tx.ActiveRollout(ctx, r.Key())
	if first == nil || first.Version == r.Version || rollout.CompareTurns(&r, &first.Rollout) < 0 {
		return nil, err
	}
	return &first.Rollout, err
}

// setWait gives a rollout the phase that goes with a wait, or with none. Soaking is part of running.
func setWait(r *rollout.Rollout, wait *rollout.Wait) {
	if r.Phase, r.Wait = rollout.Running, wait; wait == nil {
		return
	}
	if r.Reason = wait.Reason; wait.For != rollout.ForSoak {
		r.Phase = rollout.Waiting
	}
}
