package demo

import (
	"embed"
	"os"
	"path/filepath"
	"strconv"
)

//go:embed mirror
var mirror embed.FS

const mirrorName = "mirror"

// MirrorFolder returns where Start puts the sample image source, which the server must be allowed to read.
func MirrorFolder(data string) string { return filepath.Join(data, folderName, mirrorName) }

// writeMirror puts the sample image source in the demo's folder, and returns its path in quotes.
func (d *Demo) writeMirror() (string, error) {
	folder := filepath.Join(d.folder, mirrorName)
	if err := os.RemoveAll(folder); err != nil {
		return "", err
	}
	return strconv.Quote(folder), os.CopyFS(d.folder, mirror)
}
