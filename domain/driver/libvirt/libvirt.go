// Package libvirt builds and destroys VMs on Linux servers, through libvirt's own protocol.
//
// A VM is known by its UUID, which the engine chooses and records before anything is made. Its
// metadata repeats that UUID, so a copy made by hand is not taken for it. Its volumes have the UUID
// in their names, so they are found after a crash, and after someone has deleted the VM.
package libvirt

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	virt "github.com/digitalocean/go-libvirt"
	"github.com/digitalocean/go-libvirt/socket/dialers"

	"rollcall/domain/document"
	"rollcall/domain/outbound"
	"rollcall/domain/pool"
)

// Driver connects to hypervisors. The zero value is ready to use.
type Driver struct {
	Guard outbound.Guard
}

// provider holds no connection. Each call makes its own, since closing one is the only way to cancel a call.
type provider struct {
	owner string
	guard outbound.Guard
	// zones that have the same URI share a hypervisor.
	zones       map[string]*hypervisor
	hypervisors []*hypervisor
}

// Connect implements pool.Connector.
func (d Driver) Connect(_ context.Context, endpoint pool.Endpoint) (pool.Provider, error) {
	cloud := endpoint.Login.Part.(document.LibvirtCloud)
	p := &provider{owner: endpoint.Owner, guard: d.Guard, zones: map[string]*hypervisor{}}
	zones := cloud.Hypervisors()
	for _, zone := range slices.Sorted(maps.Keys(zones)) {
		i := slices.IndexFunc(p.hypervisors, func(h *hypervisor) bool { return h.name == zones[zone].URI })
		if i < 0 {
			h, err := newHypervisor(zones[zone], cloud.Libvirt, endpoint.Login.Account, d.Guard)
			if err != nil {
				return nil, err
			}
			i, p.hypervisors = len(p.hypervisors), append(p.hypervisors, h)
		}
		p.zones[zone] = p.hypervisors[i]
	}
	return p, nil
}

// Close implements pool.Provider.
func (*provider) Close() {}

// session is one connection to a hypervisor.
type session struct {
	*virt.Libvirt
	*provider
	hypervisor *hypervisor
}

func (p *provider) inZone(ctx context.Context, zone string, act func(*session) error) error {
	h := p.zones[zone]
	if h == nil {
		return fmt.Errorf("there is no zone %q any more; add it again", zone)
	}
	return p.on(ctx, h, act)
}

// everywhere stops at the first hypervisor that fails.
func (p *provider) everywhere(ctx context.Context, act func(*session) error) error {
	for _, h := range p.hypervisors {
		if err := p.on(ctx, h, act); err != nil {
			return err
		}
	}
	return nil
}

// atVM acts where a VM was built or, if the spec does not say, everywhere.
func (p *provider) atVM(ctx context.Context, spec pool.Spec, act func(*session) error) error {
	if zone := spec.Class.Settings[document.LibvirtZone]; zone != "" {
		return p.inZone(ctx, zone, act)
	}
	return p.everywhere(ctx, act)
}

func (p *provider) on(ctx context.Context, h *hypervisor, act func(*session) error) error {
	conn, err := h.dial(ctx)
	if err != nil {
		return pool.AwayIfCut(fmt.Errorf("cannot reach %s: %w", h.name, err))
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	s := &session{Libvirt: virt.NewWithDialer(dialers.NewAlreadyConnected(&orderly{Conn: conn})), provider: p, hypervisor: h}
	if err = s.ConnectToURI(virt.ConnectURI("qemu:///" + h.uri.Daemon)); err == nil {
		err = act(s)
		if s.answers() {
			_ = s.Disconnect() // only spares the daemon's log a complaint
			return err
		}
	} else if _, refused := errors.AsType[virt.Error](err); refused {
		return fmt.Errorf("%s refuses the connection: %w", h.name, err)
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	default:
		return pool.Away(fmt.Errorf("the connection to %s broke: %w", h.name, err))
	}
}

// answers tells a call that failed from a connection that did, which shows in many ways.
func (s *session) answers() bool {
	_, err := s.ConnectGetLibVersion()
	return err == nil
}

// is reports whether libvirt refused a call for a reason.
func is(err error, reason virt.ErrorNumber) bool {
	refusal, refused := errors.AsType[virt.Error](err)
	return refused && refusal.Code == uint32(reason)
}

// unless drops an error that has the reason.
func unless(err error, reason virt.ErrorNumber) error {
	if is(err, reason) {
		return nil
	}
	return err
}
