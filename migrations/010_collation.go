package migrations

import (
	"context"
	"database/sql"

	"github.com/pressly/goose/v3"
)

// sortBytewise has PostgreSQL give lists in the same order as SQLite, whatever the database's
// locale. A later migration that adds a TEXT column needs another call of it.
func sortBytewise(ctx context.Context, tx *sql.Tx) error {
	var statements sql.NullString
	err := tx.QueryRowContext(ctx, `
		SELECT string_agg(format('ALTER TABLE %I ALTER COLUMN %I TYPE TEXT COLLATE "C"', table_name, column_name), '; ')
		FROM information_schema.columns
		WHERE table_schema = current_schema() AND table_name = ANY($1) AND data_type = 'text' AND collation_name IS NULL`, Tables()).Scan(&statements)
	if err == nil && statements.Valid {
		_, err = tx.ExecContext(ctx, statements.String)
	}
	return err
}

// InGo returns the migrations that differ between the databases.
func InGo(dialect goose.Dialect) []*goose.Migration {
	collate := &goose.GoFunc{Mode: goose.TransactionEnabled}
	if dialect == goose.DialectPostgres {
		collate.RunTx = sortBytewise
	}
	return []*goose.Migration{goose.NewGoMigration(10, collate, nil)}
}
