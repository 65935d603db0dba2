package main

import (
	"context"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"rollcall/domain/dialect"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/provisioning"
)

func renderCommand() *cobra.Command {
	render := &cobra.Command{
		Use:   "render",
		Short: "Compile documents without a server",
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	render.AddCommand(renderProvisioningCommand(), renderInventoryCommand(), renderClassesCommand())
	return render
}

func renderInventoryCommand() *cobra.Command {
	var in input
	var formatName string
	command := &cobra.Command{
		Use:   "inventory -f PATH",
		Short: "Print the Ansible inventory that documents compile to, secrets included",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			format, err := dialect.FormatNamed(formatName)
			if err != nil {
				return err
			}
			var report fault.Report
			docs, err := in.read(command.InOrStdin(), &report)
			if err != nil {
				return err
			}
			inv, err := compileInventory(command.Context(), docs, in.Environment, &report)
			if err != nil {
				return err
			}
			printProblems(command.ErrOrStderr(), "warning", report.Warnings())
			output, err := format.Output(inv)
			if err != nil {
				return err
			}
			return output(command.OutOrStdout())
		},
	}
	in.addFlags(command)
	command.Flags().StringVarP(&formatName, "output", "o", "yaml", "yaml, json, ini, script or secret")
	return command
}

func compileInventory(ctx context.Context, docs []*document.Document, environment string, report *fault.Report) (*inventory.Inventory, error) {
	set, revisions := compileAll(ctx, provisioning.Catalogue{}, docs, report)
	if report.Failed() {
		return nil, report.Err()
	}
	hierarchies := inventory.Hierarchies(set, report)
	environment, err := chooseEnvironment(environment, slices.Sorted(maps.Keys(hierarchies)), report)
	if err != nil {
		return nil, err
	}
	inv := &inventory.Inventory{
		Groups: hierarchies[environment].Groups(),
		Reveal: func(_ *inventory.Set, variable inventory.Var) (string, bool) { return variable.Secret.Digest, true },
	}
	for _, compiled := range revisions {
		if compiled.Key().Environment == environment {
			inv.Sets = append(inv.Sets, compiled.Inventory)
		}
	}
	return inv, nil
}
