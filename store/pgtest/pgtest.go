// Package pgtest starts a PostgreSQL server of its own for a test.
package pgtest

import (
	"crypto/rand"
	"database/sql"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib" // the driver
)

// nobody runs the server for root, as whom it refuses to start.
const nobody = 65534

// Server listens on a socket in a temporary folder, and on no port.
type Server struct {
	t       testing.TB
	folder  string
	process *exec.Cmd
}

// Start returns a running server, which stops with the test.
func Start(t testing.TB) *Server {
	t.Helper()
	folder, err := os.MkdirTemp("/tmp", "pgtest-") //nolint:usetesting // a socket's path must be short, and open to nobody
	if err == nil && os.Geteuid() == 0 {
		err = os.Chown(folder, nobody, nobody)
	}
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{t: t, folder: folder}
	t.Cleanup(func() {
		s.Stop()
		_ = os.RemoveAll(folder)
	})
	if said, err := s.command("initdb", "--no-sync", "--auth=trust", "--username=rollcall", "--encoding=UTF8", "--locale=C",
		// Servers seldom sort bytewise, and the store must not depend on it.
		"--locale-provider=icu", "--icu-locale=en").CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v (make test installs PostgreSQL)\n%s", err, said)
	}
	s.Resume()
	return s
}

func (s *Server) command(program string, arguments ...string) *exec.Cmd {
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + program); len(debian) > 0 {
		program = debian[len(debian)-1]
	}
	command := exec.Command(program, append(arguments, "-D", filepath.Join(s.folder, "data"))...)
	if command.Dir = s.folder; os.Geteuid() == 0 {
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return command
}

// Stop ends the server and every connection to it, until Resume.
func (s *Server) Stop() {
	if s.process != nil {
		_ = s.process.Process.Signal(syscall.SIGQUIT)
		_ = s.process.Wait()
		s.process = nil
	}
}

// Resume starts the server again, and waits until it answers.
func (s *Server) Resume() {
	s.t.Helper()
	process := s.command("postgres", "-k", s.folder, "-c", "listen_addresses=", "-c", "fsync=off", "-c", "max_connections=300")
	if err := process.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.process = process
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if err := s.execute("SELECT 1"); err == nil {
			return
		} else if time.Now().After(deadline) {
			s.t.Fatal(err)
		}
	}
}

// NewDatabase returns the URL of an empty database.
func (s *Server) NewDatabase(t testing.TB) string {
	t.Helper()
	name := "test_" + strings.ToLower(rand.Text())
	if err := s.execute("CREATE DATABASE " + name); err != nil {
		t.Fatal(err)
	}
	return s.url(name)
}

func (s *Server) url(database string) string {
	return "postgres://rollcall@/" + database + "?host=" + s.folder
}

func (s *Server) execute(statement string) error {
	db, err := sql.Open("pgx", s.url("postgres"))
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.Exec(statement)
	return err
}
