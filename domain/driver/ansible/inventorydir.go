package ansible

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"rollcall/domain/rollout"
)

const (
	// keepEvery bounds what a server that dies can lose of what its run wrote.
	keepEvery = 500 * time.Millisecond
	// editedFolder has what runs made of files from Git or the import. Each lasts until its original changes.
	editedFolder = ".rollcall-edited"
)

// inventoryDir is the folder of an imported inventory, at its place in a stage's repository.
// What runs write there is copied to the node set's lasting folder, and back for the next.
type inventoryDir struct {
	*workspace
	// folder is a path inside the workspace.
	folder string
	// seen has the size, time and mode of each file when it was last looked at.
	seen map[string]string
	// originals has the hash of each file from Git or the import, from when it was placed.
	originals map[string]string
}

// openInventoryDir lays the imported files, and then those of earlier runs, where Git has none.
func (s *stage) openInventoryDir(report func(rollout.Event)) error {
	if s.run.Origin == nil || s.run.Origin.File == "" {
		return nil
	}
	folder, err := s.findInventoryDir()
	if err != nil {
		return err
	}
	s.inventoryDir = &inventoryDir{workspace: s.workspace, folder: folder, originals: map[string]string{}}
	return s.inventoryDir.withRoots(func(staged, lasting *os.Root) error {
		for _, name := range slices.Sorted(maps.Keys(s.run.InventoryFiles)) {
			imported := s.run.InventoryFiles[name]
			inGit, err := s.readFile(s.path(folder, name))
			if err != nil {
				err = errors.Join(staged.MkdirAll(path.Dir(name), 0o700), staged.WriteFile(name, []byte(imported), 0o600))
			} else if string(inGit) != imported {
				report(rollout.Event{Type: rollout.EventOutput, Text: name + ", beside the inventory, is not in Git as it was imported. This run takes it from Git."})
			}
			if err != nil {
				return fmt.Errorf("place %s beside the inventory: %w", name, err)
			}
		}
		return s.inventoryDir.restore(staged, lasting)
	})
}

// findInventoryDir returns the inventory's folder, which it makes if the repository lacks it. The import
// may have been made from above the repository, from the folder of ansible.cfg, or from further down.
func (s *stage) findInventoryDir() (string, error) {
	root, err := os.OpenRoot(s.folder)
	if err != nil {
		return "", err
	}
	defer root.Close()
	project, wanted := strings.TrimPrefix(s.project.folder, s.folder+"/"), s.run.Origin.Folder()
	top := path.Join(s.name, "project")
	var places []string
	for rest := wanted; rest != ""; _, rest, _ = strings.Cut(rest, "/") {
		places = append(places, path.Join(project, rest), path.Join(top, rest))
	}
	_ = fs.WalkDir(root.FS(), top, func(name string, _ fs.DirEntry, _ error) error { // what cannot be read is not the place
		if strings.HasSuffix(name, "/"+s.run.Origin.File) && (wanted != "." || path.Base(path.Dir(name)) == s.run.Environment) {
			places = append(places, path.Dir(name))
		}
		return nil
	})
	withFile := places
	if !strings.Contains(wanted, "/") {
		withFile = slices.Concat(places, []string{project, top}) // that folder may be the checkout itself
	}
	for _, place := range withFile {
		if _, err := root.Stat(path.Join(place, path.Base(s.run.Origin.File))); err == nil {
			return place, nil
		}
	}
	for _, place := range places {
		if info, err := root.Stat(place); err == nil && info.IsDir() {
			return place, nil
		}
	}
	if err := root.MkdirAll(places[0], 0o700); err != nil {
		return "", fmt.Errorf("%s cannot be the inventory's folder; make it a folder of the repository: %w", wanted, err)
	}
	return places[0], nil
}

