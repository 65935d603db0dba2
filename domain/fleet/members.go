package fleet

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"time"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/inventory"
	"rollcall/domain/ipam"
	"rollcall/domain/machineclass"
	"rollcall/domain/pool"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// outdatedFingerprint is the desired one of a member that has to go, which no run can bring up to date.
const outdatedFingerprint = "outdated"

// Member is the record of one VM of a pool. It is stored as JSON, so its tags are a format.
type Member struct {
	pool.Member
	Set document.Key `json:"-"`
	// Built is the class that the VM is cloned from.
	Built machineclass.Class `json:"built"`
	// Tagged is a digest of the tags on the VM. It is empty while they are being changed.
	Tagged    string       `json:"tagged,omitempty"`
	Replaces  string       `json:"replaces,omitempty"`
	CreatedAt time.Time    `json:"createdAt"`
	Disks     pool.DiskSet `json:"disks,omitzero"`
}

// PoolTx stores the members of pools, and what was last seen in each cloud.
type PoolTx interface {
	// MembersOf and AllMembers also say which are held.
	MembersOf(ctx context.Context, set document.Key) ([]*Member, error)
	AllMembers(ctx context.Context) ([]*Member, error)
	PutMembers(ctx context.Context, members []*Member) error
	DeleteMember(ctx context.Context, environment, name string) error
	// SetStanding saves a member's state, message and reachability, and nothing else.
	SetStanding(ctx context.Context, machine *Machine) error
	// UnannouncedPools returns those whose head is unannounced, and that have no rollout under way.
	UnannouncedPools(ctx context.Context) ([]document.Key, error)

	Surveys(ctx context.Context) ([]Survey, error)
	PutSurvey(ctx context.Context, survey Survey) error
	DeleteSurvey(ctx context.Context, cloud string) error
}

// running reports whether the member's guest has started and is not being destroyed, which puts it in the pool's own runs.
func (m *Member) running() bool {
	return m.Phase == pool.Configuring || m.Phase == pool.Ready || m.Phase == pool.Draining
}

// listed reports whether the member is in the inventory that people and other node
// sets see. One whose playbooks have never succeeded must not reach a load balancer.
func (m *Member) listed() bool { return m.Served && m.running() }

// classIn returns the class by which a pool judges the member.
func (m *Member) classIn(wanted *machineclass.Pool) *machineclass.Class {
	return wanted.Credit(&m.Built, m.Disks.Disks)
}

func (m *Member) isHeld() bool { return m != nil && m.Held }

func (m *Member) inInventory() inventory.Member {
	return inventory.Member{Name: m.Name, Zone: m.Zone, Address: m.Address}
}

// roster is a pool's members, by name, with their leases.
type roster struct {
	set     document.Key
	members []*Member
	leases  []ipam.Lease
}

func readRoster(ctx context.Context, tx Tx, set document.Key) (*roster, error) {
	members, err := tx.MembersOf(ctx, set)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(members, func(a, b *Member) int { return pool.CompareNames(a.Name, b.Name) })
	holders := make([]ipam.Holder, len(members))
	for i, member := range members {
		holders[i] = ipam.Holder{Environment: set.Environment, Machine: member.Name}
	}
	leases, err := tx.LeasesOf(ctx, holders)
	return &roster{set: set, members: members, leases: leases}, err
}

// named returns nil for a name that no member has.
func (r *roster) named(name string) *Member {
	i, found := slices.BinarySearchFunc(r.members, name, func(m *Member, name string) int { return pool.CompareNames(m.Name, name) })
	if !found {
		return nil
	}
	return r.members[i]
}

func (r *roster) addressesOf(name string) []netip.Addr {
	var addresses []netip.Addr
	for _, lease := range r.leases {
		if lease.Machine == name {
			addresses = append(addresses, lease.Address)
		}
	}
	return addresses
}

func (r *roster) those(wanted func(*Member) bool) []inventory.Member {
	var members []inventory.Member
	for _, member := range r.members {
		if wanted(member) {
			members = append(members, member.inInventory())
		}
	}
	return members
}

// join returns a revision whose hosts are some of the members.
func (r *roster) join(compiled *revision.Revision, wanted func(*Member) bool) *revision.Revision {
	return compiled.WithMembers(r.those(wanted), r.leases)
}

