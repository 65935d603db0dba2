package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"rollcall/domain/dialect"
	"rollcall/domain/dialect/fileset"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/source"
)

// input is the flags of a command that reads documents.
type input struct {
	paths             []string
	vaultPasswordFile string
	dialect.Options
}

func (in *input) addFlags(command *cobra.Command) {
	command.Flags().StringArrayVarP(&in.paths, "file", "f", nil, "a file, a folder, an archive, or - for standard input; may be repeated")
	command.Flags().StringVar(&in.Environment, "environment", "", "the environment of node sets and groups that name none")
	command.Flags().StringVar(&in.Name, "name", "", "the name of an imported node set")
	command.Flags().StringVar(&in.vaultPasswordFile, "vault-password-file", os.Getenv("ANSIBLE_VAULT_PASSWORD_FILE"),
		"a file with the password of encrypted group_vars and host_vars (ANSIBLE_VAULT_PASSWORD_FILE)")
	cobra.CheckErr(command.MarkFlagRequired("file"))
}

// read converts the input here, for a command that saves nothing.
func (in *input) read(stdin io.Reader, report *fault.Report) ([]*document.Document, error) {
	files, err := in.load(stdin)
	if err != nil {
		return nil, err
	}
	in.Lenient = true
	return dialect.Read(files, in.Options, report), nil
}

// load reads the files, and the vault password if they need one.
func (in *input) load(stdin io.Reader) ([]source.File, error) {
	var files []source.File
	for _, path := range in.paths {
		found, err := readPath(path, stdin)
		if err != nil {
			return nil, fmt.Errorf("cannot read the input: %w", err)
		}
		files = append(files, found...)
	}
	if in.vaultPasswordFile == "" || !dialect.HasVault(files) {
		return files, nil
	}
	password, err := os.ReadFile(in.vaultPasswordFile)
	if err != nil {
		return nil, fmt.Errorf("cannot read the vault password: %w", err)
	}
	if in.VaultPassword = strings.TrimSpace(string(password)); strings.HasPrefix(in.VaultPassword, "#!") {
		return nil, fmt.Errorf("%s is a program, and Rollcall never runs one; pass its output, as in --vault-password-file <(%[1]s)", in.vaultPasswordFile)
	}
	return files, nil
}

func readPath(path string, stdin io.Reader) ([]source.File, error) {
	if path != "-" {
		return fileset.Load(path)
	}
	file, err := source.ReadFile("stdin", stdin)
	return []source.File{file}, err
}
