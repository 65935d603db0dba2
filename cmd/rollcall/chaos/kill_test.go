package chaos

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document"
	"rollcall/domain/driver/git/gittest"
	"rollcall/domain/driver/vsphere/vcsim/vcsimtest"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
	"rollcall/store/pgtest"
)

var (
	kills = flag.Int("kills", 4, "how often a server is killed, on each database")
	seed  = flag.Uint64("seed", 1, "of the moments, and of which server dies")
)

// A server lives for up to longestLife, of which it may spend takeover waiting for the last one's claims.
// Most lives are short, so that many kills come while it recovers from the one before.
const (
	longestLife = 6 * time.Second
	takeover    = "--takeover-after=2s"
	replicas    = 3
)

func TestKills(t *testing.T) {
	t.Parallel()
	t.Run("one server on SQLite", func(t *testing.T) {
		t.Parallel()
		newStorm(t, "", 1).run()
	})
	t.Run("two servers on PostgreSQL", func(t *testing.T) {
		t.Parallel()
		newStorm(t, pgtest.Start(t).NewDatabase(t), 2).run()
	})
}

// storm is people at work on servers that keep dying.
type storm struct {
	t          *testing.T
	database   string
	folders    []string
	servers    []atomic.Pointer[process]
	hosts      *sshtest.Fleet
	vcenter    *vcsimtest.VCenter
	repository *gittest.Repository

	// What was acknowledged: the address of each node that was added, and the rollouts that were started.
	addresses map[string]string
	started   map[string]*[]int
	// promoted is the last round that has reached production.
	promoted int
}

func newStorm(t *testing.T, database string, servers int) *storm {
	s := &storm{
		t: t, database: database, servers: make([]atomic.Pointer[process], servers), hosts: sshtest.Start(t, "web-1", "web-2"), vcenter: vcsimtest.Start(t),
		repository: gittest.New(t), addresses: map[string]string{}, started: map[string]*[]int{"web": {}, "workers": {}},
	}
	for i := range servers {
		s.folders = append(s.folders, t.TempDir())
		s.restart(i, takeover)
	}
	s.client().Apply(s.hosts.SecretYAML(), s.vcenter.CloudYAML(), rawPlaybook(noteOverlaps+"; echo {{ round }} > round"),
		doc(document.KindNetwork, "ctlplane", `subnets: [{name: s, cidr: 127.64.0.0/16, ranges: [{start: 127.64.0.1, end: 127.64.255.254}]}]`),
		doc(document.KindNodeSet, "leased", "template: {networks: [{name: ctlplane}]}"))
	s.setUpPromotion()
	return s
}

func (s *storm) client() *servertest.Client { return s.servers[0].Load().Client }

func (s *storm) restart(i int, arguments ...string) {
	if old := s.servers[i].Load(); old != nil {
		old.kill()
	}
	// The pool can run on the first server only, and web on either.
	serve := []string{"serve", "--runs", []string{"default,lab", "lab"}[i], "--allow-git-path", s.repository.Folder}
	s.servers[i].Store(start(s.t, rollcall(s.folders[i], s.database, append(serve, arguments...)...)))
}

func (s *storm) edit(set string, round int) string {
	if set == "web" {
		return doc(document.KindNodeSet, set, fmt.Sprintf("playbooks: [site], runsOn: lab, template: {vars: {round: %d}}, rollout: {batchSize: 1, rehearse: required}, nodes: %s",
			round, s.hosts.NodesYAML()))
	}
	return doc(document.KindNodeSet, set, fmt.Sprintf(`template: {networks: [{name: ctlplane}]}, rollout: {maxSurge: 1},
		pool: {cloud: lab, zones: [east-a, east-b], machineType: %s, image: {name: ubuntu, version: "24.04"}, min: %d, max: %[2]d}`, []string{"small", "large"}[round%2], replicas))
}

func (s *storm) run() {
	ctx, stop := context.WithCancel(s.t.Context())
	var people sync.WaitGroup
	defer people.Wait()
	defer stop()
	people.Go(func() { s.addNodes(ctx) })
	people.Go(func() { s.promote(ctx) })
	for set := range s.started {
		people.Go(func() { s.rollOut(ctx, set) })
	}
	random, during := rand.New(rand.NewPCG(*seed, 0)), map[string]int{}
	for range *kills {
		time.Sleep(time.Duration(math.Pow(random.Float64(), 3) * float64(longestLife)))
		for set := range s.started {
			if s.isActive(set) {
				during[set]++
			}
		}
		s.restart(random.IntN(len(s.servers)), takeover)
	}
	stop()
	people.Wait()
	for i := range s.servers {
		s.restart(i) // with claims that last on a busy machine
	}
	s.t.Logf("seed %d: %d kills, during rollouts %v; %d nodes were acknowledged, and %d commits promoted", *seed, *kills, during, len(s.addresses), s.promoted)
	s.checkRollouts()
	s.checkMachines()
}