// withRoots is the only way to either folder, and follows no link out of them.
func (d *inventoryDir) withRoots(use func(staged, lasting *os.Root) error) error {
	return d.inRoot(d.path(d.folder), func(root *os.Root, name string) error {
		staged, err := root.OpenRoot(name)
		if err != nil {
			return err
		}
		defer staged.Close()
		lasting, err := os.OpenRoot(filepath.Dir(d.inventoryLink))
		if err != nil {
			return err
		}
		defer lasting.Close()
		return use(staged, lasting)
	})
}

func (d *inventoryDir) restore(staged, lasting *os.Root) error {
	kept := filesIn(lasting)
	for name := range filesIn(staged) {
		content, err := staged.ReadFile(name)
		if err != nil {
			return err
		}
		d.originals[name] = shortHash(string(content))
		if edited := d.keptAs(name); kept[edited] != "" {
			if err := copyFile(lasting, edited, staged, name); err != nil {
				return err
			}
		}
	}
	for name := range kept {
		if _, err := staged.Lstat(name); errors.Is(err, fs.ErrNotExist) && !strings.HasPrefix(name, ".rollcall") {
			if err := copyFile(lasting, name, staged, name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *inventoryDir) keptAs(name string) string {
	if original, found := d.originals[name]; found {
		return path.Join(editedFolder, name, original)
	}
	return name
}

// launchKeeping is launch, and keeps what the command writes to the folder of an imported inventory.
func (s *stage) launchKeeping(ctx context.Context, command, environment []string, report func(rollout.Event)) error {
	d, run := s.inventoryDir, func() error { return s.launch(ctx, s.project.folder, command, environment, report) }
	if d == nil {
		return run()
	}
	if err := d.withRoots(func(staged, _ *os.Root) error {
		d.seen = filesIn(staged)
		return nil
	}); err != nil {
		return err
	}
	running, stop := context.WithCancel(context.WithoutCancel(ctx)) // Ansible takes a while to stop
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for ticks := time.Tick(keepEvery); ; {
			select {
			case <-running.Done():
				return
			case <-ticks:
				_ = d.withRoots(d.keep) // the last pass reports what stays wrong
			}
		}
	}()
	err := run()
	stop()
	<-stopped
	if err != nil && !errors.Is(err, errCommandFailed) {
		return err // the supervisor has removed the folder
	}
	if lost := errors.Join(d.withRoots(d.keep), d.withRoots(d.forgetRemoved)); lost != nil {
		return fmt.Errorf("keep what the run wrote to inventory_dir: %w", lost)
	}
	return err
}

func (d *inventoryDir) keep(staged, lasting *os.Root) error {
	now := filesIn(staged)
	for name, stamp := range now {
		if d.seen[name] != stamp {
			if err := copyFile(staged, name, lasting, d.keptAs(name)); err != nil {
				return err
			}
			d.seen[name] = stamp
		}
	}
	return nil
}

func (d *inventoryDir) forgetRemoved(staged, lasting *os.Root) error {
	now := filesIn(staged)
	for name := range d.seen {
		if now[name] != "" {
			continue
		}
		if err := lasting.Remove(d.keptAs(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// filesIn returns a stamp for each regular file, by path.
func filesIn(root *os.Root) map[string]string {
	files := map[string]string{}
	_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error { // a run may remove files meanwhile
		if err == nil && entry.Type().IsRegular() && !strings.HasSuffix(name, ".ansible_lockfile") {
			if info, err := entry.Info(); err == nil {
				files[name] = fmt.Sprint(info.Size(), info.ModTime().UnixNano(), info.Mode())
			}
		}
		return nil
	})
	return files
}

// copyFile replaces a file in one step, so that nobody reads half a password.
func copyFile(from *os.Root, name string, to *os.Root, as string) error {
	original, err := from.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a named pipe would block
	if err != nil {
		return err
	}
	defer original.Close()
	info, err := original.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	const partial = ".rollcall-partial"
	_ = to.Remove(partial) // there is one only after a crash
	copied, err := to.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm()|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, original)
	if err := errors.Join(err, copied.Close(), to.MkdirAll(path.Dir(as), 0o700)); err != nil {
		return err
	}
	return to.Rename(partial, as)
}
