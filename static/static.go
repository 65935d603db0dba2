// Package static serves the dashboard's style sheet, icons and scripts from
// the binary. Scripts and icons are built from src/ by "npm run build".
package static

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"io/fs"
	"net/http"
	"path"
	"sync"
)

// Prefix is the path under which Handler is mounted.
const Prefix = "/static/"

//go:embed files
var files embed.FS

// version changes with any file, so that browsers may keep each for ever.
var version = sync.OnceValue(func() string {
	sum := sha256.New()
	names, _ := fs.Glob(files, "files/*") // embedded files cannot fail to be read
	for _, name := range names {
		content, _ := files.ReadFile(name)
		sum.Write(content)
	}
	return hex.EncodeToString(sum.Sum(nil)[:4])
})

// URL returns the address of a file.
func URL(name string) string { return Prefix + name + "?v=" + version() }

// Handler serves the files at their URLs.
func Handler(w http.ResponseWriter, r *http.Request) {
	if r.URL.Query().Get("v") == version() {
		w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	http.ServeFileFS(w, r, files, "files/"+path.Base(r.URL.Path))
}
