package benchmark

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/driver/git/gittest"
)

// Both sides run the same script. Rollcall also asks Git, checks the commit out, and compares the answer with the last.
func BenchmarkDiscover10000UnchangedHosts(b *testing.B) {
	repository := gittest.New(b)
	script := filepath.Join(repository.Folder, "list")
	if err := os.WriteFile(script, []byte("#!/bin/sh\nexec cat \"$0.json\"\n"), 0o700); err != nil {
		b.Fatal(err)
	}
	repository.Commit("List the hosts", map[string]string{"list.json": read(b, oneSet(10_000).inventory(b, "script"))})
	b.Setenv("ROLLCALL_ALLOW_GIT_PATH", repository.Folder)
	s := serve(b, b.TempDir())
	s.Apply(documenttest.YAML(document.KindNodeSet, "set0", "nodesFrom: {git: {url: "+repository.Folder+"}, path: list, every: 24h, timeout: 30m}"))
	s.Do("POST /nodesets/set0/discover", "").Want(http.StatusOK) // since a save does not wait long
	compare(b, timed(func() {
		s.Do("POST /nodesets/set0/discover", "").Want(http.StatusOK, `"nodeSets":[]`)
	}), ansibleInventory(b, filepath.Join(b.TempDir(), "listing"), script))
	s.Do("GET /nodesets/set0/discovery", "").Want(http.StatusOK, `"hosts":10000`, `"taken":1,`)
}
