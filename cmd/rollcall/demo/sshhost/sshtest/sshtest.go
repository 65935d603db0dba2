// Package sshtest gives tests SSH hosts to roll out to.
package sshtest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"rollcall/cmd/rollcall/demo/sshhost"
)

// Fleet is hosts that stop when their test ends.
type Fleet struct {
	*sshhost.Fleet
	t testing.TB
}

// Start starts a host for each name.
func Start(t testing.TB, names ...string) *Fleet {
	t.Helper()
	fleet, err := sshhost.Start(t.TempDir(), names...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(fleet.Close)
	return &Fleet{Fleet: fleet, t: t}
}

// Read returns a file from a host's folder, or "" if there is none.
func (f *Fleet) Read(host, file string) string {
	f.t.Helper()
	content, err := os.ReadFile(filepath.Join(f.Host(host).Folder, file))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		f.t.Fatal(err)
	}
	return string(content)
}

// Write puts a file in a host's folder.
func (f *Fleet) Write(host, file, content string) {
	f.t.Helper()
	if err := os.WriteFile(filepath.Join(f.Host(host).Folder, file), []byte(content), 0o600); err != nil {
		f.t.Fatal(err)
	}
}
