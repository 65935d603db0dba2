package state

import (
	"context"
	"fmt"
	"strings"
	"time"

	"rollcall/domain/rollout"
)

// Hold keeps rollouts and jobs off one machine.
type Hold struct {
	By     string    `json:"by"`
	At     time.Time `json:"at"`
	Reason string    `json:"reason,omitempty"`
}

func (h *Hold) String() string {
	return strings.TrimSpace(fmt.Sprintf("On hold by %s. %s", h.By, h.Reason))
}

// GuardTx stores the freeze of the fleet, which is nil when there is none, and those that name environments.
type GuardTx interface {
	Freeze(ctx context.Context) (*rollout.Freeze, error)
	SetFreeze(ctx context.Context, freeze *rollout.Freeze) error
	EnvironmentFreezes(ctx context.Context) ([]*rollout.Freeze, error)
	SetEnvironmentFreezes(ctx context.Context, freezes []*rollout.Freeze) error
}

// HoldOn returns the hold on any of the named machines, which need not exist, or nil.
func HoldOn(machines map[string]*Machine, names ...string) *Hold {
	for _, name := range names {
		if machine := machines[name]; machine != nil && machine.Hold != nil {
			return machine.Hold
		}
	}
	return nil
}
