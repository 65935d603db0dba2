package migrations

import (
	"io/fs"
	"regexp"
	"slices"
)

var createTable = regexp.MustCompile(`(?m)^CREATE TABLE (\w+)`)

// Tables returns the names of Rollcall's own tables. A database may hold those of other programs too.
func Tables() []string {
	var tables []string
	files, _ := fs.Glob(Files, "*.sql") // what is embedded can be read
	for _, file := range files {
		text, _ := Files.ReadFile(file)
		for _, match := range createTable.FindAllSubmatch(text, -1) {
			if table := string(match[1]); !slices.Contains(tables, table) { // a migration may make one anew
				tables = append(tables, table)
			}
		}
	}
	return tables
}
