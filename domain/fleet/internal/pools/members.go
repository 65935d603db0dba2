package pools

import (
	"cmp"
	"context"
	"net/netip"
	"slices"

	"github.com/google/uuid"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/inventory"
	"rollcall/domain/ipam"
	"rollcall/domain/machineclass"
	"rollcall/domain/pool"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// Installation is the UUID that marks VMs as this database's own. It survives key rotation and restoring a backup.
func (c *Core) Installation() string {
	return uuid.NewSHA1(uuid.Nil, c.config.Keys.Derive("installation")).String()
}

// outdatedFingerprint is the desired one of a member that has to go, which no run can bring up to date.
const outdatedFingerprint = "outdated"

// Roster is a pool's members, by name, with their leases.
type Roster struct {
	set     document.Key
	Members []*state.Member
	Leases  []ipam.Lease
}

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

func (r *Roster) AddressesOf(name string) []netip.Addr {
	var addresses []netip.Addr
	for _, lease := range r.Leases {
		if lease.Machine == name {
			addresses = append(addresses, lease.Address)
		}
	}
	return addresses
}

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

func EveryMember(*state.Member) bool { return true }

// Judged returns the members as the planner takes them. Classes are fingerprinted
// afresh, since ignoreChanges may have been edited. condemned goes by ID.
func (r *Roster) Judged(wanted *machineclass.Pool, condemned map[string]pool.Motive) []pool.Member {
	members := make([]pool.Member, len(r.Members))
	for i, member := range r.Members {
		members[i] = member.Member
		members[i].Class, members[i].Condemned = wanted.Fingerprint(member.ClassIn(wanted)), condemned[member.ID]
	}
	return members
}

// Moves returns what it takes to bring the members to a revision's classes and counts.
func (r *Roster) Moves(compiled *revision.Revision, condemned map[string]pool.Motive) []pool.Move {
	return pool.Plan(GoalOf(compiled), r.Judged(compiled.Pool, condemned))
}

func GoalOf(compiled *revision.Revision) pool.Goal {
	wanted := compiled.Pool
	goal := pool.Goal{Name: compiled.Key().Name, Replicas: wanted.Replicas, Stable: wanted.Identity == document.IdentityStable}
	goal.MaxSurge, goal.MaxUnavailable = wanted.Budget()
	goal.DeleteFirst = wanted.MovesDisks()
	for _, deployment := range wanted.Deployments {
		goal.Zones = append(goal.Zones, pool.Zone{Name: deployment.Zone, Class: wanted.Fingerprint(&deployment.Class)})
	}
	slices.SortFunc(goal.Zones, func(a, b pool.Zone) int { return cmp.Compare(a.Name, b.Name) })
	return goal
}

// Rows returns the members' machines that differ from the stored ones, and how many machines the pool lacks.
func (r *Roster) Rows(compiled *revision.Revision, stored func(name string) *state.Machine, blobs blob.Batch) (rows []*state.Machine, missing int, err error) {
	outdated := map[string]bool{}
	for _, move := range r.Moves(compiled, nil) {
		if move.Action != rollout.Create {
			outdated[move.Name] = true
		} else if r.Named(move.Name) == nil {
			missing++
		}
	}
	joined := r.Join(compiled, EveryMember)
	_, snapshots, err := revisions.EncodeHosts(joined, joined.Inventory.Hosts, blobs)
	for i, snapshot := range snapshots {
		host := joined.Inventory.Hosts[i]
		if outdated[host.Name] {
			snapshot.Fingerprint = outdatedFingerprint
		}
		if machine := stored(host.Name); machine == nil || machine.Desired.Host != snapshot.Host || machine.Desired.Fingerprint != snapshot.Fingerprint {
			rows = append(rows, state.NewMachine(joined, host, snapshot))
		}
	}
	return rows, missing, err
}

// ReflectMembers follows any change to a pool's members: it brings the set's
// machines and its head into line, and returns the members as they now are.
func (c *Core) ReflectMembers(ctx context.Context, tx state.Tx, set document.Key) (*Roster, error) {
	r, err := Read(ctx, tx, set)
	if err != nil {
		return nil, err
	}
	before, err := tx.NodeSet(ctx, set)
	if err != nil {
		return nil, err
	}
	current, err := c.revisions.Read(ctx, tx, before.Revision)
	if err != nil {
		return nil, err
	}
	blobs := blob.Batch{}
	head, err := revisions.Encode(r.Join(current, (*state.Member).Listed), blobs)
	if err != nil {
		return nil, err
	}
	// Even a member that was never listed may have been the last use of a cloud.
	head.Unannounced = true
	return r, r.putRows(ctx, tx, current, head, blobs)
}

// Rejudge brings a pool's machines into line when the same members may be judged otherwise. It triggers nothing.
func (c *Core) Rejudge(ctx context.Context, tx state.Tx, set document.Key) error {
	r, err := Read(ctx, tx, set)
	if err != nil || len(r.Members) == 0 {
		return err
	}
	head, err := tx.NodeSet(ctx, set)
	if err != nil {
		return err
	}
	current, err := c.revisions.Read(ctx, tx, head.Revision)
	if err != nil {
		return err
	}
	return r.putRows(ctx, tx, current, head, blob.Batch{})
}

// SetHold also moves the mark of being out of date, since a pool that shrinks picks others than the held.
func (c *Core) SetHold(ctx context.Context, tx state.Tx, machine *state.Machine, hold *state.Hold) error {
	if err := tx.SetHold(ctx, machine.Environment, machine.Name, hold); err != nil {
		return err
	}
	return c.Rejudge(ctx, tx, machine.Set())
}

// putRows saves a pool's head, and those of its machines that have changed.
func (r *Roster) putRows(ctx context.Context, tx state.Tx, current *revision.Revision, head state.Head, blobs blob.Batch) error {
	machines, err := tx.MachinesOf(ctx, r.set)
	if err != nil {
		return err
	}
	stored := state.Named(machines)
	rows, missing, err := r.Rows(current, func(name string) *state.Machine { return stored[name] }, blobs)
	if err != nil {
		return err
	}
	for _, machine := range machines {
		delete(blobs, machine.Desired.Host) // stored already
	}
	head.Missing = missing
	if err := tx.PutBlobs(ctx, blobs); err != nil {
		return err
	}
	if err := tx.PutNodeSet(ctx, head); err != nil {
		return err
	}
	if err := tx.PutMachines(ctx, rows); err != nil {
		return err
	}
	return tx.NextGeneration(ctx)
}

func (c *Core) ReadPool(ctx context.Context, tx state.Tx, set document.Key) (*revision.Revision, *Roster, error) {
	current, err := c.revisions.Saved(ctx, tx, set)
	if err != nil {
		return nil, nil, err
	} else if current.Pool == nil {
		return nil, nil, ErrNoPool(set)
	}
	r, err := Read(ctx, tx, set)
	return current, r, err
}

func ErrNoPool(set document.Key) error {
	return fault.New(fault.NotFound, "%s has listed nodes, and no pool.", set)
}

func PlainMembers(members []*state.Member) []pool.Member {
	plain := make([]pool.Member, len(members))
	for i, member := range members {
		plain[i] = member.Member
	}
	return plain
}

func SetOfVM(vm pool.VM) document.Key { return document.KindNodeSet.Key(vm.Environment, vm.NodeSet) }

func (c *Core) DecideRepair(current *revision.Revision, r *Roster) pool.Repair {
	policy := pool.RepairPolicy{Manual: current.Pool.Repair == document.RepairManual, HealthTimeout: current.Pool.HealthTimeout.Duration}
	return pool.DecideRepair(policy, PlainMembers(r.Members), c.config.Now())
}
