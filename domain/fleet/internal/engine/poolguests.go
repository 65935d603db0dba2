package engine

import (
	"context"
	"crypto/ed25519"
	"errors"
	"sync"

	"rollcall/domain/fleet/state"
	"rollcall/domain/machineclass"
	"rollcall/domain/pool"
)

// linesInFailure is how much of its console a VM that did not come up leaves in the rollout.
const linesInFailure = 20

// hostKeyOf is derived and not stored, so a build that is repeated after a crash passes the same.
func (b *poolBatch) hostKeyOf(member *state.Member) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(b.config.Keys.Derive("host key of " + member.ID))
}

// guests are what the VMs that have come up showed, by their machines' names.
type guests struct {
	mu     sync.Mutex
	byName map[string]pool.VM
}

func (g *guests) add(name string, vm pool.VM) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.byName[name] = vm
}

// admit makes members ready for their playbooks, with the host keys pinned that their guests were given.
func (b *poolBatch) admit(ctx context.Context, tx state.Tx, names []string, up map[string]pool.VM) error {
	var errs []error
	for _, name := range names {
		if key := up[name].HostKey; key != "" {
			errs = append(errs, tx.SetHostKey(ctx, b.set.Environment, name, key))
		}
	}
	return errors.Join(append(errs, b.amend(ctx, tx, names, func(member *state.Member) {
		member.Phase, member.Address, member.Tagged = pool.Configuring, up[member.Name].Address, b.digestOf(b.tagsOf(member))
	}))...)
}

// addConsoles puts the end of each VM's console under its failure, since the VM is about to be destroyed.
func (b *poolBatch) addConsoles(ctx context.Context, failed failures) {
	for name, failure := range failed {
		console, _ := b.clouds.ReadConsole(ctx, b.roster.Named(name), linesInFailure) // the failure matters more
		if console != "" {
			failed.add(name, failure.State, failure.Message+"\n\nThe end of its serial console:\n"+console)
		}
	}
}

// readyClass returns what stands in the way of building a class, once its provider has done what must come before the first VM.
func (b *poolBatch) readyClass(ctx context.Context, class machineclass.Class) ([]string, error) {
	problems, err := b.clouds.CheckClass(ctx, class)
	if len(problems) > 0 || err != nil {
		return problems, err
	}
	return b.clouds.PrepareClass(ctx, class, b.shipped.Pool.CreationTimeout)
}
