package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/clouds"
	"rollcall/domain/fleet/internal/pools"
	"rollcall/domain/fleet/state"
	"rollcall/domain/inventory"
	"rollcall/domain/ipam"
	"rollcall/domain/pool"
	"rollcall/domain/provisioning"
	"rollcall/domain/rollout"
)

// vmsAtOnce bounds the VMs that one rollout builds, tags or destroys at a time.
const vmsAtOnce = 16

// take carries out a step. Its intent is on record already, so each is safe to repeat.
func (b *poolBatch) take(ctx context.Context, step pool.Step) error {
	var names []string
	for _, member := range step.Members {
		names = append(names, member.Name)
	}
	switch step.Verb {
	case pool.Add:
		return b.commit(ctx, func(ctx context.Context, tx state.Tx, _ *state.Record) error { return b.add(ctx, tx, step.Members) })
	case pool.Retire:
		return b.commit(ctx, func(ctx context.Context, tx state.Tx, _ *state.Record) error {
			return b.amend(ctx, tx, names, func(member *state.Member) { member.Member = member.Retired() })
		})
	case pool.Build:
		return b.build(ctx, names)
	case pool.Configure:
		return b.configure(ctx, names)
	case pool.Drain:
		return b.drain(ctx, names)
	default:
		return b.destroy(ctx, names, failures{})
	}
}

// amend changes members as they are stored, since a survey may have written to them.
func (b *poolBatch) amend(ctx context.Context, tx state.Tx, names []string, change func(*state.Member)) error {
	members, err := tx.MembersOf(ctx, b.set)
	if err != nil {
		return err
	}
	members = slices.DeleteFunc(members, func(member *state.Member) bool { return !slices.Contains(names, member.Name) })
	for _, member := range members {
		change(member)
	}
	return tx.PutMembers(ctx, members)
}

func (b *poolBatch) setPhase(ctx context.Context, tx state.Tx, phase pool.Phase, names ...string) error {
	return b.amend(ctx, tx, names, func(member *state.Member) { member.Phase, member.Served = phase, member.Served || phase == pool.Ready })
}

// add commits each new member's name, ID and leases, before anything is cloned.
func (b *poolBatch) add(ctx context.Context, tx state.Tx, added []pool.Member) error {
	var members []*state.Member
	var names []string
	for _, wanted := range added {
		wanted.ID = uuid.NewString()
		member := &state.Member{Member: wanted, Set: b.set, Built: b.shipped.Pool.In(wanted.Zone).Class, CreatedAt: b.config.Now(), BuiltIn: b.version}
		if i := slices.IndexFunc(b.visits, func(visit rollout.Machine) bool { return visit.Successor == wanted.Name }); i >= 0 {
			member.Replaces = b.visits[i].Name
		}
		members = append(members, member)
		names = append(names, member.Name)
	}
	b.roster.Number(members, b.shipped, b.record.Machines)
	namesakes, err := tx.MachinesNamed(ctx, b.set.Environment, names)
	if err != nil {
		return err
	}
	for _, machine := range namesakes {
		if b.roster.Named(machine.Name) == nil {
			return fault.New(fault.Conflict, "The next VM would be called %s, as a machine of %s is; rename or forget that one, and retry.",
				machine.Name, machine.Set())
		}
	}
	// A rollback may build in a cloud that the documents no longer name.
	references, err := tx.References(ctx, b.set)
	if err != nil {
		return err
	}
	references[document.KindCloud.Key("", b.shipped.Pool.Cloud)] = true
	if err := tx.SetReferences(ctx, b.set, references); err != nil {
		return err
	}
	if err := b.lease(ctx, tx, members); err != nil {
		return err
	}
	if err := b.assignDisks(ctx, tx, members); err != nil {
		return err
	}
	return tx.PutMembers(ctx, members)
}

func (b *poolBatch) lease(ctx context.Context, tx state.Tx, members []*state.Member) error {
	var wanted []inventory.Member
	var holders []ipam.Holder
	for _, member := range members {
		wanted = append(wanted, member.InInventory())
		holders = append(holders, ipam.Holder{Environment: b.set.Environment, Machine: member.Name})
	}
	stored, err := tx.LeasesOf(ctx, holders)
	if err != nil {
		return err
	}
	for _, link := range b.shipped.Inventory.Blueprint.Links {
		for _, subnet := range link.Network.Subnets {
			leases, err := tx.LeasesIn(ctx, subnet.CIDR)
			if err != nil {
				return err
			}
			stored = append(stored, leases...)
		}
	}
	slices.SortFunc(stored, func(a, b ipam.Lease) int { return a.Address.Compare(b.Address) })
	leases, err := b.shipped.Lease(wanted, slices.Compact(stored))
	if refusal, is := errors.AsType[*fault.Error](err); is && len(refusal.Problems) > 0 {
		return fault.New(fault.Conflict, "No VM can be added: %s.", refusal.Problems[0].Message)
	}
	if err != nil {
		return err
	}
	if err := tx.PutLeases(ctx, leases); err != nil {
		return err
	}
	_, err = tx.DeleteSuperseded(ctx, holders) // the VM that had them is destroyed
	return err
}

func (b *poolBatch) specOf(member *state.Member) pool.Spec {
	spec := pool.Spec{
		ID: member.ID, Name: pools.VMName(b.set, member.Name), Machine: member.Name, Environment: b.set.Environment, NodeSet: b.set.Name,
		Class: member.Built, Fingerprint: member.Class, Addresses: b.roster.AddressesOf(member.Name), Tags: b.tagsOf(member),
		Disks: member.Disks, DiscardDisks: b.record.DeletesDisks, HostKey: b.hostKeyOf(member),
	}
	return spec
}

