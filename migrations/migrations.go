// Package migrations holds the database's schema, as goose migrations. The SQL ones
// run unchanged on SQLite and PostgreSQL. Times are Unix milliseconds, 0 for none.
package migrations

import "embed"

// Files is the migrations.
//
//go:embed *.sql
var Files embed.FS