func everyMember(*Member) bool { return true }

// judged returns the members as the planner takes them. Classes are fingerprinted
// afresh, since ignoreChanges may have been edited. condemned goes by ID.
func (r *roster) judged(wanted *machineclass.Pool, condemned map[string]pool.Motive) []pool.Member {
	members := make([]pool.Member, len(r.members))
	for i, member := range r.members {
		members[i] = member.Member
		members[i].Class, members[i].Condemned = wanted.Fingerprint(member.classIn(wanted)), condemned[member.ID]
	}
	return members
}

// moves returns what it takes to bring the members to a revision's classes and counts.
func (r *roster) moves(compiled *revision.Revision, condemned map[string]pool.Motive) []pool.Move {
	return pool.Plan(goalOf(compiled), r.judged(compiled.Pool, condemned))
}

func goalOf(compiled *revision.Revision) pool.Goal {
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

// rows returns the members' machines that differ from the stored ones, and how many machines the pool lacks.
func (r *roster) rows(compiled *revision.Revision, stored func(name string) *Machine, blobs blob.Batch) (rows []*Machine, missing int, err error) {
	outdated := map[string]bool{}
	for _, move := range r.moves(compiled, nil) {
		if move.Action != rollout.Create {
			outdated[move.Name] = true
		} else if r.named(move.Name) == nil {
			missing++
		}
	}
	joined := r.join(compiled, everyMember)
	_, snapshots, err := encodeHosts(joined, joined.Inventory.Hosts, blobs)
	for i, snapshot := range snapshots {
		host := joined.Inventory.Hosts[i]
		if outdated[host.Name] {
			snapshot.Fingerprint = outdatedFingerprint
		}
		if machine := stored(host.Name); machine == nil || machine.Desired.Host != snapshot.Host || machine.Desired.Fingerprint != snapshot.Fingerprint {
			rows = append(rows, newMachine(joined, host, snapshot))
		}
	}
	return rows, missing, err
}

// reflectMembers follows any change to a pool's members: it brings the set's
// machines and its head into line, and returns the members as they now are.
func (s *Service) reflectMembers(ctx context.Context, tx Tx, set document.Key) (*roster, error) {
	r, err := readRoster(ctx, tx, set)
	if err != nil {
		return nil, err
	}
	before, err := tx.NodeSet(ctx, set)
	if err != nil {
		return nil, err
	}
	current, err := s.readRevision(ctx, tx, before.Revision)
	if err != nil {
		return nil, err
	}
	blobs := blob.Batch{}
	head, _, err := encodeRevision(r.join(current, (*Member).listed), blobs)
	if err != nil {
		return nil, err
	}
	// Even a member that was never listed may have been the last use of a cloud.
	head.Unannounced = true
	return r, r.putRows(ctx, tx, current, head, blobs)
}

// rejudge brings a pool's machines into line when the same members may be judged otherwise. It triggers nothing.
func (s *Service) rejudge(ctx context.Context, tx Tx, set document.Key) error {
	r, err := readRoster(ctx, tx, set)
	if err != nil || len(r.members) == 0 {
		return err
	}
	head, err := tx.NodeSet(ctx, set)
	if err != nil {
		return err
	}
	current, err := s.readRevision(ctx, tx, head.Revision)
	if err != nil {
		return err
	}
	return r.putRows(ctx, tx, current, head, blob.Batch{})
}

// setHold also moves the mark of being out of date, since a pool that shrinks picks others than the held.
func (s *Service) setHold(ctx context.Context, tx Tx, machine *Machine, hold *Hold) error {
	if err := tx.SetHold(ctx, machine.Environment, machine.Name, hold); err != nil {
		return err
	}
	return s.rejudge(ctx, tx, machine.Set())
}

// putRows saves a pool's head, and those of its machines that have changed.
func (r *roster) putRows(ctx context.Context, tx Tx, current *revision.Revision, head Head, blobs blob.Batch) error {
	machines, err := tx.MachinesOf(ctx, r.set)
	if err != nil {
		return err
	}
	stored := byName(machines)
	rows, missing, err := r.rows(current, func(name string) *Machine { return stored[name] }, blobs)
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
