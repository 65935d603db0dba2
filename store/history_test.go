package store_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"testing"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/store"
)

// testHistory pages through versions while others are saved and pruned.
func testHistory(t *testing.T, db *store.Store) {
	write(t, db, func(ctx context.Context, tx fleet.Tx) {
		save := func(after time.Duration, keys ...document.Key) {
			for _, key := range keys {
				check(tx.AddVersion(ctx, &fleet.Version{Key: key, Author: "admin", At: moment.Add(after), Text: "text"}))
			}
		}
		find := func(page paging.Request) (paging.Page[fleet.Version], error) {
			return tx.FindVersions(ctx, fleet.VersionQuery{Environment: web.Environment}, access.Actor{Name: "admin", Role: access.Admin}, page)
		}
		label := func(v fleet.Version) string { return fmt.Sprintf("%s %s %d", v.Key.Kind, v.Key.Name, v.Number) }
		from := func(cursor string) []string {
			return everyPage(func(page paging.Request) (paging.Page[fleet.Version], error) {
				if page.Cursor == "" {
					page.Cursor = cursor
				}
				return find(page)
			}, label)
		}
		encode := func(key string) string { return base64.RawURLEncoding.EncodeToString([]byte(key)) }

		save(0, document.KindPlaybook.Key("", "old"))
		save(time.Hour, web, web, document.KindPlaybook.Key("", "web"), document.KindNodeSet.Key("", "db"))
		want := []string{"NodeSet db 1", "NodeSet web 2", "NodeSet web 1", "Playbook web 1", "Playbook old 1"}
		equal(t, from(""), want)
		equal(t, from(encode("2")), want[2:]) // as the first release gave them out

		afterTwo, afterThree := *must(find(paging.Request{Limit: 2})).Next, *must(find(paging.Request{Limit: 3})).Next
		check(tx.DeleteVersions(ctx, moment.Add(2*time.Hour)))
		equal(t, len(from("")), len(want)-1)
		equal(t, from(afterThree), want[3:])
		save(3*time.Hour, web, web)
		equal(t, from(afterTwo), want[3:])

		for _, cursor := range []string{"!", encode("web"), encode(`1 "NodeSet"`), encode(`1 "NodeSet" "\x00" 1`), encode(`1 "\xff" "web" 1`)} {
			_, err := find(paging.Request{Cursor: cursor})
			equal(t, errors.Is(err, paging.ErrCursor), true)
		}
	})
}
