package main

import (
	"io"

	"github.com/spf13/cobra"

	"rollcall/domain/dialect/ansible"
)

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
