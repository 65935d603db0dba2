package main

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"rollcall/domain/fault"
	"rollcall/domain/provisioning"
)

func convertCommand() *cobra.Command {
	var in input
	command := &cobra.Command{
		Use:   "convert -f PATH",
		Short: "Print foreign input as Rollcall documents, secrets included",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			var report fault.Report
			docs, err := in.read(command.InOrStdin(), &report)
			if err != nil {
				return err
			}
			// The result is compiled only for the errors and warnings that this finds.
			compileAll(command.Context(), provisioning.Catalogue{}, docs, &report)
			if report.Failed() {
				return report.Err()
			}
			texts := make([]string, len(docs))
			for i, doc := range docs {
				if texts[i], err = doc.Render(); err != nil {
					return err
				}
			}
			printProblems(command.ErrOrStderr(), "warning", report.Warnings())
			_, err = io.WriteString(command.OutOrStdout(), strings.Join(texts, "---\n"))
			return err
		},
	}
	in.addFlags(command)
	return command
}
