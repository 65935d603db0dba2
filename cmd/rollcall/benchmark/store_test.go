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

// The server is restarted for each round, so that its first download finds nothing in memory.
func BenchmarkDownload10000Hosts(b *testing.B) {
	s, ours, theirs := serving(b, oneSet(10_000)), filepath.Join(b.TempDir(), "ours"), filepath.Join(b.TempDir(), "theirs")
	var listing string
	var repeats []cost
	download := timed(func() { listing = s.Do("GET /inventory?format=script", "").Want(http.StatusOK).Body })
	compare(b, func() cost {
		s.stop()
		s = serve(b, s.data)
		first := download()
		repeats = append(repeats, download())
		return first
	}, ansibleInventory(b, theirs, oneSet(10_000).inventory(b, "json")))
	b.ReportMetric(median(repeats).seconds*1000, "ms-repeated")
	if err := os.WriteFile(ours, []byte(listing), 0o600); err != nil {
		b.Fatal(err)
	}
	wantSameHosts(b, 10_000, ours, theirs)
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
	empty, used := serve(b, b.TempDir()), serving(b, oneSet(100_000))
	used.Do("GET /inventory", "").Want(http.StatusOK)
	time.Sleep(settle)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(empty.memory("VmRSS"), "MiB-empty")
	b.ReportMetric(used.memory("VmRSS"), "MiB-after-100000")
}
