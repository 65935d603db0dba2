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

// mountsFolder holds the files that a run sees in absolute folders.
const mountsFolder = "mounts"

// addFiles adds the files that the playbooks need, and returns the absolute folders among theirs.
func (s *stage) addFiles() (folders []string) {
	for _, file := range s.first.Files {
		content, under := file.Content, s.filesFolder()
		if file.Secret != nil {
			content = s.run.Supplies[s.first.Name].SecretFiles[file.Path]
		}
		if filepath.IsAbs(file.Path) {
			under, folders = s.path(mountsFolder, s.name), append(folders, filepath.Dir(file.Path))
		}
		s.add(filepath.Join(under, file.Path), content)
	}
	return slices.Compact(slices.Sorted(slices.Values(folders)))
}

// withMounts returns a command that sees the stage's files and requirements where it expects them.
func (s *stage) withMounts(command []string) ([]string, error) {
	var mounts []string
	for _, folder := range s.fileFolders {
		mounts = append(mounts, "--ro-bind", s.path(mountsFolder, s.name, folder), folder)
	}
	switch {
	case s.sandbox != nil && s.installed != "":
		return s.contained(append(mounts, "--ro-bind", s.installed, s.installed), command), nil
	case s.sandbox != nil || mounts == nil:
		return s.contained(mounts, command), nil
	}
	if _, err := exec.LookPath("bwrap"); err != nil {
		return nil, errors.New("files in an absolute folder need bwrap on the server's PATH; install it with: sudo apt-get install bubblewrap (Debian, Ubuntu)")
	}
	room, err := mountCommand(s.fileFolders)
	return slices.Concat(room, mounts, []string{"--"}, command), err
}

// mountCommand makes room for folders that do not exist without touching the
// server's disk: it covers the nearest parent that does with a copy made of mounts.
func mountCommand(folders []string) ([]string, error) {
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
	return command, nil
}

func nearestExisting(path string) string {
	for {
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			return path
		}
		path = filepath.Dir(path)
	}
}
