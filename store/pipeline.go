package store

import (
	"context"
	"database/sql"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

// rowsPerTrip bounds the memory of what is on its way to PostgreSQL.
const rowsPerTrip = 1000

// pipeline sends statements to PostgreSQL without waiting for the answer to each.
type pipeline struct{ connection *sql.Conn }

// pipelineOf returns nil for another database.
func pipelineOf(db *sql.DB, connection *sql.Conn) *pipeline {
	if _, isPostgres := db.Driver().(*stdlib.Driver); !isPostgres {
		return nil
	}
	return &pipeline{connection}
}

// run executes a statement for each row in turn, in the connection's transaction.
func (p *pipeline) run(ctx context.Context, query string, rows int, args func(row int) []any) error {
	return p.connection.Raw(func(raw any) error {
		for first := 0; first < rows; first += rowsPerTrip {
			var batch pgx.Batch
			for row := first; row < min(first+rowsPerTrip, rows); row++ {
				batch.Queue(query, args(row)...)
			}
			if err := raw.(*stdlib.Conn).Conn().SendBatch(ctx, &batch).Close(); err != nil {
				return err
			}
		}
		return nil
	})
}

// keepAlive pings between a transaction's statements, until it is stopped.
func (p *pipeline) keepAlive(ctx context.Context) (stop func()) {
	stopped := make(chan struct{})
	var pinging sync.WaitGroup
	pinging.Go(func() {
		for {
			select {
			case <-stopped:
				return
			case <-time.After(keepAliveEvery):
			}
			_ = p.connection.Raw(func(raw any) error {
				if connection := raw.(*stdlib.Conn).Conn().PgConn(); !connection.IsBusy() {
					_ = connection.Ping(ctx) // a failure shows at the next statement
				}
				return nil
			})
		}
	})
	return func() {
		close(stopped)
		pinging.Wait()
	}
}
