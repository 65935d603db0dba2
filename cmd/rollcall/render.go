package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"rollcall/domain/dialect"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/provisioning"
	"rollcall/domain/revision"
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
			text, err := format.Write(inv)
			if err == nil {
				_, err = command.OutOrStdout().Write(text)
			}
			return err
		},
	}
	in.addFlags(command)
	command.Flags().StringVarP(&formatName, "output", "o", "yaml", "yaml, json, ini, script or secret")
	return command
}

// compileAll compiles documents by themselves, with addresses allocated afresh.
// It adds to the catalogue the image sources that pools need.
func compileAll(ctx context.Context, catalogue provisioning.Catalogue, docs []*document.Document, report *fault.Report) (document.Set, []*revision.Revision) {
	set := document.Set{}
	for _, doc := range docs {
		doc.Unmask(nil, report)
		set[doc.Key()] = doc
	}
	// Nothing is stored, so a secret can stand for itself.
	identity := func(secret string) string { return secret }
	input := revision.Input{Input: inventory.Input{Documents: set, Digest: identity}, Placeholders: true, Catalogue: catalogue}
	if !report.Failed() {
		readSources(ctx, catalogue, input.ImageQueries())
	}
	revisions, _ := revision.Compile(input, report)
	return set, revisions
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

// chooseEnvironment picks one, since an inventory never crosses environments.
func chooseEnvironment(asked string, present []string, report *fault.Report) (string, error) {
	chosen := cmp.Or(asked, document.DefaultEnvironment)
	switch {
	case len(present) == 0:
		return "", fault.New(fault.Invalid, "the input has no node set, so there is no inventory; add one with -f")
	case asked == "" && len(present) == 1:
		return present[0], nil
	case !slices.Contains(present, chosen):
		return "", fmt.Errorf("the input has the environments %s; choose one with --environment", strings.Join(present, ", "))
	case asked == "":
		report.Warnf(fault.Position{}, "the input has the environments %s; this is %s, and --environment chooses another", strings.Join(present, ", "), chosen)
	}
	return chosen, nil
}
