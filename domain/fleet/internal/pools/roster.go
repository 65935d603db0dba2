package pools

import (
	"context"
	"net/netip"
	"slices"

	"github.com/google/uuid"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/state"
	"rollcall/domain/inventory"
	"rollcall/domain/ipam"
	"rollcall/domain/pool"
	"rollcall/domain/revision"
)

// Installation is the UUID that marks VMs as this database's own. It survives key rotation and restoring a backup.
func (c *Core) Installation() string {
	return uuid.NewSHA1(uuid.Nil, c.config.Keys.Derive("installation")).String()
}

// Roster is a pool's members, by name, with their leases.
type Roster struct {
	set     document.Key
	Members []*state.Member
	Leases  []ipam.Lease
}

// Read returns a node set's roster, which is empty if it has no members.
func Read(ctx context.Context, tx state.Tx, set document.Key) (*Roster, error) {
	members, err := tx.MembersOf(ctx, set)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(members, func(a, b *state.Member) int { return pool.CompareNames(a.Name, b.Name) })
	holders := make([]ipam.Holder, len(members))
	for i, member := range members {
		holders[i] = ipam.Holder{Environment: set.Environment, Machine: member.Name}
	}
	leases, err := tx.LeasesOf(ctx, holders)
	return &Roster{set: set, Members: members, Leases: leases}, err
}

// Named returns nil for a name that no member has.
func (r *Roster) Named(name string) *state.Member {
	i, found := slices.BinarySearchFunc(r.Members, name, func(m *state.Member, name string) int { return pool.CompareNames(m.Name, name) })
	if !found {
		return nil
	}
	return r.Members[i]
}

// AddressesOf returns those that a member has leased.
func (r *Roster) AddressesOf(name string) []netip.Addr {
	var addresses []netip.Addr
	for _, lease := range r.Leases {
		if lease.Machine == name {
			addresses = append(addresses, lease.Address)
		}
	}
	return addresses
}

// Those returns some of the members, as an inventory takes them.
func (r *Roster) Those(wanted func(*state.Member) bool) []inventory.Member {
	var members []inventory.Member
	for _, member := range r.Members {
		if wanted(member) {
			members = append(members, member.InInventory())
		}
	}
	return members
}

// Join returns a revision whose hosts are some of the members.
func (r *Roster) Join(compiled *revision.Revision, wanted func(*state.Member) bool) *revision.Revision {
	return compiled.WithMembers(r.Those(wanted), r.Leases)
}

// EveryMember is the choice for Join that leaves out none.
func EveryMember(*state.Member) bool { return true }

// ReadPool returns a pool's saved revision and its roster.
func (c *Core) ReadPool(ctx context.Context, tx state.Tx, set document.Key) (*revision.Revision, *Roster, error) {
	current, err := c.revisions.Saved(ctx, tx, set)
	if err != nil {
		return nil, nil, err
	}
	if current.Pool == nil {
		return nil, nil, ErrNoPool(set)
	}
	r, err := Read(ctx, tx, set)
	return current, r, err
}

// ErrNoPool refuses what only a pool can do.
func ErrNoPool(set document.Key) error {
	return fault.New(fault.NotFound, "%s has listed nodes, and no pool.", set)
}

// PlainMembers returns members without what only the store needs.
func PlainMembers(members []*state.Member) []pool.Member {
	plain := make([]pool.Member, len(members))
	for i, member := range members {
		plain[i] = member.Member
	}
	return plain
}

// SetOfVM returns the node set that a VM is marked with.
func SetOfVM(vm pool.VM) document.Key { return document.KindNodeSet.Key(vm.Environment, vm.NodeSet) }

// DecideRepair picks the members to replace now, by the pool's policy.
func (c *Core) DecideRepair(current *revision.Revision, r *Roster) pool.Repair {
	policy := pool.RepairPolicy{Manual: current.Pool.Repair == document.RepairManual, HealthTimeout: current.Pool.HealthTimeout.Duration}
	return pool.DecideRepair(policy, PlainMembers(r.Members), c.config.Now())
}
