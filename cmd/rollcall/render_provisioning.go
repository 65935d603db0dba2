package main

import (
	"context"
	"maps"
	"slices"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/provisioning"
)

func renderProvisioningCommand() *cobra.Command {
	var in input
	command := &cobra.Command{
		Use:   "provisioning -f PATH",
		Short: "Print each machine's provisioning info",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			var report fault.Report
			docs, err := in.read(command.InOrStdin(), &report)
			if err != nil {
				return err
			}
			infos, err := describeMachines(command.Context(), docs, in.Environment, &report)
			if err != nil {
				return err
			}
			printProblems(command.ErrOrStderr(), "warning", report.Warnings())
			return printJSON(command, infos)
		},
	}
	in.addFlags(command)
	return command
}

func describeMachines(ctx context.Context, docs []*document.Document, environment string, report *fault.Report) (map[string]*provisioning.Info, error) {
	catalogue := provisioning.Catalogue{}
	set, revisions := compileAll(ctx, catalogue, docs, report)
	if report.Failed() {
		return nil, report.Err()
	}
	environment, err := chooseEnvironment(environment, slices.Sorted(maps.Keys(inventory.Hierarchies(set, report))), report)
	if err != nil {
		return nil, err
	}
	infos := map[string]*provisioning.Info{}
	for _, compiled := range revisions {
		if compiled.Key().Environment != environment {
			continue
		}
		for _, host := range compiled.Inventory.Hosts {
			readSources(ctx, catalogue, compiled.Provisioning.Queries(host))
			description, err := compiled.Provisioning.Describe(host, provisioning.Controller{UUID: uuid.Nil.String()}, catalogue)
			if err != nil {
				report.Errorf(set[compiled.Key()].At("spec", "nodes", host.Name), "%v", err)
				continue
			}
			for _, warning := range description.Info.Warnings {
				report.Warnf(fault.Position{}, "%s", warning)
			}
			infos[host.Name] = description.Info
		}
	}
	return infos, report.Err()
}
