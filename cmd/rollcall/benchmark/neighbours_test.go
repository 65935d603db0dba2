package benchmark

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"rollcall/store/pgtest"
)

const savesPerRound = 2

// Each save of the other set changes all of its 10,000 machines.
func BenchmarkEditBesideSaves(b *testing.B) {
	for _, database := range []struct{ name, url string }{{"SQLite", ""}, {"PostgreSQL", pgtest.Start(b).NewDatabase(b)}} {
		s, other := serve(b, b.TempDir(), "--database", database.url), oneSet(10_000).set(2)
		s.Do("POST /apply", other+oneSet(10_000).set(1)+oneSet(smallSet).set(0)).Want(http.StatusOK)
		edits, saves := 0, 0
		saveOther := func() {
			for range savesPerRound {
				saves++
				s.Do("POST /apply", strings.ReplaceAll(other, "var_00: ", fmt.Sprint("var_00: ", saves))).Want(http.StatusOK)
			}
		}
		edit := func(node string) {
			edits++
			s.Do("PUT "+node, fmt.Sprintf("vars: {edited: %d}", edits)).Want(http.StatusOK, "vars.edited")
		}
		for set, hosts := range []int{smallSet, 10_000} {
			node := fmt.Sprintf("/nodesets/set%d/nodes/host-%06d", set, set*hosts)
			b.Run(fmt.Sprintf("%s/in-a-set-of-%d", database.name, hosts), func(b *testing.B) {
				edit(node) // which brings its set into memory
				compare(b, func() cost {
					var saved atomic.Bool
					go func() {
						defer saved.Store(true)
						saveOther()
					}()
					return loading(edit, node, func(int) bool { return saved.Load() })
				}, idly(edit, node))
			})
		}
		s.stop()
	}
}
