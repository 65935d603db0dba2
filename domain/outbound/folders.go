package outbound

import (
	"path/filepath"
	"slices"
	"strings"
)

// Folders are those of the server in which users may name a path. An empty list allows none.
type Folders []string

// Resolve returns where a path really leads, if that is in one of the folders.
// It answers the same for what is missing and what is forbidden.
func (f Folders) Resolve(path string) (resolved string, allowed bool) {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil || !slices.ContainsFunc(f, func(folder string) bool { return holds(folder, resolved) }) {
		return "", false
	}
	return resolved, true
}

func holds(folder, path string) bool {
	absolute, err := filepath.Abs(folder)
	if err != nil {
		return false
	}
	resolved, err := filepath.EvalSymlinks(absolute)
	return err == nil && strings.HasPrefix(path+"/", strings.TrimSuffix(resolved, "/")+"/")
}
