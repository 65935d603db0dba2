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
	vaultIDs          []string
	dialect.Options
}

func (in *input) addFlags(command *cobra.Command) {
	command.Flags().StringArrayVarP(&in.paths, "file", "f", nil, "a file, a folder, an archive, or - for standard input; may be repeated")
	command.Flags().StringVar(&in.Environment, "environment", "", "the environment of node sets and groups that name none")
	command.Flags().StringVar(&in.Name, "name", "", "the name of an imported node set")
	command.Flags().StringVar(&in.vaultPasswordFile, "vault-password-file", os.Getenv("ANSIBLE_VAULT_PASSWORD_FILE"),
		"a file with the password of encrypted group_vars and host_vars (ANSIBLE_VAULT_PASSWORD_FILE)")
	command.Flags().StringArrayVar(&in.vaultIDs, "vault-id", nil, "ID@FILE, with the password of one vault ID; may be repeated (ANSIBLE_VAULT_IDENTITY_LIST)")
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

// load reads the files, and the vault passwords if they need any.
func (in *input) load(stdin io.Reader) ([]source.File, error) {
	var files []source.File
	for _, path := range in.paths {
		found, err := readPath(path, stdin)
		if err != nil {
			return nil, fmt.Errorf("cannot read the input: %w", err)
		}
		files = append(files, found...)
	}
	passwordFiles := in.passwordFiles()
	if len(passwordFiles) == 0 || !dialect.HasVault(files) {
		return files, nil
	}
	for _, file := range passwordFiles {
		password, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("cannot read the vault password: %w", err)
		}
		if strings.HasPrefix(strings.TrimSpace(string(password)), "#!") {
			return nil, fmt.Errorf("%s is a program, and Rollcall never runs one; pass its output, as in --vault-password-file <(%[1]s)", file)
		}
		in.VaultPassword = dialect.JoinVaultPasswords(in.VaultPassword, string(password))
	}
	return files, nil
}

func (in *input) passwordFiles() (files []string) {
	identities := in.vaultIDs
	if in.vaultPasswordFile != "" {
		files = append(files, in.vaultPasswordFile)
	} else if len(identities) == 0 {
		identities = strings.FieldsFunc(os.Getenv("ANSIBLE_VAULT_IDENTITY_LIST"), func(r rune) bool { return r == ',' })
	}
	for _, identity := range identities {
		if _, file, labelled := strings.Cut(identity, "@"); labelled {
			identity = file
		}
		files = append(files, strings.TrimSpace(identity))
	}
	return files
}

func readPath(path string, stdin io.Reader) ([]source.File, error) {
	if path != "-" {
		return fileset.Load(path)
	}
	file, err := source.ReadFile("stdin", stdin)
	return []source.File{file}, err
}
