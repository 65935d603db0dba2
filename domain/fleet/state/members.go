package state

import (
	"context"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/inventory"
	"rollcall/domain/machineclass"
	"rollcall/domain/pool"
	"rollcall/domain/rollout"
)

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
	// Ordinal counts from 1 and numbers the member's units. It passes to its replacement.
	Ordinal int `json:"ordinal,omitempty"`
	// BuiltIn is the version of the rollout that added the member, or 0 if an earlier release did.
	BuiltIn int `json:"builtIn,omitempty"`
}

// Running reports whether the member's guest has started and is not being destroyed, which puts it in the pool's own runs.
func (m *Member) Running() bool {
	return m.Phase == pool.Configuring || m.Phase == pool.Ready || m.Phase == pool.Draining
}

// Listed reports whether the member is in the inventory that people and other node
// sets see. One whose playbooks have never succeeded must not reach a load balancer.
func (m *Member) Listed() bool { return m.Served && m.Running() }

// ClassIn returns the class by which a pool judges the member.
func (m *Member) ClassIn(wanted *machineclass.Pool) *machineclass.Class {
	return wanted.Credit(&m.Built, m.Disks.Disks)
}

// HasConsole reports whether the member has a VM whose serial console is recorded.
func (m *Member) HasConsole() bool {
	return m.Phase != pool.Vacant && m.Built.Provider.Traits().HasConsoles
}

// IsHeld reports whether the member, which may be nil, is on hold.
func (m *Member) IsHeld() bool { return m != nil && m.Held }

// InInventory returns the member as compiling takes it.
func (m *Member) InInventory() inventory.Member {
	return inventory.Member{Name: m.Name, Zone: m.Zone, Address: m.Address, Ordinal: m.Ordinal}
}

// HasDisks reports whether the member, which may be nil, has data disks.
func (m *Member) HasDisks() bool { return m != nil && m.Disks.ID != "" }

// DataDisks returns the member's as a rollout lists them.
func (m *Member) DataDisks() []rollout.Disk {
	disks := make([]rollout.Disk, len(m.Disks.Disks))
	for i, disk := range m.Disks.Disks {
		disks[i] = rollout.Disk{Name: disk.Name, SizeMiB: int64(disk.SizeMiB)}
	}
	return disks
}

// PoolTx stores the members of pools, and what was last seen in each cloud.
type PoolTx interface {
	SurveyTx
	// MembersOf and AllMembers also say which are held.
	MembersOf(ctx context.Context, set document.Key) ([]*Member, error)
	AllMembers(ctx context.Context) ([]*Member, error)
	PutMembers(ctx context.Context, members []*Member) error
	DeleteMember(ctx context.Context, environment, name string) error
	// SetStanding saves a member's state, message and reachability, and nothing else.
	SetStanding(ctx context.Context, machine *Machine) error
	// UnannouncedPools returns those whose head is unannounced, and that have no rollout under way.
	UnannouncedPools(ctx context.Context) ([]document.Key, error)
}
