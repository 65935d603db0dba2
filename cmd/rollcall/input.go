package main

import (
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"rollcall/domain/dialect"
	"rollcall/domain/dialect/ansible"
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
	in.addReadingFlags(command)
	command.Flags().StringVar(&in.Environment, "environment", "", "the environment of node sets and groups that name none")
	cobra.CheckErr(command.MarkFlagRequired("file"))
}

// addSavingFlags is addFlags for a command whose input meets what a server has.
func (in *input) addSavingFlags(command *cobra.Command) {
	in.addFlags(command)
	command.Flags().BoolVar(&in.Add, "add", false, "add the hosts of an inventory or CSV to their node set, in place of replacing its hosts")
}

func (in *input) addReadingFlags(command *cobra.Command) {
	command.Flags().StringArrayVarP(&in.paths, "file", "f", nil, "a file, a folder, an archive, or - for standard input; may be repeated")
	command.Flags().StringVar(&in.Name, "name", "", "the name of an imported node set")
	command.Flags().StringVar(&in.Encoding, "encoding", "", "that of CSV files, such as windows-1252 for Excel's plain CSV; by default UTF-8")
	in.addVaultFlags(command)
}

func (in *input) addVaultFlags(command *cobra.Command) {
	command.Flags().StringVar(&in.vaultPasswordFile, "vault-password-file", os.Getenv("ANSIBLE_VAULT_PASSWORD_FILE"),
		"a file with the password of encrypted group_vars and host_vars (ANSIBLE_VAULT_PASSWORD_FILE)")
	command.Flags().StringArrayVar(&in.vaultIDs, "vault-id", nil, "ID@FILE, with the password of one vault ID; may be repeated (ANSIBLE_VAULT_IDENTITY_LIST)")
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
	if len(in.identities()) == 0 || !dialect.HasVault(files) {
		return files, nil
	}
	passwords, err := in.passwordsByID()
	in.VaultPassword = dialect.JoinVaultPasswords(slices.Sorted(maps.Values(passwords))...)
	return files, err
}

// identities returns the files of vault passwords, each as ID@FILE or FILE.
func (in *input) identities() []string {
	if in.vaultPasswordFile != "" {
		return append([]string{ansible.DefaultVaultID + "@" + in.vaultPasswordFile}, in.vaultIDs...)
	}
	if len(in.vaultIDs) > 0 {
		return in.vaultIDs
	}
	return strings.FieldsFunc(os.Getenv("ANSIBLE_VAULT_IDENTITY_LIST"), func(r rune) bool { return r == ',' })
}

func (in *input) passwordsByID() (map[string]string, error) {
	passwords := map[string]string{}
	for i, identity := range in.identities() {
		id, file, labelled := strings.Cut(strings.TrimSpace(identity), "@")
		if !labelled {
			id, file = ansible.DefaultVaultID, id
		}
		content, err := os.ReadFile(file) //nolint:gosec // the user named it
		if err != nil {
			return nil, fmt.Errorf("cannot read the vault password: %w", err)
		}
		password := strings.TrimSpace(string(content))
		if strings.HasPrefix(password, "#!") {
			return nil, fmt.Errorf("%s is a program, and Rollcall never runs one; pass its output, as in --vault-password-file <(%[1]s)", file)
		}
		if passwords[id] != "" { // Ansible tries every password, whatever its ID
			id += strconv.Itoa(i)
		}
		if password != "" {
			passwords[id] = password
		}
	}
	return passwords, nil
}

func readPath(path string, stdin io.Reader) ([]source.File, error) {
	if path != "-" {
		return fileset.Load(path)
	}
	file, err := source.ReadFile("stdin", stdin)
	return []source.File{file}, err
}
