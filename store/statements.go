package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"modernc.org/sqlite"
)

// statementsKept bounds what one connection remembers, at a few kB each.
const statementsKept = 200

// openSQLite returns connections that keep their prepared statements, as those to PostgreSQL do.
// SQLite takes longer to prepare a short query than to run it.
func openSQLite(source string) (*sql.DB, error) {
	connector, err := sqlite.NewConnector(source)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(keepingConnector{connector}), nil
}

type keepingConnector struct{ driver.Connector }

func (c keepingConnector) Connect(ctx context.Context) (driver.Conn, error) {
	connection, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	kept, _ := simplelru.NewLRU(statementsKept, func(_ string, s *statement) { s.drop() }) // fails only for no size
	return &keepingConnection{sqliteConnection: connection.(sqliteConnection), kept: kept}, nil
}

type sqliteConnection interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.SessionResetter
	driver.Validator
}

// keepingConnection needs no lock, since database/sql lets one goroutine use it at a time.
type keepingConnection struct {
	sqliteConnection
	kept *simplelru.LRU[string, *statement]
}

func (c *keepingConnection) statement(ctx context.Context, query string) (*statement, error) {
	if kept, found := c.kept.Get(query); found && !kept.reading {
		return kept, nil
	}
	prepared, err := c.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	s := &statement{sqliteStatement: prepared.(sqliteStatement)}
	c.kept.Remove(query)
	c.kept.Add(query, s)
	return s, nil
}

func (c *keepingConnection) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	s, err := c.statement(ctx, query)
	if err != nil {
		return nil, err
	}
	return s.ExecContext(ctx, args)
}

func (c *keepingConnection) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	s, err := c.statement(ctx, query)
	if err != nil {
		return nil, err
	}
	rows, err := s.QueryContext(ctx, args)
	if err != nil {
		return nil, err
	}
	s.reading = true
	return statementRows{rows, s}, nil
}

func (c *keepingConnection) Close() error {
	c.kept.Purge()
	return c.sqliteConnection.Close()
}

type sqliteStatement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// statement is closed once it is dropped, and nobody reads its rows.
type statement struct {
	sqliteStatement
	reading, dropped bool
}

func (s *statement) drop() {
	if s.dropped = true; !s.reading {
		_ = s.Close() // which only repeats the error of its last run
	}
}

type statementRows struct {
	driver.Rows
	of *statement
}

func (r statementRows) Close() error {
	err := r.Rows.Close()
	if r.of.reading = false; r.of.dropped {
		return errors.Join(err, r.of.Close())
	}
	return err
}
