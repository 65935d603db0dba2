package machines

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/texts"
	"rollcall/domain/fleet/state"
	"rollcall/domain/ipam"
)

const machineTokenPrefix = "rollcall_machine_"

type agentKey struct{}

// agentOf returns the machine whose token the request came with. Such a request
// has no actor, so every method that does not ask this refuses it.
func agentOf(ctx context.Context) (ipam.Holder, bool) {
	agent, is := ctx.Value(agentKey{}).(ipam.Holder)
	return agent, is
}

// IsMachineToken reports whether a token is meant for AsMachine.
func IsMachineToken(token string) bool { return strings.HasPrefix(token, machineTokenPrefix) }

// AsMachine returns a context in which Provision, Seed and LXDProfiles answer for a token's machine and its containers.
func (s *Service) AsMachine(ctx context.Context, token string) (_ context.Context, err error) {
	defer permit.Doing(&err, "check a machine token", permit.Anywhere)
	var agent ipam.Holder
	err = s.config.Store.View(ctx, func(tx state.Tx) (err error) {
		agent, err = tx.MachineOfToken(ctx, texts.Hash(token))
		return err
	})
	if fault.Is(err, fault.NotFound) {
		err = fault.New(fault.Unauthenticated, "This machine token is not valid any more; create another on the machine's provisioning page.")
	}
	if err != nil {
		return nil, err
	}
	return context.WithValue(ctx, agentKey{}, agent), nil
}

// CreateMachineToken returns a machine's new token, which replaces any earlier one and is shown only this once.
func (s *Service) CreateMachineToken(ctx context.Context, environment, name string) (string, error) {
	token := machineTokenPrefix + rand.Text()
	return token, s.updateMachine(ctx, environment, name, "create machine token", func(tx state.Tx, machine *state.Machine) error {
		return tx.PutMachineToken(ctx, machine.Holder(), texts.Hash(token), s.config.Now())
	})
}

// RevokeMachineToken deletes a machine's token, if it has one.
func (s *Service) RevokeMachineToken(ctx context.Context, environment, name string) error {
	return s.updateMachine(ctx, environment, name, "revoke machine token", func(tx state.Tx, machine *state.Machine) error {
		return tx.DeleteMachineToken(ctx, machine.Holder())
	})
}

// MachineTokenTime returns when a machine's token was created, or zero if it has none.
func (s *Service) MachineTokenTime(ctx context.Context, environment, name string) (time.Time, error) {
	return permit.ViewMachine(ctx, s.config.Store, environment, name, func(tx state.Tx, machine *state.Machine) (time.Time, error) {
		return tx.MachineTokenTime(ctx, machine.Holder())
	})
}
