package pool_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"rollcall/domain/pool"
)

func TestRepair(t *testing.T) {
	t.Parallel()
	tests := map[string]struct {
		size     int
		troubles []pool.Trouble // of the first members
		lasted   time.Duration
		manual   bool
		dead     int
		reason   string
	}{
		"all is well":                     {size: 3},
		"a vanished VM goes at once":      {size: 3, troubles: []pool.Trouble{pool.Vanished}, dead: 1, reason: "web-1 is gone."},
		"the only VM is replaced":         {size: 1, troubles: []pool.Trouble{pool.Vanished}, dead: 1, reason: "web-1 is gone."},
		"a reboot is waited for":          {size: 3, troubles: []pool.Trouble{pool.Silent}, lasted: 9 * time.Minute, reason: "has lasted 10m"},
		"lasting trouble is death":        {size: 3, troubles: []pool.Trouble{pool.PoweredOff}, lasted: 10 * time.Minute, dead: 1, reason: "not powered on"},
		"manual repair only reports":      {size: 3, troubles: []pool.Trouble{pool.Vanished}, manual: true, reason: "Repair is manual"},
		"a third may be replaced":         {size: 6, troubles: []pool.Trouble{pool.Vanished, pool.Vanished}, dead: 2, reason: "web-2 is gone"},
		"more than a third brakes":        {size: 5, troubles: []pool.Trouble{pool.Vanished, pool.Vanished}, reason: "2 of 5 machines look dead"},
		"recent trouble counts for brake": {size: 4, troubles: []pool.Trouble{pool.Vanished, pool.Disconnected}, reason: "2 of 4 machines look dead"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var members []pool.Member
			var vms []pool.VM
			for i := range test.size {
				vm := pool.VM{ID: fmt.Sprint(i)}
				members = append(members, pool.Member{Name: fmt.Sprint("web-", i+1), ID: vm.ID, Phase: pool.Ready})
				if i < len(test.troubles) {
					vm.Trouble = test.troubles[i]
				}
				if vm.Trouble != pool.Vanished {
					vms = append(vms, vm)
				}
			}
			start := time.Now()
			now := start.Add(test.lasted)
			members = pool.Observe(pool.Observe(members, vms, start), vms, now)
			got := pool.DecideRepair(pool.RepairPolicy{Manual: test.manual, HealthTimeout: 10 * time.Minute}, members, now)
			if len(got.Dead) != test.dead || !strings.Contains(got.Reason, test.reason) || (got.Reason == "") != (test.reason == "") {
				t.Errorf("got %d dead and %q, want %d and %q", len(got.Dead), got.Reason, test.dead, test.reason)
			}
		})
	}
}

func TestAMemberKeepsAnAddressThatItStillHas(t *testing.T) {
	t.Parallel()
	vm := pool.VM{ID: "1", Address: "192.0.2.99", Others: []string{"192.0.2.99", "192.0.2.1"}}
	if got := pool.Observe([]pool.Member{{ID: "1", Phase: pool.Ready, Address: "192.0.2.1"}}, []pool.VM{vm}, time.Now())[0]; got.Address != "192.0.2.1" {
		t.Errorf("got %+v", got)
	}
}

func TestRecoveryRestartsTheClock(t *testing.T) {
	t.Parallel()
	sick := pool.Member{ID: "1", Phase: pool.Ready, Address: "192.0.2.1", Trouble: pool.Silent, TroubleSince: time.Now()}
	got := pool.Observe([]pool.Member{sick}, []pool.VM{{ID: "1", Address: "192.0.2.2"}}, time.Now())[0]
	if got != (pool.Member{ID: "1", Phase: pool.Ready, Address: "192.0.2.2"}) {
		t.Errorf("got %+v", got)
	}
}
