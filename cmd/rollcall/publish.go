package main

import (
	"io"

	"github.com/spf13/cobra"

	"rollcall/domain/dialect/ansible"
	"rollcall/domain/document/schema"
)

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of Rollcall's documents, for editors",
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return printJSON(command, schema.Documents()) },
	}
}

func inventoryScriptCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "inventory-script",
		Short: "Print a dynamic inventory script, with which Ansible reads the live fleet",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := io.WriteString(command.OutOrStdout(), ansible.InventoryScript)
			return err
		},
	}
}
