package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"rollcall/domain/access"
	"rollcall/domain/dialect"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fleet"
	"rollcall/domain/secret"
	"rollcall/domain/source"
)

// counter counts statements. Its connections offer only Prepare, so each passes through it.
type counter struct {
	sqlite     driver.Driver
	file       string
	statements *int
}

func (c counter) Driver() driver.Driver { return c.sqlite }

func (c counter) Connect(context.Context) (driver.Conn, error) {
	conn, err := c.sqlite.Open(c.file)
	return counted{conn, c.statements}, err
}

type counted struct {
	driver.Conn
	statements *int
}

func (c counted) Prepare(query string) (driver.Stmt, error) {
	*c.statements++
	return c.Conn.Prepare(query)
}

func TestProvisioningAThousandMachinesTakesTwoQueries(t *testing.T) {
	t.Parallel()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ctx, at := access.WithActor(t.Context(), access.Actor{Name: "test", Role: access.Admin}), Location{Folder: t.TempDir()}
	db, err := Open(ctx, at, slog.New(slog.DiscardHandler))
	must(err)
	defer db.Close()
	master := secret.NewMasterKey()
	keys, err := master.Unwrap(master.NewRoot())
	must(err)
	service := fleet.New(fleet.Config{Store: db, Keys: keys})

	var names []string
	docs := []string{documenttest.YAML("Application", "app", "storage: {data: 1G}")}
	for set := range 10 {
		for node := range 100 {
			names = append(names, fmt.Sprintf("m%d-%d", set, node))
		}
		docs = append(docs, documenttest.YAML("NodeSet", fmt.Sprint("set", set), "template: {applications: [app]}, nodes: {"+strings.Join(names[set*100:], ": {}, ")+": {}}"))
	}
	_, err = service.Apply(ctx, fleet.Import([]source.File{{Name: "test.yaml", Content: []byte(strings.Join(docs, "\n---\n"))}}, dialect.Options{}))
	must(err)

	var statements int
	must(db.readers.Close())
	db.readers = sql.OpenDB(counter{sqlite: db.writer.Driver(), file: at.file(), statements: &statements})
	for _, count := range []int{1, 1000} {
		statements = 0
		results, err := service.Provision(ctx, "", names[:count])
		if must(err); statements != 2 || results[count-1].Err != nil {
			t.Errorf("%d machines took %d queries, and the last has the error %v", count, statements, results[count-1].Err)
		}
	}
}
