package vsphere

import (
	"context"
	"fmt"
	"time"

	"rollcall/domain/pool"
)

// shutdownGrace is how long a guest has to stop by itself.
const shutdownGrace = 2 * time.Minute

// Destroy implements pool.Provider.
func (p *provider) Destroy(ctx context.Context, spec pool.Spec) error {
	return p.inSession(ctx, func() error {
		vm, err := p.findOnceCloned(ctx, spec)
		if vm == nil || err != nil {
			return err
		}
		if err := vm.stopAndDetach(ctx, spec); err != nil {
			return err
		}
		if err := finish(ctx)(vm.Destroy(ctx)); err != nil {
			return fmt.Errorf("destroying the VM: %w", err)
		}
		return nil
	})
}

// CheckDestroy implements pool.DestroyChecker.
func (p *provider) CheckDestroy(ctx context.Context, spec pool.Spec) error {
	return p.inSession(ctx, func() error {
		vm, err := p.find(ctx, spec.ID)
		if vm != nil {
			_, err = vm.keptDisks(spec)
		}
		return err
	})
}

// findOnceCloned does not take a VM for gone while the vCenter may still be cloning it.
func (p *provider) findOnceCloned(ctx context.Context, spec pool.Spec) (*machine, error) {
	if vm, err := p.find(ctx, spec.ID); vm != nil || err != nil {
		return vm, err
	}
	s := p.locateFolder(ctx, spec.Class)
	if s.folder == nil {
		return nil, s.err
	}
	if err := p.awaitClone(ctx, s.folder, spec.Name); err != nil {
		return nil, fmt.Errorf("waiting for the clone %s to end: %w", spec.Name, err)
	}
	return p.find(ctx, spec.ID)
}

// stop asks a guest that can hear it to shut down, and cuts the power if it does not.
func (m *machine) stop(ctx context.Context) error {
	if describe(m.properties).Trouble == "" {
		if err := m.shutDown(ctx); err != nil {
			return err
		}
	}
	if !m.poweredOn() {
		return nil
	}
	return finish(ctx)(m.PowerOff(ctx))
}

// shutDown fails only if the vCenter does: a guest may refuse, or take too long.
func (m *machine) shutDown(ctx context.Context) error {
	if err := explain(m.ShutdownGuest(ctx)); pool.IsAway(err) {
		return err
	} else if err != nil {
		return nil //nolint:nilerr // the power is cut instead
	}
	deadline := time.Now().Add(shutdownGrace)
	return poll(ctx, func() (bool, error) {
		err := m.refresh(ctx)
		return !m.poweredOn() || time.Now().After(deadline), err
	})
}
