package libvirt

import (
	"context"
	"errors"
	"fmt"
	"time"

	virt "github.com/digitalocean/go-libvirt"

	"rollcall/domain/document"
	"rollcall/domain/pool"
)

// shutdownGrace is how long a guest has to stop by itself.
const shutdownGrace = 2 * time.Minute

// Destroy implements pool.Provider. It looks everywhere, since someone may have migrated the VM.
func (p *provider) Destroy(ctx context.Context, spec pool.Spec) error {
	var foundOn *hypervisor
	err := p.everywhere(ctx, func(s *session) error {
		m, err := s.find(spec.ID)
		if m == nil || err != nil {
			return err
		}
		foundOn = s.hypervisor
		return s.destroy(ctx, m, spec)
	})
	if err != nil || foundOn != nil && foundOn == p.zones[spec.Class.Settings[document.LibvirtZone]] {
		return err
	}
	return p.atVM(ctx, spec, func(s *session) error {
		return s.deleteVolumes(spec.ID, "", spec.Class.Settings[document.LibvirtStoragePool])
	})
}

// destroy leaves the domain until last, so that it shows for as long as anything of it is left.
func (s *session) destroy(ctx context.Context, m *machine, spec pool.Spec) error {
	if err := s.spareSnapshots(m, spec); err != nil {
		return err
	}
	if err := s.stop(ctx, m); err != nil {
		return fmt.Errorf("powering off: %w", err)
	}
	if err := s.deleteVolumes(spec.ID, m.Name, spec.Class.Settings[document.LibvirtStoragePool]); err != nil {
		return err
	}
	const withAllItsState = virt.DomainUndefineManagedSave | virt.DomainUndefineSnapshotsMetadata | virt.DomainUndefineCheckpointsMetadata
	return unless(s.DomainUndefineFlags(m.Domain, withAllItsState), virt.ErrNoDomain)
}

// CheckDestroy implements pool.DestroyChecker.
func (p *provider) CheckDestroy(ctx context.Context, spec pool.Spec) error {
	return p.atVM(ctx, spec, func(s *session) error {
		m, err := s.find(spec.ID)
		if m == nil || err != nil {
			return err
		}
		return s.spareSnapshots(m, spec)
	})
}

// spareSnapshots refuses while the VM still runs, since a snapshot may hold the latest writes to a disk that is to be kept.
func (s *session) spareSnapshots(m *machine, spec pool.Spec) error {
	if len(spec.Class.DataDisks) == 0 || spec.DiscardDisks {
		return nil
	}
	snapshots, err := s.DomainSnapshotNum(m.Domain, 0)
	if snapshots > 0 {
		return fmt.Errorf("VM %s has a snapshot, so its data disks cannot pass to another VM; delete the snapshot, and retry", m.Name)
	}
	return err
}

// stop presses the power button of a guest that has come up, and cuts the power if that does not do.
func (s *session) stop(ctx context.Context, m *machine) error {
	trouble, err := s.troubleOf(m)
	if err == nil && trouble == "" && m.marks.Address != "" && s.DomainShutdown(m.Domain) == nil {
		grace, cancel := context.WithTimeout(ctx, shutdownGrace)
		defer cancel()
		err = poll(grace, func() (bool, error) {
			trouble, err := s.troubleOf(m)
			return trouble != "", err
		})
	}
	if err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return unless(err, virt.ErrNoDomain)
	}
	err = s.DomainDestroy(m.Domain)
	return unless(unless(err, virt.ErrOperationInvalid), virt.ErrNoDomain) // it is off already
}
