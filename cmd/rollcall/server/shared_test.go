package server_test

import (
	"database/sql"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/cmd/rollcall/server"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
	"rollcall/domain/secret"
	"rollcall/store/pgtest"
)

func sharing(database string) func(*server.Config) {
	key := secret.NewMasterKey().Encode()
	return func(config *server.Config) { config.Database, config.Key = database, key }
}

func TestFiftyWritersLoseNoUpdate(t *testing.T) {
	t.Parallel()
	t.Run("one server on SQLite", func(t *testing.T) {
		t.Parallel()
		fiftyWriters(t, servertest.Start(t, onSQLite))
	})
	t.Run("two servers on PostgreSQL", func(t *testing.T) {
		t.Parallel()
		shared := sharing(pgtest.Start(t).NewDatabase(t))
		fiftyWriters(t, servertest.Start(t, shared), servertest.Start(t, shared))
	})
}

func fiftyWriters(t *testing.T, servers ...*servertest.Server) {
	const count = 50
	counter := func(n int) string { return doc(document.KindVarSet, "counter", fmt.Sprintf("vars: {count: %d}", n)) }
	servers[0].Apply(counter(0), doc(document.KindNodeSet, "web", "template: {networks: [{name: ctlplane}]}"),
		doc(document.KindNetwork, "ctlplane", "subnets: [{name: s, cidr: 192.0.2.0/24, ranges: [{start: 192.0.2.1, end: 192.0.2.50}]}]"))
	var writers sync.WaitGroup
	for i := range count {
		s := servers[i%len(servers)]
		writers.Go(func() {
			s.Do(fmt.Sprintf("PUT /nodesets/web/nodes/n%d", i), "{}").Want(http.StatusCreated)
			for {
				read := s.Do("GET /varsets/counter", "").Want(http.StatusOK)
				n := servertest.Decode[struct{ Spec struct{ Vars map[string]int } }](read).Spec.Vars["count"]
				if written := s.Do("PUT /varsets/counter", counter(n+1), "If-Match", read.Header.Get("ETag")); written.Status != http.StatusPreconditionFailed {
					written.Want(http.StatusOK)
					return
				}
			}
		})
	}
	writers.Wait()
	servers[0].Do("GET /varsets/counter", "").Want(http.StatusOK, fmt.Sprintf(`"count":%d`, count))
	addresses := map[string]bool{}
	for _, machine := range servertest.Get[paging.Page[fleet.Machine]](servers[0].Client, "/machines").Items {
		addresses[machine.Address] = true
	}
	if len(addresses) != count {
		t.Errorf("%d nodes have the addresses %v", count, addresses)
	}
}

func TestADatabaseThatGoesAwayGivesErrorsAndThenRecovery(t *testing.T) {
	t.Parallel()
	postgres, hosts := pgtest.Start(t), sshtest.Start(t, "a")
	s := servertest.Start(t, sharing(postgres.NewDatabase(t)), func(config *server.Config) { config.Logger = slog.New(slog.DiscardHandler) })
	s.Apply(hosts.SecretYAML(), rawPlaybook("site", "echo > started; until [ -e go ]; do sleep 0.1; done; echo > finished"),
		doc(document.KindNodeSet, "web", "playbooks: [site], nodes: "+hosts.NodesYAML()))
	s.Begin("web")
	servertest.Eventually(t, "the playbook to start", func() bool { return hosts.Read("a", "started") != "" })

	postgres.Stop()
	hosts.Write("a", "go", "")
	servertest.Eventually(t, "the playbook to finish", func() bool { return hosts.Read("a", "finished") != "" })
	probes := newBrowser(s)
	s.Do("POST /apply", doc(document.KindVarSet, "lost", "")).Want(http.StatusInternalServerError, "Try again")
	probes.want(http.StatusOK, "ok", "GET /healthz")
	probes.want(http.StatusServiceUnavailable, "the database does not answer", "GET /readyz")
	probes.want(http.StatusOK, "rollcall_database_up 0", "GET /metrics")

	postgres.Resume()
	servertest.Eventually(t, "the rollout to succeed", func() bool {
		return strings.Contains(s.Do("GET /nodesets/web/rollouts/1", "").Body, `"phase":"succeeded"`)
	})
	servertest.Eventually(t, "a write", func() bool { return s.Do("POST /apply", doc(document.KindNodeSet, "db", "")).Status == http.StatusOK })
	s.RollOut("db", rollout.Succeeded)
	s.Do("GET /varsets/lost", "").Want(http.StatusNotFound)
	probes.want(http.StatusOK, "ok", "GET /readyz")
	for _, metric := range []string{
		"rollcall_database_up 1", `rollcall_machines{state="ready"} 1`, `rollcall_node_sets{phase="succeeded"} 2`,
		`rollcall_http_request_duration_seconds_count{route="GET /api/v1/varsets/{name}",status="404"} 1`,
	} {
		probes.want(http.StatusOK, metric, "GET /metrics")
	}
}

func TestARolloutEndsAlthoughItsWritesOutlastItsClaim(t *testing.T) {
	t.Parallel()
	database := pgtest.Start(t).NewDatabase(t)
	s := servertest.Start(t, sharing(database), func(config *server.Config) { config.ClaimTime = 2 * time.Second })
	db := must(sql.Open("pgx", database))
	defer db.Close()
	// These machines then take as long to record as a far larger fleet.
	must(db.ExecContext(t.Context(), `
		CREATE FUNCTION dawdle() RETURNS trigger AS 'BEGIN PERFORM pg_sleep(0.005); RETURN NEW; END' LANGUAGE plpgsql;
		CREATE TRIGGER dawdle BEFORE UPDATE ON rollout_machines FOR EACH ROW EXECUTE FUNCTION dawdle()`))
	var nodes strings.Builder
	for i := range 500 {
		fmt.Fprintf(&nodes, "n%d: {}, ", i)
	}
	s.Apply(doc(document.KindNodeSet, "web", "nodes: {"+nodes.String()+"}"))
	s.RollOut("web", rollout.Succeeded)
}
