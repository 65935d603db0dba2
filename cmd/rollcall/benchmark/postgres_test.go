package benchmark

import (
	"net/http"
	"testing"
	"time"

	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/fleet/state"
	"rollcall/domain/rollout"
	"rollcall/store/pgtest"
)

// The node set has no playbook, so its rollout only records results.
func BenchmarkPostgreSQLAgainstSQLite(b *testing.B) {
	postgres, documents := pgtest.Start(b), read(b, oneSet(100_000).documents(b))
	for _, measured := range []string{"apply", "rollout"} {
		on := func(database func() string) work {
			return func() cost {
				s := serve(b, b.TempDir(), "--database", database())
				defer s.stop()
				applying := timed(func() { s.Do("POST /apply", documents).Want(http.StatusOK) })()
				if measured == "apply" {
					return applying
				}
				return timed(func() { s.record("set0") })()
			}
		}
		b.Run(measured, func(b *testing.B) {
			compare(b, on(func() string { return postgres.NewDatabase(b) }), on(func() string { return "" }))
		})
	}
}

// record rolls a node set out. It watches the set's status, which lists no machines.
func (s *server) record(set string) {
	s.Do("POST /nodesets/"+set+"/instantiate", `{"force": true}`).Want(http.StatusCreated)
	// Counting a large set takes a while, and watching must add little to the work.
	for asked := time.Now(); ; asked = time.Now() {
		newest := servertest.Get[state.Status](s.Client, "/nodesets/"+set+"/status").Latest
		if newest.Phase == rollout.Succeeded {
			return
		} else if !newest.Phase.Active() {
			s.b.Fatalf("the rollout ended as %s", newest.Phase)
		}
		time.Sleep(max(250*time.Millisecond, 10*time.Since(asked)))
	}
}
