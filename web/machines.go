package web

import (
	"context"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"rollcall/domain/document"
	"rollcall/domain/fleet"
	"rollcall/domain/inventory"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
)

const (
	longestValueShown = 400
	shadowsShown      = 3
	matchesShown      = 3
	labelsShown       = 20
)

// quickFilters are the searches that people need most.
var quickFilters = []struct{ label, filter string }{
	{"Out of date", "is:outdated"}, {"Failed", "state:failed"}, {"Unreachable", "is:unreachable"},
	{"Drifted", "is:drifted"}, {"On hold", "is:held"}, {"Retiring", "state:retiring"},
}

func hasFilter(ctx context.Context, filter string) bool {
	return slices.Contains(strings.Fields(query(ctx, "q")), filter)
}

// toggled returns the page's address with a filter added to its search, or taken out.
func toggled(ctx context.Context, filter string) string {
	terms := strings.Fields(query(ctx, "q"))
	if i := slices.Index(terms, filter); i >= 0 {
		terms = slices.Delete(terms, i, i+1)
	} else {
		terms = append(terms, filter)
	}
	return Here(ctx, "q", strings.Join(terms, " "), "cursor", "")
}

// term quotes a part of a search that has spaces.
func term(text string) string {
	if strings.Contains(text, " ") {
		return `"` + text + `"`
	}
	return text
}

// MachineView is a machine's own tab.
type MachineView struct {
	*fleet.Machine
	Vars    paging.Page[inventory.Explained]
	Pending *fleet.MachinePlan
	History []fleet.Visit
	Panels  []templ.Component
}

func machineTabs(ctx context.Context, machine *fleet.Machine) []Link {
	return []Link{
		{OverviewTab, URL(ctx, "machines", machine.Name)},
		{HistoryTab, URL(ctx, "machines", machine.Name, "history")},
		{ProvisioningTab, URL(ctx, "machines", machine.Name, "provisioning")},
		{FactsTab, URL(ctx, "machines", machine.Name, "facts")},
	}
}

// origin is where a variable's value is written.
type origin struct {
	key document.Key
	// words say which part of the document, and path is that field, if the form has it.
	words, path, node string
}

func originOf(ctx context.Context, machine string, variable inventory.Var) origin {
	source := variable.Source
	o := origin{key: source.Kind.Key(Environment(ctx), source.Name), words: source.Part}
	switch field, isOwn := strings.CutPrefix(source.Part, "nodes."+machine+"."); {
	case variable.Secret != nil:
		o.path = "spec.values." + variable.Secret.Key
	case source.Kind == document.KindVarSet:
		o.path = "spec.vars." + variable.Name
	case source.Kind == document.KindGroup:
		o.path = "spec." + source.Part + "." + variable.Name
	case source.Part == "nodesFrom":
		o.words, o.path = "dynamic inventory", "spec.nodesFrom.path"
	case isOwn:
		o.words, o.path, o.node = "this machine's "+field, "spec.nodes."+machine+"."+field, machine
		if field == "vars" {
			o.path += "." + variable.Name
		}
	case strings.HasPrefix(source.Part, "template."):
		o.words, o.path = "template", "spec."+source.Part+"."+variable.Name
		if source.Part == "template.ssh" {
			o.path = "spec.template.ssh." + strings.TrimPrefix(variable.Name, "ansible_")
		}
	}
	return o
}

func (o origin) url(ctx context.Context) string {
	if !mayOperate(ctx, o.key) {
		return DocumentURL(ctx, o.key)
	}
	return With(DocumentURL(ctx, o.key, "edit"), "focus", o.path, "node", o.node)
}

func valueOf(variable inventory.Var) string {
	if variable.Secret != nil {
		return document.Mask
	}
	return shorten(variable.Value.String(), longestValueShown)
}

// sharedSources returns the documents that a node set's template takes variables from.
func sharedSources(set *inventory.Set) (keys []document.Key) {
	for _, layer := range set.Layers {
		if key := layer.Source.Kind.Key("", layer.Source.Name); key.Environment == "" && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// matchingAddresses returns the leases and the host name that have a word of a search in them.
func matchingAddresses(machine *fleet.Machine, search string) (matching []string) {
	words := strings.Fields(strings.ToLower(search))
	matches := func(text string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToLower(text), word) })
	}
	for _, lease := range machine.Addresses {
		if matches(lease.IP.String()) {
			matching = append(matching, lease.InWords())
		}
	}
	if matches(machine.HostName) && !matches(machine.Name) {
		matching = append(matching, machine.HostName)
	}
	return first(matching, matchesShown)
}

func (m MachineView) isUnreachable() bool { return m.Reachable != nil && !*m.Reachable }

// silence returns why a machine is unreachable, with the run that found it so, if one did.
// A job leaves no message on the machine, so its history is asked first.
func (m MachineView) silence() (why string, found *fleet.Visit) {
	tried := slices.IndexFunc(m.History, func(visit fleet.Visit) bool { return visit.State == rollout.StateDone || visit.State.Failure() })
	switch {
	case tried >= 0 && m.History[tried].State == rollout.StateUnreachable:
		return m.History[tried].Message, &m.History[tried]
	case m.State == fleet.Unreachable:
		return m.Message, nil
	}
	return "Its VM is down, or the run that found no answer is no longer kept.", nil
}
