package main

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"rollcall/cmd/rollcall/client"
	"rollcall/cmd/rollcall/terminal"
	"rollcall/domain/fleet"
	"rollcall/domain/natural"
	"rollcall/domain/rollout"
	"rollcall/domain/value"
)

const (
	nodeSetsList = "nodesets"
	machinesList = "machines"
)

// namedAfter gives the list whose names follow a subject that is no list itself.
var namedAfter = map[string]string{"vars": machinesList, "rollouts": nodeSetsList, "pending": nodeSetsList, "inventory": nodeSetsList}

type getter struct {
	*call
	query  string
	reveal bool
}

func getCommand() *cobra.Command {
	var r remote
	var g getter
	subjects := slices.Concat(plurals(), []string{machinesList, "environments"}, slices.Sorted(maps.Keys(namedAfter)))
	command := &cobra.Command{
		Use:   "get KIND [NAME]",
		Short: "Show documents, machines, rollouts or an inventory",
		Example: `  rollcall get nodesets
  rollcall get nodeset web
  rollcall get machines -q 'set:web is:outdated'
  rollcall get vars web-1
  rollcall get pending web
  rollcall get rollouts web
  rollcall get inventory -o ini`,
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: r.completeSubject(subjects),
		RunE: r.connected(func(c *call, args []string) error {
			subject, names, err := splitSubject(args, subjects)
			if err != nil {
				return err
			}
			g.call = c
			return g.get(subject, names)
		}),
	}
	r.addFlags(command, "text or json; for documents also yaml, for machines csv; for an inventory as in render")
	r.addEnvironmentFlag(command)
	command.Flags().StringVarP(&g.query, "query", "q", "", "a search for machines, as in the dashboard")
	command.Flags().BoolVar(&g.reveal, "reveal", false, "show the secret values of a Secret or an inventory; for admins, and audited")
	return command
}

func (g *getter) get(subject string, names []string) error {
	switch {
	case g.query != "" && (subject != machinesList || len(names) > 0):
		return fmt.Errorf("--query searches only the list of machines; leave it out to get %s", subject)
	case subject == "inventory":
		return g.inventory(names)
	case subject == machinesList:
		return g.machines(names)
	case slices.Contains(plurals(), subject):
		return g.documents(subject, names)
	}
	if err := g.checkFormat("text", "json"); err != nil {
		return err
	}
	switch {
	case subject == "environments":
		return table(g.call, client.Get("", subject), []string{"NAME"}, func(name string) []string { return []string{name} })
	case len(names) == 0:
		return fmt.Errorf("name one of the %s, as in rollcall get %s NAME", namedAfter[subject], subject)
	case subject == "vars":
		return g.vars(names[0])
	case subject == "rollouts":
		return g.rollouts(names[0])
	}
	pending, err := client.Call[fleet.NodeSetPlan](g.Context(), g.server, client.Get(g.environment, nodeSetsList, names[0], subject))
	if err != nil {
		return err
	}
	return g.show(pending, func() { g.out.NodeSet(pending.Value) })
}

// table shows a whole list, with a row for each item.
func table[T any](c *call, request client.Request, header []string, row func(T) []string) error {
	list, err := client.List[T](c.Context(), c.server, request)
	if err != nil {
		return err
	}
	if c.format == "json" {
		return printJSON(c.Command, list)
	}
	rows := [][]string{header}
	for _, item := range list.Items {
		rows = append(rows, row(item.Value))
	}
	return c.out.Table(rows)
}

func (g *getter) revealing(path ...string) client.Request {
	return client.Get(g.environment, path...).With("reveal", strconv.FormatBool(g.reveal))
}

func (g *getter) inventory(names []string) error {
	if len(names) > 0 {
		names = []string{nodeSetsList, names[0]}
	}
	return g.download(g.revealing(append(names, "inventory")...).With("format", g.format))
}

func (g *getter) documents(kind string, names []string) error {
	if err := g.checkFormat("text", "yaml", "json"); err != nil {
		return err
	}
	switch list := client.Get(g.environment, kind); {
	case len(names) > 0 && g.format == "json":
		found, err := client.Call[named](g.Context(), g.server, g.revealing(kind, names[0]))
		if err != nil {
			return err
		}
		return printJSON(g.Command, found)
	case len(names) > 0:
		return g.download(g.revealing(kind, names[0], "source"))
	case g.format == "yaml":
		return g.sources(list)
	default:
		return table(g.call, list, []string{"NAME", "LABELS"}, func(doc named) []string { return []string{doc.name(), labelText(doc.Metadata.Labels)} })
	}
}

func (g *getter) sources(list client.Request) error {
	docs, err := client.List[named](g.Context(), g.server, list)
	if err != nil {
		return err
	}
	texts := make([]string, len(docs.Items))
	for i, doc := range docs.Items {
		text, err := g.server.Do(g.Context(), g.revealing(list.Path[0], doc.Value.name(), "source"))
		if err != nil {
			return err
		}
		texts[i] = strings.TrimSuffix(string(text), "\n") + "\n"
	}
	_, err = fmt.Fprint(g.OutOrStdout(), strings.Join(texts, "---\n"))
	return err
}

func (g *getter) machines(names []string) error {
	header := []string{"NAME", "NODE SET", "ADDRESS", "STATE", "UP TO DATE", "LABELS"}
	row := func(m fleet.Machine) []string {
		return []string{m.Name, m.NodeSet, m.Address, string(m.State), strconv.FormatBool(m.UpToDate), labelText(m.Labels)}
	}
	if len(names) == 0 {
		if err := g.checkFormat("text", "json", "csv"); err != nil {
			return err
		}
		if g.format == "csv" {
			return g.download(client.Get(g.environment, "machines.csv").With("q", g.query))
		}
		return table(g.call, client.Get(g.environment, machinesList).With("q", g.query), header, row)
	}
	if err := g.checkFormat("text", "json"); err != nil {
		return err
	}
	machine, err := client.Call[fleet.Machine](g.Context(), g.server, client.Get(g.environment, machinesList, names[0]))
	switch {
	case err != nil:
		return err
	case g.format == "json":
		return printJSON(g.Command, machine)
	}
	return g.out.Table([][]string{header, row(machine.Value)})
}

func (g *getter) vars(machine string) error {
	vars, err := client.Call[map[string]struct {
		Value  value.Value
		Source string
	}](g.Context(), g.server, client.Get(g.environment, machinesList, machine, "vars"))
	switch {
	case err != nil:
		return err
	case g.format == "json":
		return printJSON(g.Command, vars)
	}
	rows := [][]string{{"NAME", "SOURCE", "VALUE"}}
	for _, name := range slices.SortedFunc(maps.Keys(vars.Value), natural.Compare) {
		rows = append(rows, []string{name, vars.Value[name].Source, vars.Value[name].Value.String()})
	}
	return g.out.Table(rows)
}

func (g *getter) rollouts(set string) error {
	header := []string{"VERSION", "PHASE", "CREATED", "BY", "CAUSE", "MACHINES"}
	return table(g.call, client.Get(g.environment, nodeSetsList, set, "rollouts"), header, func(r rollout.Rollout) []string {
		return []string{strconv.Itoa(r.Version), string(r.Phase), r.CreatedAt.Format(time.RFC3339), r.Author, r.Message, terminal.Counts(&r)}
	})
}

func labelText(labels map[string]string) string {
	var pairs []string
	for _, name := range slices.SortedFunc(maps.Keys(labels), natural.Compare) {
		pairs = append(pairs, name+"="+labels[name])
	}
	return strings.Join(pairs, ", ")
}
