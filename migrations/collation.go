package migrations

import (
	"context"
	"database/sql"
)

// SortBytewise has PostgreSQL give lists in the same order as SQLite, whatever the database's
// locale. It follows the migrations, and alters only the columns that they have added.
func SortBytewise(ctx context.Context, tx *sql.Tx) error {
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
