package main

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"rollcall/cmd/rollcall/client"
	"rollcall/domain/document"
)

func exportCommand() *cobra.Command {
	var r remote
	var reveal bool
	command := &cobra.Command{
		Use:   "export FOLDER",
		Short: "Write every document of every environment to a folder that apply takes back",
		Args:  cobra.ExactArgs(1),
		RunE: r.connected(func(c *call, args []string) error {
			packed, err := c.server.Do(c.Context(), client.Get("", "export").With("reveal", strconv.FormatBool(reveal)))
			if err != nil {
				return err
			}
			archive, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
			if err == nil {
				err = c.extract(archive, args[0])
			}
			if err != nil {
				return fmt.Errorf("cannot write the export: %w", err)
			}
			fmt.Fprintf(c.OutOrStdout(), "Wrote %s to %s.\n", english.Plural(len(archive.File), "document", ""), args[0])
			if _, err := fs.Stat(archive, document.KindSecret.Plural()); err == nil && !reveal {
				c.PrintErrln("warning: secret values are masked, so only this server takes them back; add --reveal to move to another")
			}
			return nil
		}),
	}
	r.addFlags(command, "")
	command.Flags().BoolVar(&reveal, "reveal", false, "write secret values too; for admins, and audited")
	return command
}

// extract writes over an earlier export, and deletes nothing.
func (c *call) extract(archive *zip.Reader, folder string) error {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, file := range archive.File {
		content, err := fs.ReadFile(archive, file.Name)
		if err != nil {
			return err
		}
		if err := root.MkdirAll(path.Dir(file.Name), 0o700); err != nil {
			return err
		}
		if err := root.WriteFile(file.Name, content, 0o600); err != nil {
			return err
		}
	}
	for _, kind := range plurals() {
		present, _ := fs.Glob(root.FS(), kind+"/*.yaml") // fails only for a bad pattern
		for _, name := range present {
			if _, err := fs.Stat(archive, name); err != nil {
				c.PrintErrf("warning: %s is not on the server; remove it, or apply will create it\n", filepath.Join(folder, name))
			}
		}
	}
	return nil
}
