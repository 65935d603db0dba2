package main

import (
	"github.com/spf13/cobra"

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
