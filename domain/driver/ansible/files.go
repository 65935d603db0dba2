package ansible

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// filesVariable tells playbooks where their files in relative folders are.
const filesVariable = "rollcall_files"

func (s *stage) filesFolder() string { return s.path(s.name, "files") }

// addFiles adds the files that the playbooks need. For those in absolute folders
// it returns the start of a command line that shows them there to this run alone.
func (s *stage) addFiles() ([]string, error) {
	backing := s.path(s.name, "mounts")
	var folders []string
	for _, file := range s.first.Files {
		content, under := file.Content, s.filesFolder()
		if file.Secret != nil {
			content = s.run.Supplies[s.first.Name].SecretFiles[file.Path]
		}
		if filepath.IsAbs(file.Path) {
			under, folders = backing, append(folders, filepath.Dir(file.Path))
		}
		s.add(filepath.Join(under, file.Path), content)
	}
	if len(folders) == 0 {
		return nil, nil
	}
	if _, err := exec.LookPath("bwrap"); err != nil {
		return nil, errors.New("files in an absolute folder need bwrap on the server's PATH; install it with: sudo apt-get install bubblewrap (Debian, Ubuntu)")
	}
	return mountCommand(backing, slices.Compact(slices.Sorted(slices.Values(folders))))
}

// mountCommand makes room for folders that do not exist without touching the
// server's disk: it covers the nearest parent that does with a copy made of mounts.
func mountCommand(backing string, folders []string) ([]string, error) {
	var parents []string
	for _, folder := range folders {
		if parent := nearestExisting(folder); parent != folder {
			parents = append(parents, parent)
		}
	}
	command := []string{"bwrap", "--dev-bind", "/", "/"}
	for _, parent := range slices.Compact(slices.Sorted(slices.Values(parents))) {
		entries, err := os.ReadDir(parent)
		if err != nil {
			return nil, fmt.Errorf("make room for its files: %w", err)
		}
		command = append(command, "--tmpfs", parent)
		for _, entry := range entries {
			path := filepath.Join(parent, entry.Name())
			if target, err := os.Readlink(path); err == nil {
				command = append(command, "--symlink", target, path)
			} else {
				command = append(command, "--dev-bind-try", path, path)
			}
		}
	}
	for _, folder := range folders {
		command = append(command, "--ro-bind", filepath.Join(backing, folder), folder)
	}
	return append(command, "--"), nil
}

func nearestExisting(path string) string {
	for {
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			return path
		}
		path = filepath.Dir(path)
	}
}
