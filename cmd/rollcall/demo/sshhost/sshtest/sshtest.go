// Package sshtest gives tests SSH hosts to roll out to.
package sshtest

import (
	_ "embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"rollcall/cmd/rollcall/demo/sshhost"
)

//go:embed sitecustomize.py
var bytecodeCache []byte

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
	if _, measures := t.(*testing.B); !measures { // whose hosts must cost what real ones do
		folder := t.TempDir()
		fleet.Environment = []string{"PYTHONPATH=" + folder}
		err = os.WriteFile(filepath.Join(folder, "sitecustomize.py"), bytecodeCache, 0o600)
	}
	t.Cleanup(fleet.Close)
	if err != nil {
		t.Fatal(err)
	}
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
