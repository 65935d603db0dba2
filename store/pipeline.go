package store

import (
	"context"
	"database/sql"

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
