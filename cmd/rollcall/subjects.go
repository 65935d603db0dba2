package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"rollcall/cmd/rollcall/client"
	"rollcall/domain/document"
	"rollcall/domain/fault"
)

// plurals are the kinds as routes name them.
func plurals() []string {
	var names []string
	for _, kind := range document.Kinds() {
		names = append(names, kind.Plural())
	}
	return names
}

// splitSubject reads "KIND NAME..." or "KIND/NAME", where the kind may be singular and in any case.
func splitSubject(args, known []string) (kind string, names []string, err error) {
	kind, name, joined := strings.Cut(args[0], "/")
	if names = args[1:]; joined {
		names = append([]string{name}, names...)
	}
	if slices.Contains(names, "") {
		return "", nil, fmt.Errorf("a name is empty; give one after %s", kind)
	}
	for _, spelling := range []string{strings.ToLower(kind), document.Kind(kind).Plural()} {
		if slices.Contains(known, spelling) {
			return spelling, names, nil
		}
	}
	return "", nil, fmt.Errorf("there is no kind %.40q; %s", kind, fault.Suggest(kind, known))
}

// named has the name of a document or of a machine.
type named struct {
	Name     string
	Metadata document.Metadata
}

func (n named) name() string { return cmp.Or(n.Name, n.Metadata.Name) }

// completeNames asks the server for the names in a list, and offers none if it cannot.
func (r *remote) completeNames(command *cobra.Command, list, start string) ([]string, cobra.ShellCompDirective) {
	var names []string
	if c, err := r.connect(command); err == nil {
		request := client.Get(r.environment, list)
		if list == machinesList {
			request = request.With("q", start)
		}
		found, _ := client.Call[struct{ Items []named }](c.Context(), c.server, request.With("limit", "500"))
		for _, item := range found.Value.Items {
			names = append(names, item.name())
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// completing completes the names in a list.
func (r *remote) completing(list string) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, start string) ([]string, cobra.ShellCompDirective) {
		return r.completeNames(command, list, start)
	}
}

// completeSubject completes a kind, and then its names.
func (r *remote) completeSubject(kinds []string) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, start string) ([]string, cobra.ShellCompDirective) {
		if len(args) == 0 {
			return kinds, cobra.ShellCompDirectiveNoFileComp
		}
		kind, _, _ := splitSubject(args, kinds)
		return r.completeNames(command, cmp.Or(namedAfter[kind], kind), start)
	}
}
