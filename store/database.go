package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riversqlite"

	"rollcall/migrations"
)

const readConnections = 16

// Location is where a database is.
type Location struct {
	// Folder is one server's own, and holds the SQLite database unless there is a URL.
	Folder string
	// URL is that of a PostgreSQL database, which several servers may share.
	URL string
}

func (l Location) file() string { return filepath.Join(l.Folder, "rollcall.db") }

// String never has the URL, which may hold a password.
func (l Location) String() string {
	if l.URL != "" {
		return "the PostgreSQL database"
	}
	return "the database " + l.file()
}

// database is all that differs between SQLite and PostgreSQL.
type database struct {
	// With one connection for writing, a server's writers queue instead of failing.
	writer, readers *sql.DB
	// outOfTurn can write while another connection does. SQLite has none.
	outOfTurn *sql.DB
	dialect   goose.Dialect
	jobs      riverdriver.Driver[*sql.Tx]
	// beginRead starts a transaction that sees one state. beginWrite also waits until no other writes.
	beginRead  *sql.TxOptions
	beginWrite string
	// listTexts is a query for the table and name of every TEXT column, other programs' included.
	listTexts string
	// upgrading wraps a change of the schema.
	upgrading func(ctx context.Context, upgrade func() error) error
	closeRest func()
}

func connect(ctx context.Context, at Location) (*database, error) {
	if at.URL != "" {
		return connectPostgres(ctx, at.URL)
	}
	return connectSQLite(at.file(), "", "&_pragma=journal_mode(WAL)&_pragma=foreign_keys(1)&_txlock=immediate")
}

// connectSQLite takes further parameters for every connection, and for the writer's.
func connectSQLite(path, parameters, writerParameters string) (*database, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	source := "file:" + (&url.URL{Path: path}).EscapedPath() + "?_pragma=busy_timeout(5000)&_time_format=sqlite" + parameters
	db := &database{dialect: goose.DialectSQLite3, upgrading: func(_ context.Context, upgrade func() error) error { return upgrade() }, closeRest: func() {}}
	if db.writer, err = openSQLite(source + writerParameters); err != nil {
		return nil, err
	}
	if db.readers, err = openSQLite(source + "&_pragma=query_only(1)"); err != nil {
		return nil, errors.Join(err, db.writer.Close())
	}
	db.listTexts = `SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' AND c.type = 'TEXT'`
	db.jobs = riversqlite.New(db.writer)
	return db.limited(), nil
}

func (db *database) limited() *database {
	db.writer.SetMaxOpenConns(1)
	db.readers.SetMaxOpenConns(readConnections)
	db.readers.SetMaxIdleConns(readConnections / 2)
	return db
}

func (db *database) close() error {
	defer db.closeRest()
	return errors.Join(db.readers.Close(), db.writer.Close())
}

func (db *database) view(ctx context.Context, read func(*tx) error) error {
	return transact(ctx, db.readers, db.beginRead, read)
}

func (db *database) update(ctx context.Context, write func(*tx) error) error {
	return transact(ctx, db.writer, nil, func(t *tx) error {
		if db.beginWrite != "" {
			if err := t.exec(ctx, db.beginWrite); err != nil {
				return fmt.Errorf("wait for other writers: %w", err)
			}
			defer t.pipeline.keepAlive(ctx)()
		}
		return write(t)
	})
}

func transact(ctx context.Context, db *sql.DB, options *sql.TxOptions, work func(*tx) error) error {
	connection, err := db.Conn(ctx)
	if err != nil {
		return fmt.Errorf("connect: %w", err)
	}
	defer connection.Close()
	begun, err := connection.BeginTx(ctx, options)
	if err != nil {
		return fmt.Errorf("begin a transaction: %w", err)
	}
	defer begun.Rollback() //nolint:errcheck // fails only once the transaction is over
	if err := work(&tx{sql: begun, pipeline: pipelineOf(db, connection)}); err != nil {
		return err
	}
	return begun.Commit()
}

// schema returns the migrations and how far the database has come, unless a newer release has taken it further.
func (db *database) schema(ctx context.Context) (*goose.Provider, int64, error) {
	schema, err := goose.NewProvider(db.dialect, db.writer, migrations.Files, goose.WithAllowOutofOrder(true))
	if err != nil {
		return nil, 0, err
	}
	current, newest, err := schema.GetVersions(ctx)
	if err == nil && current > newest {
		err = fmt.Errorf("a newer Rollcall has upgraded it to schema %d, and this one knows only %d; run that release, or restore a backup from before the upgrade", current, newest)
	}
	return schema, current, err
}

// upgrade brings the schema up to a version, as far as there are migrations.
func (db *database) upgrade(ctx context.Context, version int64) error {
	schema, _, err := db.schema(ctx)
	if err == nil {
		_, err = schema.UpTo(ctx, version)
	}
	if err != nil || db.dialect != goose.DialectPostgres {
		return err
	}
	return transact(ctx, db.writer, nil, func(t *tx) error { return migrations.SortBytewise(ctx, t.sql) })
}
