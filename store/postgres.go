package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
)

const (
	connectTimeout = 10 * time.Second
	keepAliveEvery = 3 * time.Second

	// Writes take turns across servers as they do on SQLite, so the services need no second way to stay
	// consistent. PostgreSQL cuts off a server that falls silent in its turn. One that is only busy keeps talking.
	takeTurn = `SET LOCAL idle_in_transaction_session_timeout = '12s'; SELECT pg_advisory_xact_lock(7265, 1)`
	// Servers that start together upgrade one after another.
	takeUpgradeTurn = `SELECT pg_advisory_xact_lock(7265, 2)`
)

func connectPostgres(ctx context.Context, url string) (*database, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil { // which may repeat a password
		return nil, errors.New("its URL is not valid; write postgres://USER:PASSWORD@HOST/DATABASE, with signs in the password percent-encoded")
	}
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, connectTimeout)
	listeners, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
	if err != nil {
		return nil, err
	}
	db := &database{
		writer: stdlib.OpenDB(*config.ConnConfig), readers: stdlib.OpenDB(*config.ConnConfig), closeRest: listeners.Close,
		dialect: goose.DialectPostgres, beginRead: &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true}, beginWrite: takeTurn,
		listTexts: `SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = current_schema() AND data_type = 'text'`,
	}
	db.outOfTurn = db.readers
	db.jobs, db.upgrading = riverdatabasesql.NewWithPgxListener(db.readers, listeners), db.upgradingPostgres
	if err := db.writer.PingContext(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("check --database, and that the server is running: %w", err), db.close())
	}
	return db.limited(), nil
}

func (db *database) upgradingPostgres(ctx context.Context, upgrade func() error) error {
	return transact(ctx, db.readers, nil, func(t *tx) error {
		if err := t.exec(ctx, takeUpgradeTurn); err != nil {
			return err
		}
		return upgrade()
	})
}
