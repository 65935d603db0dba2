package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/pressly/goose/v3"

	"rollcall/migrations"
)

// A backup is a SQLite database without the job queue, whichever database it is
// of. So a move to PostgreSQL is a backup and a restore.

// Attach connects to a database that a server may be using, and neither locks nor upgrades it.
// The store can be backed up and its root replaced, but it runs no jobs.
func Attach(ctx context.Context, at Location) (*Store, error) {
	if _, err := os.Stat(at.file()); at.URL == "" && err != nil {
		return nil, fmt.Errorf("there is no database in %s; name the server's folder with --data, or its PostgreSQL with --database", at.Folder)
	}
	db, err := connect(ctx, at)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", at, err)
	}
	return &Store{database: db}, nil
}

// OpenBackup opens a backup for reading, and leaves no trace beside it.
func OpenBackup(ctx context.Context, path string) (*Store, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	db, err := connectSQLite(path, "&immutable=1", "")
	if err != nil {
		return nil, err
	}
	var verdict string
	if err := db.readers.QueryRowContext(ctx, `SELECT quick_check FROM pragma_quick_check, backup LIMIT 1`).Scan(&verdict); verdict != "ok" {
		return nil, errors.Join(fmt.Errorf("%s is not a backup of Rollcall, or is damaged (%s); give a file that rollcall backup wrote", path, strings.TrimSpace(fmt.Sprint(verdict, " ", err))), db.close())
	}
	return &Store{database: db}, nil
}

// Backup writes one consistent state to a file, with an attachment that may be nil. The file appears whole or not at all.
func (s *Store) Backup(ctx context.Context, path string, attachment []byte) error {
	return writeSQLite(path, func(to *database) error {
		if err := transfer(ctx, s.database, to); err != nil {
			return err
		}
		_, err := to.writer.ExecContext(ctx, `CREATE TABLE backup AS SELECT $1 AS attachment`, attachment)
		return err
	}, nil)
}

// Attachment returns that of a backup.
func (s *Store) Attachment(ctx context.Context) (attachment []byte, err error) {
	return attachment, s.readers.QueryRowContext(ctx, `SELECT attachment FROM backup`).Scan(&attachment)
}

// RestoreTo copies a backup to a PostgreSQL database that is empty, or to a
// folder. A SQLite database that is there is renamed, and setAside is its new path.
func (s *Store) RestoreTo(ctx context.Context, at Location) (setAside string, err error) {
	lock, err := lockFolder(at.Folder)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	fill := func(to *database) error { return transfer(ctx, s.database, to) }
	if at.URL != "" {
		to, err := connect(ctx, at)
		if err != nil {
			return "", fmt.Errorf("open %s: %w", at, err)
		}
		return "", errors.Join(fill(to), to.close())
	}
	err = writeSQLite(at.file(), fill, func() (err error) {
		setAside, err = moveAside(at.file())
		return err
	})
	return setAside, err
}

// moveAside takes the log along, which SQLite would otherwise replay into the restored file.
func moveAside(path string) (aside string, _ error) {
	target := path + ".replaced-" + time.Now().UTC().Format("20060102T150405.000")
	for _, suffix := range []string{"", "-wal", "-shm"} {
		if err := os.Rename(path+suffix, target+suffix); err == nil {
			aside = target
		} else if !errors.Is(err, os.ErrNotExist) {
			return aside, err
		}
	}
	return aside, nil
}

// writeSQLite fills a new database, calls makeWay if there is one, and then moves the database to path.
func writeSQLite(path string, fill func(*database) error, makeWay func() error) error {
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".partial-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	db, err := connectSQLite(file.Name(), "", "&_pragma=foreign_keys(1)")
	if err != nil {
		return err
	}
	if err = errors.Join(fill(db), db.close()); err == nil && makeWay != nil {
		err = makeWay()
	}
	if err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// transfer copies every row to an empty database, which gets the same version of the schema. One of the two is SQLite.
func transfer(ctx context.Context, from, to *database) error {
	_, version, err := from.schema(ctx)
	if err != nil {
		return err
	} else if version == 0 {
		return errors.New("the database is empty; check --data and --database")
	}
	if err := to.upgrading(ctx, func() error { return to.upgrade(ctx, version) }); err != nil {
		return err
	}
	described := from
	if from.dialect != goose.DialectSQLite3 {
		described = to
	}
	tables, err := described.tables(ctx)
	if err != nil {
		return err
	}
	_, reached, err := to.schema(ctx)
	if err != nil {
		return err
	}
	return from.view(ctx, func(source *tx) error {
		return to.update(ctx, func(target *tx) error {
			// Every server that starts stores the root of its keys.
			if count, err := number(ctx, target, `SELECT COUNT(*) FROM settings`); err != nil {
				return err
			} else if count > 0 || reached != version {
				return errors.New("that database is in use already; restore to a new, empty one")
			}
			for _, table := range tables {
				if err := table.copy(ctx, source, target); err != nil {
					return fmt.Errorf("copy %s: %w", table.name, err)
				}
			}
			return nil
		})
	})
}

type table struct {
	name           string
	columns, types []string
}

// tables returns Rollcall's own tables in a SQLite database, in the order of their creation, which suits their foreign keys.
func (db *database) tables(ctx context.Context) (tables []table, err error) {
	err = db.view(ctx, func(t *tx) error {
		type column struct{ table, name, kind string }
		var args params
		own := listOf(&args, migrations.Tables())
		columns, err := all(ctx, t, func(c *column) []any { return []any{&c.table, &c.name, &c.kind} }, `
			SELECT t.name, c.name, c.type FROM sqlite_schema t, pragma_table_info(t.name) c
			WHERE t.type = 'table' AND t.name IN `+own+` ORDER BY t.rowid, c.cid`, args...)
		for _, c := range columns {
			if len(tables) == 0 || tables[len(tables)-1].name != c.table {
				tables = append(tables, table{name: c.table})
			}
			last := &tables[len(tables)-1]
			last.columns, last.types = append(last.columns, `"`+c.name+`"`), append(last.types, c.kind)
		}
		return err
	})
	return tables, err
}

// rowsPerInsert spares PostgreSQL a round trip for every row.
const rowsPerInsert = 20

func (t table) copy(ctx context.Context, source, target *tx) error {
	columns := strings.Join(t.columns, ", ")
	rows, err := source.sql.QueryContext(ctx, `SELECT `+columns+` FROM `+t.name)
	if err != nil {
		return err
	}
	defer rows.Close()
	var args params
	var tuples []string
	flush := func() error {
		if len(tuples) == 0 {
			return nil
		}
		defer func() { args, tuples = nil, nil }()
		return target.exec(ctx, `INSERT INTO `+t.name+` (`+columns+`) VALUES `+strings.Join(tuples, ", "), args...)
	}
	for rows.Next() {
		row := t.newRow()
		if err := rows.Scan(row...); err != nil {
			return err
		}
		if tuples = append(tuples, listOf(&args, row)); len(tuples) == rowsPerInsert {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	return errors.Join(rows.Err(), flush())
}

// newRow returns holders that read from either database, and write to either. SQLite's booleans are numbers.
func (t table) newRow() []any {
	row := make([]any, len(t.types))
	for i, kind := range t.types {
		if row[i] = new(sql.Null[any]); kind == "BOOLEAN" {
			row[i] = new(sql.NullBool)
		}
	}
	return row
}
