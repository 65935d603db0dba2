package dialect

import (
	"errors"
	"io/fs"

	"rollcall/domain/dialect/ansible"
	"rollcall/domain/dialect/fileset"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/source"
)

// TreeReader reads the files of a commit.
type TreeReader struct{}

// Documents is Read for some paths of a tree, as the command line would load them.
func (TreeReader) Documents(tree fs.FS, set document.RepositorySet, vaultPasswords []string, report *fault.Report) []*document.Document {
	var files []source.File
	whole := true
	for _, path := range set.Paths {
		found, err := fileset.LoadFrom(tree, path)
		if missing, isPath := errors.AsType[*fs.PathError](err); isPath && errors.Is(err, fs.ErrNotExist) {
			report.Errorf(fault.Position{File: missing.Path}, "the commit has no such file or folder; push it, or correct the repository's paths")
		} else if err != nil {
			report.Errorf(fault.Position{File: path}, "%v", err)
		}
		files, whole = append(files, found...), whole && err == nil
	}
	if !whole {
		return nil
	}
	return Read(files, Options{Environment: set.Environment, Name: set.Name, VaultPassword: JoinVaultPasswords(vaultPasswords...)}, report)
}

// Layout finds what an Ansible repository holds.
func (TreeReader) Layout(tree fs.FS) (document.Layout, error) { return ansible.Survey(tree) }
