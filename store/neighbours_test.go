package store_test

import (
	"context"
	"database/sql"
	"path/filepath"
	"testing"

	"rollcall/domain/blob"
	"rollcall/domain/fleet"
	"rollcall/migrations"
	"rollcall/store"
	"rollcall/store/pgtest"
)

func TestOtherProgramsTablesAreLeftAlone(t *testing.T) {
	t.Parallel()
	postgres, ctx, blobs := pgtest.Start(t), t.Context(), blob.Batch{}
	hash := blobs.Put([]byte("only another program names this"))
	shared := func() store.Location {
		at := store.Location{Folder: t.TempDir(), URL: postgres.NewDatabase(t)}
		db := must(sql.Open("pgx", at.URL))
		must(db.ExecContext(ctx, `CREATE EXTENSION pg_stat_statements; CREATE TABLE "Their notes" (note TEXT);
			CREATE VIEW report AS SELECT note FROM "Their notes"; INSERT INTO "Their notes" VALUES ('`+string(hash)+`')`))
		t.Cleanup(func() {
			defer db.Close()
			var theirs, oursLeftOut int
			var note string
			check(db.QueryRowContext(context.WithoutCancel(ctx), `
				SELECT COUNT(*) FILTER (WHERE NOT table_name = ANY($1) AND collation_name IS NOT NULL),
					COUNT(*) FILTER (WHERE table_name = ANY($1) AND collation_name IS NULL), (SELECT note FROM report)
				FROM information_schema.columns WHERE table_schema = current_schema() AND data_type = 'text'`, migrations.Tables()).Scan(&theirs, &oursLeftOut, &note))
			if theirs > 0 || oursLeftOut > 0 || note != string(hash) {
				t.Errorf("%d of their columns were altered, %d of ours do not sort bytewise, and their note is %q", theirs, oursLeftOut, note)
			}
		})
		return at
	}
	db := open(t, shared())
	check(db.Stage(ctx, blobs))
	check(db.Sweep(ctx))
	write(t, db, func(ctx context.Context, tx fleet.Tx) { equal(t, len(must(tx.Blobs(ctx, []blob.Hash{hash}))), 0) })
	testBackup(t, db, shared())
}

// A table that Tables missed would be left out of backups, and its blobs swept.
func TestEveryTableIsKnownAsOurs(t *testing.T) {
	t.Parallel()
	at := store.Location{Folder: t.TempDir()}
	open(t, at)
	db := must(sql.Open("sqlite", filepath.Join(at.Folder, "rollcall.db")))
	defer db.Close()
	var count int
	check(db.QueryRowContext(t.Context(), `
		SELECT COUNT(*) FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'river%' AND name NOT LIKE 'sqlite%' AND name <> 'goose_db_version'`).Scan(&count))
	equal(t, len(migrations.Tables()), count)
}
