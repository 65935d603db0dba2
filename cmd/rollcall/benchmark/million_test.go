package benchmark

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"rollcall/domain/secret"
	"rollcall/store/pgtest"
)

var millionMachines = flag.Int("machines", 1_000_000, "how many machines BenchmarkMillion has")

const (
	millionSets = 200
	// clientsPerServer keeps a server compiling while it waits for its turn to write.
	clientsPerServer = 2
)

// cluster is two servers that share a PostgreSQL database, and a fleet whose sets all use one VarSet.
type cluster struct {
	servers []*server
	fleet
}

func startCluster(b *testing.B, database string, machines int) cluster {
	c := cluster{fleet: fleet{machines, machines / millionSets}}
	for range 2 {
		c.servers = append(c.servers, serve(b, b.TempDir(), "--database", database))
	}
	return c
}

// eachSet spreads work over the servers.
func (c cluster) eachSet(do func(s *server, set int)) {
	var clients sync.WaitGroup
	count := clientsPerServer * len(c.servers)
	for client := range count {
		clients.Go(func() {
			for set := client; set < millionSets; set += count {
				do(c.servers[client%len(c.servers)], set)
			}
		})
	}
	clients.Wait()
}

// share saves the VarSet, and returns how many machines that changes.
func (c cluster) share(release int) (changed int) {
	varSet := fmt.Sprintf("{apiVersion: rollcall/v1, kind: VarSet, metadata: {name: shared}, spec: {vars: {release: %d}}}", release)
	return strings.Count(c.servers[0].Do("POST /apply", varSet).Want(http.StatusOK).Body, `"reasons":["vars.release"]`)
}

func (c cluster) load() {
	c.share(1)
	c.eachSet(func(s *server, set int) {
		s.Do("POST /apply", c.set(set)+"  template: {varsFrom: [{varSet: shared}]}\n").Want(http.StatusOK)
	})
}

func (c cluster) rollOut() {
	c.eachSet(func(s *server, set int) { s.record(fmt.Sprint("set", set)) })
}

// stage reports how long some work takes, and the higher of the servers' peaks during it.
func (c cluster) stage(b *testing.B, name string, do func()) {
	b.Run(name, func(stage *testing.B) {
		for _, s := range c.servers {
			if err := os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", s.pid), []byte("5"), 0); err != nil {
				stage.Fatal(err)
			}
		}
		stage.ReportMetric(0, "ns/op")
		stage.ReportMetric(timed(do)().seconds, "s")
		stage.ReportMetric(max(c.servers[0].memory("VmHWM"), c.servers[1].memory("VmHWM")), "MiB")
	})
	if b.Failed() {
		b.FailNow()
	}
}

// The sets have no playbook, so their rollouts only record results. The pages' baseline has as many sets.
func BenchmarkMillion(b *testing.B) {
	b.Setenv("ROLLCALL_KEY", secret.NewMasterKey().Encode())
	postgres := pgtest.Start(b)
	large := startCluster(b, postgres.NewDatabase(b), *millionMachines)
	large.stage(b, "load", large.load)
	large.stage(b, "shared-change", func() {
		if changed, want := large.share(2), large.hostsPerSet*millionSets; changed != want {
			b.Errorf("the VarSet changed %d machines, want %d", changed, want)
		}
	})
	large.stage(b, "rollouts", large.rollOut)

	small := startCluster(b, postgres.NewDatabase(b), 10_000)
	small.load()
	small.rollOut()
	ofLarge, ofSmall := large.servers[0].browser(), small.servers[0].browser()
	for _, page := range pages {
		b.Run("page-"+page.name, func(b *testing.B) { compare(b, idly(ofLarge, page.path), idly(ofSmall, page.path)) })
	}
}
