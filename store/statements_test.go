package store

import (
	"fmt"
	"path/filepath"
	"testing"
)

func TestAKeptStatementOutlastsItsReuseAndItsEviction(t *testing.T) {
	t.Parallel()
	db, err := openSQLite(filepath.Join(t.TempDir(), "kept.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	const query = `SELECT value FROM json_each($1)`
	sum := 0
	err = transact(t.Context(), db, nil, func(tx *tx) error {
		rows, err := tx.sql.QueryContext(t.Context(), query, "[1, 2, 3]")
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			var outer int
			if err := rows.Scan(&outer); err != nil {
				return err
			}
			inner, err := number(t.Context(), tx, query, "[10]")
			if err != nil {
				return err
			}
			sum += outer * inner
			for i := range statementsKept {
				if err := tx.exec(t.Context(), fmt.Sprint("SELECT ", i)); err != nil {
					return err
				}
			}
		}
		return rows.Err()
	})
	if err != nil || sum != 60 {
		t.Errorf("got %d and %v, want 60", sum, err)
	}
}