// try is a request to any server, which may die before it answers. Only a refusal of what is under way is expected.
func (s *storm) try(ctx context.Context, request, body string, answer any) (acknowledged bool) {
	time.Sleep(100 * time.Millisecond)
	method, path, _ := strings.Cut(request, " ")
	sent := must(http.NewRequestWithContext(ctx, method, s.servers[rand.IntN(len(s.servers))].Load().BaseURL+"/api/v1"+path, strings.NewReader(body)))
	sent.Header.Set("Authorization", "Bearer "+servertest.AdminToken)
	response, err := http.DefaultClient.Do(sent)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusBadRequest && response.StatusCode != http.StatusConflict {
		s.t.Errorf("%s answered %d: %s", request, response.StatusCode, content)
	}
	return err == nil && response.StatusCode < http.StatusBadRequest && (answer == nil || json.Unmarshal(content, answer) == nil)
}

func (s *storm) addNodes(ctx context.Context) {
	for i := 0; ctx.Err() == nil; i++ {
		name := fmt.Sprintf("n%d", i)
		if s.try(ctx, "PUT /nodesets/leased/nodes/"+name, "{}", nil) {
			var machine fleet.Machine
			s.try(ctx, "GET /machines/"+name, "", &machine)
			s.addresses[name] = machine.Address // or "", if that was not answered
		}
		time.Sleep(400 * time.Millisecond) // so that they all fit on one page
	}
}

func (s *storm) rollOut(ctx context.Context, set string) {
	for round := 0; ctx.Err() == nil; round++ {
		for saved := false; !saved && ctx.Err() == nil; {
			saved = s.try(ctx, "POST /apply", s.edit(set, round), nil)
		}
		var started rollout.Rollout
		// It waits, since a new rollout would supersede one that is being rehearsed.
		for ctx.Err() == nil && (!s.isIdle(ctx, set) || !s.try(ctx, "POST /nodesets/"+set+"/instantiate", `{"force": true}`, &started)) {
			time.Sleep(200 * time.Millisecond)
		}
		if started.Version > 0 {
			*s.started[set] = append(*s.started[set], started.Version)
		}
	}
}

func (s *storm) isIdle(ctx context.Context, set string) bool {
	var newest paging.Page[rollout.Rollout]
	return s.try(ctx, "GET /nodesets/"+set+"/rollouts?limit=1", "", &newest) && (len(newest.Items) == 0 || !newest.Items[0].Phase.Active())
}

func (s *storm) isActive(set string) bool {
	answer := s.client().Do("GET /nodesets/"+set+"/rollouts?limit=1", "")
	return answer.Status == http.StatusOK && servertest.Decode[paging.Page[rollout.Rollout]](answer).Total > 0 &&
		servertest.Decode[paging.Page[rollout.Rollout]](answer).Items[0].Phase.Active()
}

func (s *storm) checkRollouts() {
	for set, acknowledged := range s.started {
		servertest.Eventually(s.t, "the last rollout of "+set+" to end", func() bool { return !s.isActive(set) })
		s.client().Apply(s.edit(set, 1_000_000))
		s.client().RollOut(set, rollout.Succeeded)
		rollouts := servertest.Get[paging.Page[rollout.Rollout]](s.client(), "/nodesets/"+set+"/rollouts?limit=10000").Items
		for _, r := range rollouts {
			if *acknowledged = slices.DeleteFunc(*acknowledged, func(version int) bool { return version == r.Version }); r.Phase != rollout.Succeeded {
				s.t.Errorf("rollout %d of %s is %s: %s %s", r.Version, set, r.Phase, r.Reason, servertest.States(r))
			}
		}
		if s.t.Logf("%s had %d rollouts", set, len(rollouts)); len(*acknowledged) > 0 {
			s.t.Errorf("%s has lost the rollouts %v", set, *acknowledged)
		}
	}
	for _, host := range s.hosts.Hosts() {
		if round, overlaps := s.hosts.Read(host.Name, "round"), s.hosts.Read(host.Name, "overlaps"); round != "1000000\n" || overlaps != "" {
			s.t.Errorf("%s is at round %q, and was run at once with %q", host.Name, round, overlaps)
		}
	}
}

func (s *storm) checkMachines() {
	holders, pool := map[string]string{}, []string{}
	for _, machine := range servertest.Get[paging.Page[fleet.Machine]](s.client(), "/machines?limit=10000").Items {
		if address := s.addresses[machine.Name]; address != "" && address != machine.Address {
			s.t.Errorf("%s had %s, and now has %s", machine.Name, address, machine.Address)
		}
		delete(s.addresses, machine.Name)
		for _, lease := range machine.Addresses {
			if other := holders[lease.IP.String()]; other != "" {
				s.t.Errorf("%s and %s both have %s", other, machine.Name, lease.IP)
			}
			holders[lease.IP.String()] = machine.Name
		}
		if machine.NodeSet == "workers" {
			pool = append(pool, machine.Name)
		}
	}
	if len(s.addresses) > 0 {
		s.t.Errorf("these acknowledged nodes are lost: %v", s.addresses)
	}
	if leases := servertest.Get[paging.Page[fleet.SubnetUsage]](s.client(), "/networks/ctlplane/leases").Items[0].Leases; len(leases) != len(holders) {
		s.t.Errorf("there are %d leases, and machines have %d addresses", len(leases), len(holders))
	}
	if vms := s.vcenter.Names(); len(pool) != replicas || !slices.Equal(vms, pool) {
		s.t.Errorf("the pool has %v, and the vCenter %v", pool, vms)
	}
}
