// Package servertest starts the real server for a test, and calls its API. A
// package whose tests run playbooks needs a TestMain that calls ansible.Supervise.
package servertest

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"rollcall/cmd/rollcall/server"
	"rollcall/store/pgtest"
)

// AdminToken is the API token of every test server.
const AdminToken = "test-admin-token"

// Server is a server in this process, with a client that is its admin.
type Server struct {
	*Client
	*server.Server
	// Config can be changed before a Restart.
	Config server.Config

	stop  func()
	ahead atomic.Int64
}

// Start starts a server on loopback, which stops with the test. With
// ROLLCALL_TEST_POSTGRES set, its database is PostgreSQL.
func Start(t testing.TB, options ...func(*server.Config)) *Server {
	t.Helper()
	s := &Server{Client: &Client{T: t, Token: AdminToken}}
	s.Config = server.Config{
		Data: t.TempDir(), Listen: "127.0.0.1:0", AdminToken: AdminToken, Now: s.Now,
		Logger: slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})),
	}
	if os.Getenv("ROLLCALL_TEST_POSTGRES") != "" {
		s.Config.Database = pgtest.Start(t).NewDatabase(t)
	}
	for _, option := range options {
		option(&s.Config)
	}
	s.start()
	t.Cleanup(s.Stop)
	return s
}

func (s *Server) start() {
	s.T.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	opened, err := server.Open(ctx, s.Config)
	if err != nil {
		cancel()
		s.T.Fatalf("start the server: %v", err)
	}
	stopped := make(chan error)
	go func() { stopped <- opened.Run(ctx) }()
	s.Server, s.BaseURL, s.stop = opened, opened.URL(), sync.OnceFunc(func() {
		cancel()
		if err := errors.Join(<-stopped, opened.Close()); err != nil {
			s.T.Errorf("stop the server: %v", err)
		}
	})
}

// Stop stops the server as a signal would.
func (s *Server) Stop() { s.stop() }

// Restart stops the server, and starts another on the same data.
func (s *Server) Restart() {
	s.T.Helper()
	s.Stop()
	s.start()
}

// Now is the server's clock.
func (s *Server) Now() time.Time { return time.Now().Add(time.Duration(s.ahead.Load())) }

// SetClock moves the server's clock, which goes on from there.
func (s *Server) SetClock(to time.Time) { s.ahead.Store(int64(time.Until(to))) }
