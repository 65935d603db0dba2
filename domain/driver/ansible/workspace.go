package ansible

import (
	"crypto/rand"
	"embed"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"rollcall/domain/rollout"
)

//go:embed rollcall_*.py
var scripts embed.FS

// scriptFolders keeps each plugin apart, since Ansible takes every file in a plugin folder for one of that kind.
var scriptFolders = map[string]string{
	"rollcall_events.py": "callback", "rollcall_facts.py": "cache", "rollcall_turns.py": "inventory",
	"rollcall_effects.py": "guards", "rollcall_guards.py": "guards", "rollcall_modules.py": "guards", "rollcall_passwords.py": "guards",
}

// socketParent is short on every system, as the path of a socket must be.
const socketParent = "/tmp"

// workspace is the files and processes of a series of runs.
type workspace struct {
	*Runner
	// run is the current one.
	run rollout.Run
	// folder and sockets are private and temporary.
	folder, sockets string
	// inventoryLink is in the node set's inventory_dir, which lasts, and leads into folder.
	inventoryLink string
	marker        string            // the name of the last play
	machines      map[string]string // by alias
	pins          *pins
	unwritten     map[string]string   // the content of files, by path
	facts         map[string][]byte   // those in the folder, by machine
	resting       map[string]*process // by stage
}

func (r *Runner) newWorkspace(run rollout.Run) (w *workspace, err error) {
	w = &workspace{
		Runner: r, marker: "rollcall " + rand.Text(),
		machines: map[string]string{}, unwritten: map[string]string{}, facts: map[string][]byte{}, resting: map[string]*process{},
	}
	if w.folder, err = os.MkdirTemp("", r.prefix); err != nil {
		return w, err
	}
	if w.sockets, err = os.MkdirTemp(socketParent, r.prefix); err != nil {
		return w, err
	}
	for _, section := range run.Inventory {
		for _, host := range section.Hosts {
			w.machines[aliasOf(host.Name)] = host.Name
		}
	}
	w.add(w.path(mountsFolder, ".keep"), "")
	w.add(w.path("ansible.cfg"), "") // so that the server's own is not read
	for name, folder := range scriptFolders {
		script, err := scripts.ReadFile(name)
		if err != nil {
			return w, err
		}
		w.add(w.path(folder, name), string(script))
	}
	// inventory_dir is where the inventory seems to be. Its secrets stay out of that folder.
	w.inventoryLink = filepath.Join(r.home, run.Environment, run.NodeSet, filepath.Base(w.folder)+".json")
	return w, errors.Join(w.turnTo(run), os.MkdirAll(filepath.Dir(w.inventoryLink), 0o700), os.Symlink(w.path("inventory.json"), w.inventoryLink))
}

// turnTo writes what may differ between the runs of a series.
func (w *workspace) turnTo(run rollout.Run) error {
	w.run = run
	w.addPins()
	return errors.Join(w.addFacts(), w.write())
}

func (w *workspace) remove() {
	for stage := range w.resting {
		w.dismiss(stage)
	}
	for _, path := range []string{w.inventoryLink, w.folder, w.sockets} {
		_ = os.RemoveAll(path) // the next start sweeps what is left
	}
}

func (w *workspace) path(names ...string) string {
	return filepath.Join(w.folder, filepath.Join(names...))
}

// add notes a file for the next write, and returns its path.
func (w *workspace) add(path, content string) string {
	w.unwritten[path] = content
	return path
}

func (w *workspace) write() error {
	defer clear(w.unwritten)
	for path, content := range w.unwritten {
		if err := w.writeFile(path, content); err != nil {
			return err
		}
	}
	return nil
}

func (w *workspace) readFile(path string) (content []byte, err error) {
	err = w.inRoot(path, func(root *os.Root, name string) error {
		if info, err := root.Stat(name); err != nil || !info.Mode().IsRegular() {
			return errors.Join(err, os.ErrNotExist) // a named pipe would block
		}
		content, err = root.ReadFile(name)
		return err
	})
	return content, err
}

func (w *workspace) writeFile(path, content string) error {
	return w.inRoot(path, func(root *os.Root, name string) error {
		return errors.Join(root.MkdirAll(filepath.Dir(name), 0o700), root.WriteFile(name, []byte(content), 0o600))
	})
}

// inRoot is the server's only way to a run's files. It follows no link out of their folder.
func (w *workspace) inRoot(path string, use func(root *os.Root, name string) error) error {
	folder := w.folder
	if within(path, w.sockets) {
		folder = w.sockets
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	return use(root, strings.TrimPrefix(path, folder+"/"))
}
