package main

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"rollcall/cmd/rollcall/client"
	"rollcall/cmd/rollcall/terminal"
	"rollcall/domain/document"
	"rollcall/domain/pool"
)

func deleteCommand() *cobra.Command {
	var r remote
	subjects := append(plurals(), machinesList)
	command := &cobra.Command{
		Use:               "delete KIND NAME...",
		Short:             "Delete documents that nothing uses, or forget retiring machines",
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: r.completeSubject(subjects),
		RunE: r.connected(func(c *call, args []string) error {
			kind, names, err := splitSubject(args, subjects)
			if err != nil {
				return err
			}
			if len(names) == 0 {
				return fmt.Errorf("name what to delete; rollcall get %s lists them", kind)
			}
			for _, name := range names {
				if _, err := c.server.Do(c.Context(), client.Send(http.MethodDelete, c.environment, kind, name)); err != nil {
					return err
				}
				fmt.Fprintf(c.OutOrStdout(), "Deleted %s %s.\n", strings.TrimSuffix(kind, "s"), terminal.Plain(name))
				if kind == document.KindNodeSet.Plural() {
					nameSpareDisks(c, name)
				}
			}
			return nil
		}),
	}
	r.addFlags(command, "")
	r.addEnvironmentFlag(command)
	return command
}

// nameSpareDisks lists what a deleted pool leaves in its cloud. A node set that leaves none is not found.
func nameSpareDisks(c *call, set string) {
	spares, _ := client.List[pool.DiskSet](c.Context(), c.server, client.Get(c.environment, "nodesets", set, "disks"))
	for _, spare := range spares.Items {
		fmt.Fprintf(c.OutOrStdout(), "It leaves %s.\n", terminal.Plain(spare.Value.Describe()))
	}
}
