package fileset

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"rollcall/domain/source"
)

var startsDocument = regexp.MustCompile(`^(\s|---|#.*)*(\{\s*)?"?(apiVersion|kind)"?:`)

// Load reads a file or a folder. With a file that could be an Ansible inventory
// come the group_vars and host_vars beside it, as they do for Ansible.
func Load(name string) ([]source.File, error) { return LoadFrom(disk{}, name) }

// disk takes any path of this computer, where os.DirFS takes only those below one folder.
type disk struct{}

func (disk) Open(name string) (fs.File, error) { return os.Open(name) } //nolint:gosec // the user named it

func (disk) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }

// LoadFrom is Load within a tree.
func LoadFrom(tree fs.FS, name string) ([]source.File, error) {
	name = filepath.ToSlash(filepath.Clean(name))
	info, err := fs.Stat(tree, name)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		w := walker{tree: tree, folder: name}
		if err := w.visit("", nil); err != nil {
			return nil, err
		}
		if len(w.files) == 0 {
			return nil, fmt.Errorf("%s has no documents or inventories in it", name)
		}
		return w.withDataBeside()
	}
	file, err := readFile(tree, name)
	if err != nil || startsDocument.Match(file.Content) || formatOf(file.Content) != nil {
		return []source.File{file}, err
	}
	w := walker{tree: tree, folder: path.Dir(name), files: []source.File{file}}
	for _, beside := range []string{"group_vars", "host_vars"} {
		if _, err := fs.Stat(w.tree, path.Join(w.folder, beside)); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := w.visit(beside, nil); err != nil {
			return nil, err
		}
	}
	return w.withDataBeside()
}

// withDataBeside returns the files, and the others that playbooks may read in an inventory's own folder.
// It follows no link, since nobody has asked for these files by name.
func (w *walker) withDataBeside() ([]source.File, error) {
	loaded := map[string]bool{}
	for _, file := range w.files {
		loaded[file.Name] = true
	}
	for _, ofProject := range []string{".git", "ansible.cfg", "roles"} {
		if _, err := fs.Stat(w.tree, path.Join(w.folder, ofProject)); err == nil && IsInventoryFolder(w.folder) {
			return w.files, nil
		}
	}
	err := fs.WalkDir(w.tree, w.folder, func(name string, entry fs.DirEntry, err error) error {
		inside := strings.TrimPrefix(name, strings.TrimSuffix(w.folder, "/")+"/")
		switch {
		case err != nil || name == w.folder:
			return err
		case entry.IsDir() && (!MayBeData(inside+"/") || w.files[0].Folder == "" && !IsInventoryFolder(w.folder)):
			return fs.SkipDir
		case loaded[name] || !entry.Type().IsRegular() || !liesBeside(w.folder, inside):
			return nil
		}
		info, err := entry.Info()
		if err != nil || info.Size() > largestBeside {
			return err
		}
		if w.size += info.Size(); w.size > maxTotal || len(w.files) >= maxFiles {
			return fmt.Errorf("with %s, the inventory's folder is past the limit of %d MiB or %d files; move some out of it", name, maxTotal>>20, maxFiles)
		}
		file, err := readFile(w.tree, name)
		file.Folder, file.Beside = w.folder, true
		w.files = append(w.files, file)
		return err
	})
	return w.files, err
}

// walker follows links, with which environments often share their variables.
type walker struct {
	tree   fs.FS
	folder string
	files  []source.File
	size   int64
	visits int
}

func (w *walker) visit(inside string, ancestors []fs.FileInfo) error {
	name := path.Join(w.folder, inside)
	info, err := fs.Stat(w.tree, name)
	if w.visits++; err != nil {
		return err
	}
	switch {
	case w.visits > maxFiles:
		return fmt.Errorf("%s has more than %d files; name the folder of the inventory itself", w.folder, maxFiles)
	case info.IsDir() && wanted(inside+"/"):
		return w.visitEntries(inside, info, ancestors)
	case !info.Mode().IsRegular() || !wanted(inside):
		return nil
	}
	if w.size += info.Size(); w.size > maxTotal {
		return fmt.Errorf("with %s, the folder is larger than the limit of %d MiB; name the files or the folder of the inventory itself", name, maxTotal>>20)
	}
	file, err := readFile(w.tree, name)
	file.Folder = w.folder
	w.files = append(w.files, file)
	return err
}

func (w *walker) visitEntries(inside string, info fs.FileInfo, ancestors []fs.FileInfo) error {
	name := path.Join(w.folder, inside)
	if slices.ContainsFunc(ancestors, func(ancestor fs.FileInfo) bool { return os.SameFile(ancestor, info) }) {
		return fmt.Errorf("%s is a link to a folder that it is in; remove the link", name)
	}
	entries, err := fs.ReadDir(w.tree, name)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		// An editor's lock file is a hidden link to nothing.
		if child := path.Join(inside, entry.Name()); wanted(child) || entry.IsDir() {
			if err := w.visit(child, append(ancestors, info)); err != nil {
				return err
			}
		}
	}
	return nil
}

func readFile(tree fs.FS, name string) (source.File, error) {
	opened, err := tree.Open(name)
	if err != nil {
		return source.File{}, err
	}
	defer opened.Close()
	return source.ReadFile(name, opened)
}
