package watch_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/blob"
	"rollcall/domain/dialect"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fleet"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
	"rollcall/domain/secret"
	"rollcall/domain/source"
	"rollcall/store"
	"rollcall/store/pgtest"
)

// lab is a service without workers, so its rollouts start and go no further.
type lab struct {
	*fleet.Service
	t     *testing.T
	admin context.Context
	db    *store.Store
}

type idleRunner struct{ rollout.Runner }

func (idleRunner) Check() error { return nil }

func newLab(t *testing.T, configure func(*fleet.Config)) *lab {
	t.Helper()
	at := store.Location{Folder: t.TempDir()}
	if os.Getenv("ROLLCALL_TEST_POSTGRES") != "" {
		at.URL = pgtest.Start(t).NewDatabase(t)
	}
	logger := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	db, master := must(store.Open(t.Context(), at, logger)), secret.NewMasterKey()
	t.Cleanup(func() { check(db.Close()) })
	config := fleet.Config{Store: db, Keys: must(master.Unwrap(master.NewRoot())), Logger: logger, Runner: idleRunner{}}
	configure(&config)
	admin := access.WithActor(t.Context(), access.Actor{Name: "admin", Role: access.Admin})
	return &lab{Service: fleet.New(config), t: t, admin: admin, db: db}
}

// background runs work, which must end with the test's context.
func (l *lab) background(work func()) {
	var running sync.WaitGroup
	running.Go(work)
	l.t.Cleanup(running.Wait)
}

func (l *lab) runChores() { l.background(func() { l.Run(l.t.Context()) }) }

func edit(documents ...string) fleet.Edit {
	return fleet.Import([]source.File{{Name: "test.yaml", Content: []byte(strings.Join(documents, ""))}}, dialect.Options{})
}

func (l *lab) apply(documents ...string) {
	l.t.Helper()
	if _, err := l.Apply(l.admin, edit(documents...)); err != nil {
		l.t.Fatal(err)
	}
}

func (l *lab) eventually(what string, holds func() bool) {
	l.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			l.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// hang heeds no deadline, so no test passes by waiting one out.
func hang(t *testing.T) error {
	<-t.Context().Done()
	return t.Context().Err()
}

func setKey(name string) document.Key { return document.KindNodeSet.Key("", name) }

func nodeSet(name, spec string) string { return documenttest.YAML(document.KindNodeSet, name, spec) }

func cloud(name, spec string) string {
	return documenttest.YAML(document.KindCloud, name,
		"region: east, zones: [{name: a, datacenter: d, computeCluster: c, datastore: s}], machineTypes: [{name: small, cpus: 2, memory: 4Gi}], "+spec)
}

const smallPool = `pool: {cloud: lab, zones: [a], machineType: small, image: {name: ubuntu, version: "24.04"}, min: 1}`

// crampedPool saves the node set cramped, which stops compiling once squatter has taken an address that it counts on.
func (l *lab) crampedPool(spec string) {
	l.t.Helper()
	l.apply(
		cloud("lab", `images: [{name: ubuntu, version: "24.04", template: ubuntu}]`),
		documenttest.YAML(document.KindNetwork, "lan",
			"subnets: [{name: a, cidr: 198.51.100.0/24, zones: [a], providerID: lan, ranges: [{start: 198.51.100.10, end: 198.51.100.11}]}]"),
		nodeSet("cramped", smallPool+", "+spec))
	l.apply(nodeSet("squatter", "nodes: {squatter-1: {networks: [{name: lan, subnet: a}]}}"))
}

// revisionOf returns a node set's saved revision, without its hosts.
func (l *lab) revisionOf(set string) (saved revision.Revision) {
	check(l.db.View(l.admin, func(tx fleet.Tx) error {
		head := must(tx.NodeSet(l.admin, setKey(set)))
		return json.Unmarshal(must(blob.Read(l.admin, tx, head.Shared)), &saved)
	}))
	return saved
}

func (l *lab) commitOf(set string) string { return l.revisionOf(set).Playbooks[0].Git.Commit }

func (l *lab) problemOf(set string) string { return must(l.Triggers(l.admin, setKey(set))).Problem }

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](result T, err error) T {
	check(err)
	return result
}
