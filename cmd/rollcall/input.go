package main

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"rollcall/domain/dialect"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/source"
)

// input is the flags of a command that reads documents.
type input struct {
	paths []string
	dialect.Options
}

func (in *input) addFlags(command *cobra.Command) {
	command.Flags().StringArrayVarP(&in.paths, "file", "f", nil, "a file, a folder, or - for standard input; may be repeated")
	command.Flags().StringVar(&in.Environment, "environment", "", "the environment of node sets and groups that name none")
	command.Flags().StringVar(&in.Name, "name", "", "the name of an imported node set")
	cobra.CheckErr(command.MarkFlagRequired("file"))
}

func (in *input) read(stdin io.Reader, report *fault.Report) ([]*document.Document, error) {
	var files []source.File
	for _, path := range in.paths {
		found, err := readPath(path, stdin)
		if err != nil {
			return nil, fmt.Errorf("cannot read the input: %w", err)
		}
		files = append(files, found...)
	}
	return dialect.Read(files, in.Options, report), nil
}

// readPath reads a file whatever its name, and in a folder the YAML and JSON files that are not hidden.
func readPath(path string, stdin io.Reader) ([]source.File, error) {
	if path == "-" {
		file, err := source.ReadFile("stdin", stdin)
		return []source.File{file}, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		file, err := readFile(path)
		return []source.File{file}, err
	}
	var files []source.File
	err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		hidden := name != "." && strings.HasPrefix(filepath.Base(name), ".")
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", path, err)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden || entry.IsDir() || !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			return nil
		}
		file, err := readFile(filepath.Join(path, name))
		files = append(files, file)
		return err
	})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s has no .yaml, .yml or .json files", path)
	}
	return files, err
}

func readFile(path string) (source.File, error) {
	opened, err := os.Open(path)
	if err != nil {
		return source.File{}, err
	}
	defer opened.Close()
	return source.ReadFile(path, opened)
}
