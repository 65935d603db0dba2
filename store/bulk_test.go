package store_test

import (
	"context"
	"fmt"
	"net/netip"
	"testing"

	"rollcall/domain/fleet"
	"rollcall/domain/ipam"
	"rollcall/domain/rollout"
	"rollcall/store"
)

// testManyRows has more than go into a list, so that PostgreSQL gets them as arrays.
func testManyRows(t *testing.T, db *store.Store) {
	const count = 250
	var (
		names     []string
		machines  []*fleet.Machine
		outcomes  []fleet.Outcome
		visits    []rollout.Machine
		leases    []ipam.Lease
		addresses []netip.Addr
	)
	for i := range count {
		name, address := fmt.Sprintf(`m%03d, "{quoted}"`, i), netip.AddrFrom4([4]byte{10, 0, 0, byte(i)})
		machine := &fleet.Machine{Environment: web.Environment, NodeSet: web.Name, Name: name, Desired: fleet.Snapshot{Fingerprint: "wanted"}}
		names, machines, visits = append(names, name), append(machines, machine), append(visits, rollout.Machine{Name: name, State: rollout.StatePending})
		leases, addresses = append(leases, ipam.Lease{Address: address, Holder: machine.Holder(), Superseded: i%2 == 0}), append(addresses, address)
		outcomes = append(outcomes, fleet.Outcome{Name: name, State: fleet.Ready, Applied: &machine.Desired})
	}
	write(t, db, func(ctx context.Context, tx fleet.Tx) {
		check(tx.PutNodeSet(ctx, fleet.Head{Key: web}))
		check(tx.PutMachines(ctx, machines))
		check(tx.PutOutcomes(ctx, web.Environment, append(outcomes, fleet.Outcome{Name: names[0], State: fleet.Failed, Message: "a\x00b"})))
		check(tx.SetDrifted(ctx, web.Environment, names[:200], true))
		check(tx.PutLeases(ctx, leases))
		equal(t, len(must(tx.LeasesAt(ctx, addresses))), count)
		check(tx.DeleteMachines(ctx, web.Environment, names[100:]))

		equal(t, must(tx.LeasesIn(ctx, netip.MustParsePrefix("10.0.0.0/24"))), leases[:100])
		equal(t, len(must(tx.MachinesNamed(ctx, web.Environment, names))), 100)
		equal(t, must(tx.Machine(ctx, web.Environment, names[0])).Message, "a\uFFFDb")
		byState := map[fleet.MachineState]int{fleet.Failed: 1, fleet.Ready: 99}
		equal(t, must(tx.Statuses(ctx, web.Environment, web.Name))[0].Machines, fleet.Census{Total: 100, ByState: byState, UpToDate: 100, Drifted: 100})

		record, again := newRecord(rollout.Running), rollout.Machine{Name: names[0], State: rollout.StateDone}
		check(tx.PutRollout(ctx, record))
		check(tx.PutRolloutMachines(ctx, &record.Rollout, append(visits, again)))
		check(tx.LoadMachines(ctx, &record.Rollout))
		equal(t, record.Machines, append([]rollout.Machine{again}, visits[1:]...))
	})
}
