package benchmark

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// submit is the work of a new server that is sent a whole fleet.
func submit(b *testing.B, route string, f fleet) work {
	documents := f.documents(b)
	return func() cost {
		s, body := serve(b, b.TempDir()), read(b, documents)
		defer os.RemoveAll(s.data)
		defer s.stop()
		took := timed(func() { s.Do("POST "+route, body).Want(http.StatusOK) })()
		return cost{took.seconds, s.memory("VmHWM")}
	}
}

func BenchmarkPlan100000Against10000(b *testing.B) {
	eachShape(b, func(b *testing.B, shape func(int) fleet) {
		compare(b, submit(b, "/plan", shape(100_000)), submit(b, "/plan", shape(10_000)))
	})
}

func BenchmarkApply100000Against10000(b *testing.B) {
	eachShape(b, func(b *testing.B, shape func(int) fleet) {
		compare(b, submit(b, "/apply", shape(100_000)), submit(b, "/apply", shape(10_000)))
	})
}

// Each download is the first of its revision. After a restart, nothing of the fleet is in memory.
func BenchmarkDownload10000Hosts(b *testing.B) {
	f, ours, theirs := oneSet(10_000), filepath.Join(b.TempDir(), "ours"), filepath.Join(b.TempDir(), "theirs")
	for _, after := range []string{"save", "restart"} {
		b.Run("after-a-"+after, func(b *testing.B) {
			compare(b, func() cost {
				s := serving(b, f)
				if after == "restart" {
					s = s.restart()
				}
				defer s.stop()
				return timed(func() { s.download("script", ours) })()
			}, ansibleInventory(b, theirs, f.inventory(b, "json")))
			wantSameHosts(b, 10_000, ours, theirs)
		})
	}
}

func BenchmarkEditOneNodeOf10000(b *testing.B) {
	s := serving(b, oneSet(10_000))
	size := func() float64 {
		s.stop() // which empties the write-ahead log
		info, err := os.Stat(filepath.Join(s.data, "rollcall.db"))
		if err != nil {
			b.Fatal(err)
		}
		s = serve(b, s.data)
		return float64(info.Size())
	}
	before, edits := size(), 0
	compare(b, timed(func() {
		edits++
		s.Do(fmt.Sprintf("PUT /nodesets/set0/nodes/host-%06d", edits*997), `vars: {edited: true}`).Want(http.StatusOK, "vars.edited")
	}), submit(b, "/apply", oneSet(10_000)))
	b.ReportMetric((size()-before)/float64(edits)/1000, "kB-stored")
}

func BenchmarkIdleServer(b *testing.B) {
	const settle = 90 * time.Second
	servers := map[string]*server{"empty": serve(b, b.TempDir()), "restarted-with-100000": serving(b, oneSet(100_000)).restart()}
	for name, f := range map[string]fleet{"after-100000-in-one-set": oneSet(100_000), "after-100000-in-small-sets": smallSets(100_000)} {
		servers[name] = serving(b, f)
		servers[name].download("yaml", os.DevNull)
	}
	time.Sleep(settle)
	b.ReportMetric(0, "ns/op")
	for name, s := range servers {
		b.ReportMetric(s.memory("VmRSS"), "MiB-"+name)
		b.ReportMetric(s.memory("RssFile"), "MiB-of-files-"+name)
	}
}
