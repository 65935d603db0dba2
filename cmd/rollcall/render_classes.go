package main

import (
	"context"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"rollcall/domain/dialect"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/provisioning"
	"rollcall/domain/revision"
)

func renderClassesCommand() *cobra.Command {
	var in input
	var formatName string
	var classes dialect.Classes
	command := &cobra.Command{
		Use:   "classes -f PATH",
		Short: "Print the machine classes that pools compile to",
		Long: `Print the machine classes that pools compile to. The formats gardener and mcm include credentials.

For pools that machine-controller-manager runs, add its live MachineDeployments to the input.
Apply "-o mcm", which keeps their checksums, then "-o mcm --assign", which starts the replacement.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			format, err := dialect.ClassFormatNamed(formatName)
			if err != nil {
				return err
			}
			var report fault.Report
			in.Classes, classes.OnlyChecksums = &classes, format.Name == "checksums"
			docs, err := in.read(command.InOrStdin(), &report)
			if err != nil {
				return err
			}
			if err := addPools(command.Context(), &classes, docs, in.Environment, &report); err != nil {
				return err
			}
			text, err := format.Write(&classes, &report)
			if err != nil {
				return err
			}
			printProblems(command.ErrOrStderr(), "warning", report.Warnings())
			_, err = command.OutOrStdout().Write(text)
			return err
		},
	}
	in.addFlags(command)
	command.Flags().StringVarP(&formatName, "output", "o", "yaml", "yaml, json, gardener, mcm or checksums")
	command.Flags().BoolVar(&classes.Assign, "assign", false, "with -o mcm, write fresh checksums on existing deployments")
	return command
}

// addPools adds those of one environment, in the order of the input.
func addPools(ctx context.Context, classes *dialect.Classes, docs []*document.Document, environment string, report *fault.Report) error {
	set, revisions := compileAll(ctx, provisioning.Catalogue{}, docs, report)
	if report.Failed() {
		return report.Err()
	}
	pools, environments := map[document.Key]*revision.Revision{}, map[string]bool{}
	for _, compiled := range revisions {
		if compiled.Pool != nil {
			pools[compiled.Key()], environments[compiled.Key().Environment] = compiled, true
		}
	}
	if len(pools) == 0 {
		if classes.OnlyChecksums {
			return nil
		}
		return fault.New(fault.Invalid, "the input has no pool, so there are no classes; add a node set with spec.pool, a Gardener Worker or a Deckhouse NodeGroup")
	}
	environment, err := chooseEnvironment(environment, slices.Sorted(maps.Keys(environments)), report)
	if err != nil {
		return err
	}
	for _, doc := range docs {
		if compiled := pools[doc.Key()]; compiled != nil && doc.Key().Environment == environment {
			classes.Add(compiled, set)
		}
	}
	return nil
}
