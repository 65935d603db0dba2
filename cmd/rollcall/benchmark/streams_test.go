package benchmark

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	domain "rollcall/domain/fleet"
	"rollcall/domain/rollout"
	"rollcall/handlers/api"
	"rollcall/store"
)

// withLog returns a data folder in which rollout 1 of web has a log of 24 MB.
func withLog(b *testing.B) string {
	s := serve(b, b.TempDir())
	s.Apply(documenttest.YAML(document.KindNodeSet, "web", "nodes: {a: {}}"))
	ended := s.RollOut("web", rollout.Succeeded)
	s.stop()
	lines := make([]rollout.Line, 400)
	for i := range lines {
		lines[i] = rollout.Line{Machine: "a", Task: "Print", Status: rollout.StatusOK, Text: strings.Repeat("some output\n", 5000)}
	}
	db, err := store.Open(b.Context(), store.Location{Folder: s.data}, slog.New(slog.DiscardHandler))
	if err != nil {
		b.Fatal(err)
	}
	defer db.Close()
	if err := db.Update(b.Context(), func(tx domain.Tx) error { return tx.AddLines(b.Context(), &ended, lines) }); err != nil {
		b.Fatal(err)
	}
	return s.data
}

// stall opens a stream, and reads only its headers.
func (s *server) stall(ctx context.Context, path string) io.ReadCloser {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.BaseURL+api.Prefix+path, nil)
	if err != nil {
		s.b.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+s.Token)
	response, err := http.DefaultClient.Do(request)
	if err != nil || response.StatusCode != http.StatusOK {
		s.b.Fatalf("GET %s: %v, %v", path, response, err)
	}
	return response.Body
}

// The figure is the server's peak, from before the first stream until all are dropped, less what it had at the start.
func Benchmark50StalledStreamsOfA24MBLog(b *testing.B) {
	const untilDropped = 45 * time.Second
	data := withLog(b)
	for _, route := range []string{"events", "log"} {
		b.Run(route, func(b *testing.B) {
			s, path := serve(b, data), "/nodesets/web/rollouts/1/"+route
			before := s.memory("VmRSS")
			streams := make([]io.ReadCloser, 50)
			for i := range streams {
				streams[i] = s.stall(b.Context(), path)
				defer streams[i].Close()
			}
			time.Sleep(untilDropped)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(s.memory("VmHWM")-before, "MiB-added")
			for _, stream := range streams {
				if _, err := io.Copy(io.Discard, stream); err == nil {
					b.Fatal("a stalled stream was not dropped")
				}
			}
			if whole := s.Do("GET "+path, "").Want(http.StatusOK).Body; len(whole) < 24e6 {
				b.Fatalf("a reader that does not stall got %d bytes", len(whole))
			}
		})
	}
}
