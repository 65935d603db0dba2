package clouds

import (
	"context"
	"slices"

	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
	"rollcall/domain/pool"
)

// ConsoleLines is how much of a console people get to see.
const ConsoleLines = 500

// ReadConsole returns the last lines of a member's serial console, or "" if its provider records none.
func (c *Core) ReadConsole(ctx context.Context, member *state.Member, lines int) (text string, err error) {
	if !member.HasConsole() {
		return "", nil
	}
	err = c.ask(ctx, member.Built.Cloud, func(ctx context.Context, provider pool.Provider) (err error) {
		if reader, can := provider.(pool.ConsoleReader); can {
			text, err = reader.Console(ctx, pool.Spec{ID: member.ID, Class: member.Built}, lines)
		}
		return err
	})
	return text, err
}

// Console returns the end of a VM's serial console. It is for operators, since cloud-init writes the passwords that it makes up there.
func (s *Service) Console(ctx context.Context, environment, name string) (string, error) {
	member, err := permit.ViewMachine(ctx, s.config.Store, environment, name, func(tx state.Tx, machine *state.Machine) (*state.Member, error) {
		if err := permit.MayChange(ctx, machine.Set()); err != nil {
			return nil, err
		}
		members, err := tx.MembersOf(ctx, machine.Set())
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(members, func(member *state.Member) bool { return member.Name == machine.Name && member.HasConsole() })
		if i < 0 {
			return nil, fault.New(fault.NotFound, "%s is no VM whose serial console is recorded.", machine.Name)
		}
		return members[i], nil
	})
	if err != nil {
		return "", err
	}
	return s.core().ReadConsole(ctx, member, ConsoleLines)
}
