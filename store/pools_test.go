package store_test

import (
	"context"
	"testing"

	"rollcall/domain/fleet"
	"rollcall/domain/pool"
	"rollcall/store"
)

func testMembers(t *testing.T, db *store.Store) {
	write(t, db, putMachines)
	write(t, db, func(ctx context.Context, tx fleet.Tx) {
		check(tx.PutMembers(ctx, []*fleet.Member{{Set: web, Member: pool.Member{Name: "web_1"}}, {Set: web, Member: pool.Member{Name: "Web-3"}}}))
		held := map[string]bool{}
		for _, member := range must(tx.MembersOf(ctx, web)) {
			held[member.Name] = member.Held
		}
		equal(t, held, map[string]bool{"Web-3": true, "web_1": false})

		machine := must(tx.Machine(ctx, web.Environment, "web_1"))
		for reachable, want := range map[*bool][]int{new(false): {2, 1}, nil: {1, 1}} {
			machine.Reachable = reachable
			check(tx.SetStanding(ctx, machine))
			census := must(tx.Statuses(ctx, web.Environment, web.Name))[0].Machines
			equal(t, []int{census.Unreachable, census.Drifted}, want)
		}
	})
}