func (b *poolBatch) tagsOf(member *state.Member) map[string]string {
	tags := map[string]string{}
	maps.Copy(tags, b.shipped.Pool.Labels)
	maps.Copy(tags, b.shipped.Tags(member.InInventory(), provisioning.Controller{UUID: b.pools.Installation()}))
	return tags
}

func (b *poolBatch) digestOf(tags map[string]string) string {
	return b.config.Keys.Digest(fmt.Sprintf("%q", tags))
}

// vmAction does one thing to one VM.
type vmAction func(context.Context, pool.Provider, pool.Spec) error

// eachVM acts on several members' VMs at once, and returns on which it failed.
// A cloud that stays away is no VM's failure, but an error.
func (b *poolBatch) eachVM(ctx context.Context, names []string, timeout time.Duration, act vmAction) (failures, error) {
	errs, places := make([]error, len(names)), make(chan struct{}, vmsAtOnce)
	var acting sync.WaitGroup
	var away atomic.Pointer[error]
	for i, name := range names {
		spec := b.specOf(b.roster.Named(name))
		places <- struct{}{}
		if away.Load() != nil { // or each further VM would wait as long again
			break
		}
		acting.Go(func() {
			defer func() { <-places }()
			errs[i] = b.patiently(ctx, spec.Class.Cloud, func() error { return b.actWithin(ctx, timeout, spec, act) })
			if pool.IsAway(errs[i]) {
				away.Store(&errs[i])
			}
		})
	}
	acting.Wait()
	if err := away.Load(); err != nil {
		return nil, cmp.Or(context.Cause(ctx), *err)
	}
	failed := failures{}
	for i, err := range errs {
		if err != nil {
			failed.add(names[i], rollout.StateFailed, fault.Words(err))
		}
	}
	return failed, context.Cause(ctx)
}

// build destroys the VMs that do not come up, so that a retry clones afresh.
func (b *poolBatch) build(ctx context.Context, names []string) error {
	timeout := b.shipped.Pool.CreationTimeout
	up := guests{byName: map[string]pool.VM{}}
	failed, err := b.eachVM(ctx, names, timeout.Duration, func(ctx context.Context, provider pool.Provider, spec pool.Spec) error {
		err := provider.Create(ctx, spec)
		if err != nil && ctx.Err() != nil {
			return fmt.Errorf("the VM was not built within the creationTimeout of %s: %w", timeout, err)
		}
		if err != nil {
			return err
		}
		guest, err := provider.AwaitGuest(ctx, spec)
		up.add(spec.Machine, guest)
		if err != nil && ctx.Err() != nil {
			return fmt.Errorf("the guest reported no address within the creationTimeout of %s; check that %s boots, has %s and gets an address",
				timeout, spec.Class.Template, spec.Class.Provider.Traits().GuestAgent)
		}
		return err
	})
	if err != nil {
		return err
	}
	b.addConsoles(ctx, failed)
	unbuilt := slices.Sorted(maps.Keys(failed))
	err = b.commit(ctx, func(ctx context.Context, tx state.Tx, _ *state.Record) error {
		return errors.Join(b.setPhase(ctx, tx, pool.Destroying, unbuilt...), b.admit(ctx, tx, failed.spared(names), up.byName))
	})
	if err != nil || len(failed) == 0 {
		return err
	}
	return b.destroy(ctx, unbuilt, failed)
}

// destroy frees names and leases only once the cloud has confirmed that their VMs are gone. earlier are failures to settle with its own.
func (b *poolBatch) destroy(ctx context.Context, names []string, earlier failures) error {
	withVM := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return b.roster.Named(name).Phase == pool.Vacant })
	failed, err := b.eachVM(ctx, withVM, clouds.DestroyTimeout, destroyWithDisks)
	if err != nil {
		return err
	}
	return b.commit(ctx, func(ctx context.Context, tx state.Tx, record *state.Record) error {
		for _, name := range failed.spared(names) {
			if err := b.forget(ctx, tx, name); err != nil {
				return err
			}
		}
		if len(earlier) > 0 { // their machines must be there to show the failure
			if _, err := b.pools.ReflectMembers(ctx, tx, b.set); err != nil {
				return err
			}
		}
		maps.Copy(failed, earlier)
		return b.settle(ctx, tx, record, failed)
	})
}

// forget drops a member whose VM is gone. A stable name keeps its leases, but nothing that was true of the VM.
func (b *poolBatch) forget(ctx context.Context, tx state.Tx, name string) error {
	environment := b.set.Environment
	if err := b.freeDisks(ctx, tx, b.roster.Named(name)); err != nil {
		return err
	}
	if !b.goal.Reserves(name) {
		return errors.Join(tx.DeleteMember(ctx, environment, name), tx.DeleteMachine(ctx, environment, name))
	}
	leases := slices.DeleteFunc(slices.Clone(b.roster.Leases), func(lease ipam.Lease) bool { return lease.Machine != name })
	return errors.Join(
		b.amend(ctx, tx, []string{name}, func(member *state.Member) { member.Member = member.Vacated() }),
		tx.DeleteMachine(ctx, environment, name), // with its host key and facts; ReflectMembers makes it anew
		tx.PutLeases(ctx, leases),
	)
}
