package server_test

import (
	"bytes"
	"compress/gzip"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/cmd/rollcall/server"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document"
	"rollcall/domain/driver/vsphere/vcsim/vcsimtest"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
	"rollcall/migrations"
	"rollcall/store/pgtest"
)

var addFixture = flag.Bool("add-fixture", false, "write the fixture of the newest schema")

// fixtureKey is 32 zero bytes. The fixtures hold nothing real.
var fixtureKey = strings.Repeat("A", 43) + "="

// A fixture is a backup that the release of its schema made. Once released, it never changes.
func TestEveryReleasedSchemaUpgradesWholeAndPlansNoChange(t *testing.T) {
	t.Parallel()
	number, _, _ := strings.Cut(slices.Max(must(fs.Glob(migrations.Files, "*.sql"))), "_")
	newest := "testdata/schema-" + number + ".db.gz"
	if *addFixture {
		writeFixture(t, newest)
	}
	fixtures := must(filepath.Glob("testdata/schema-*.db.gz"))
	if !slices.Contains(fixtures, newest) {
		t.Fatalf("there is no %s; write it with: go test ./cmd/rollcall/server -run EveryReleasedSchema -add-fixture", newest)
	}
	postgres := pgtest.Start(t)
	for _, fixture := range fixtures {
		t.Run(filepath.Base(fixture), func(t *testing.T) {
			sqlite, shared := server.Config{Data: t.TempDir()}, server.Config{Data: t.TempDir(), Database: postgres.NewDatabase(t)}
			file := filepath.Join(sqlite.Data, "rollcall.db")
			check(os.WriteFile(file, must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(fixture))))))), 0o600))
			must(server.Restore(t.Context(), shared, file))
			for _, at := range []server.Config{sqlite, shared} {
				checkUpgraded(servertest.Start(t, func(config *server.Config) {
					config.Data, config.Database, config.Key = at.Data, at.Database, fixtureKey
					config.AllowOutbound = []string{"nothing.invalid"} // the fixture's vCenter is long gone
				}))
			}
		})
	}
}

func writeFixture(t *testing.T, path string) {
	hosts, s := sshtest.Start(t, "web-1"), servertest.Start(t, onSQLite, func(config *server.Config) { config.Key = fixtureKey })
	s.Apply(hosts.SecretYAML(), vcsimtest.Start(t).CloudYAML(), rawPlaybook("site", "echo configured"),
		doc(document.KindNetwork, "storage", "subnets: [{name: s, cidr: 192.0.2.0/24, ranges: [{start: 192.0.2.10, end: 192.0.2.20}]}]"),
		doc(document.KindSecret, "db", "values: {password: hunter2}"), doc(document.KindVarSet, "common", "vars: {port: 1}"),
		doc(document.KindGroup, "eu", "vars: {zone: eu}"), doc(document.KindImageStream, "app", ""),
		doc(document.KindNodeSet, "workers", `pool: {cloud: lab, zones: [east-a], machineType: small, image: {name: ubuntu, version: "24.04"}, min: 1, max: 1}`))
	s.Do("PUT /imagestreams/app/tags/stable", "ref: registry.example.test/app:1").Want(http.StatusOK)
	s.Apply(doc(document.KindVarSet, "common", "vars: {port: 2}"),
		doc(document.KindNodeSet, "web", fmt.Sprintf(`playbooks: [site], triggers: {configChange: true, images: [{from: "app:stable", to: [image], automatic: true}]},
			template: {groups: [eu], networks: [{name: storage}], images: {image: }, varsFrom: [{varSet: common}, {secret: db}]},
			nodes: {web-1: {address: 127.0.0.1, ssh: {port: %d, keySecret: fleet-key}}}`, hosts.Host("web-1").Port)))
	s.Await("web", 1, rollout.Succeeded)
	s.RollOut("workers", rollout.Succeeded)
	newUser(s, "reader", "viewer:default/web")

	backup := filepath.Join(t.TempDir(), "backup")
	check(server.Backup(t.Context(), s.Config, backup))
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	must(packer.Write(must(os.ReadFile(backup))))
	check(packer.Close())
	check(os.WriteFile(path, packed.Bytes(), 0o644))
}

func checkUpgraded(s *servertest.Server) {
	s.T.Helper()
	for path, want := range map[string]string{
		"/nodesets/web/inventory?revision=1&reveal=true": "hunter2",
		"/nodesets/web/rollouts/1/log":                   "configured",
		"/nodesets/web/status":                           `"ready":1`,
		"/nodesets/workers/pool":                         "workers-east-a-1",
		"/varsets/common/source?version=1":               "port: 1",
		"/imagestreams/app/tags/stable":                  "app:1",
		"/networks/storage/leases":                       "web-1",
		"/machines/web-1":                                "ssh-ed25519",
		"/tokens":                                        "reader",
		"/audit?q=create+user":                           "viewer:default/web",
	} {
		s.Do("GET "+path, "").Want(http.StatusOK, want)
	}
	newBrowser(s).signIn("reader")

	plan := servertest.Decode[fleet.Plan](s.Do("POST /apply", s.Do("GET /export", "").Want(http.StatusOK).Body).Want(http.StatusOK))
	for _, set := range plan.NodeSets {
		if len(set.Machines) > 0 || set.StartsRollout {
			s.T.Errorf("the same documents now plan %+v", set)
		}
	}
	if current := servertest.Get[paging.Page[fleet.Machine]](s.Client, "/machines?q=is:current"); current.Total != 2 || len(plan.Documents) > 0 {
		s.T.Errorf("%d of 2 machines are up to date, and the documents %v have changed", current.Total, plan.Documents)
	}
}
