package machines

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/google/shlex"

	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/inventory"
	"rollcall/domain/paging"
)

// MachineQuery asks for machines.
type MachineQuery struct {
	Environment string
	// Text is words to find in names and addresses, and filters such as
	// set:web state:failed is:outdated label:rack=4 group:db var:http_port=80 fact:distribution=Debian.
	Text string
	// Sort is an Order, with "-" in front to reverse it. It is by name if empty.
	Sort string
}

// Machines returns the machines that match a query.
func (s *Service) Machines(ctx context.Context, query MachineQuery, page paging.Request) (paging.Page[*state.Machine], error) {
	return permit.View(ctx, s.config.Store, "find machines", permit.Anywhere, func(tx state.Tx) (paging.Page[*state.Machine], error) {
		search, err := query.parse()
		if err != nil {
			return paging.Page[*state.Machine]{}, err
		}
		search.Sets = permit.VisibleSets(ctx, search.Environment, search.Sets)
		if len(search.Vars) > 0 {
			return searchByVars(ctx, tx, search, page)
		}
		return tx.SearchMachines(ctx, search, page)
	})
}

func (q MachineQuery) parse() (state.Search, error) {
	order, descending := strings.CutPrefix(q.Sort, "-")
	environment := permit.InEnvironment(q.Environment).Environment
	search := state.Search{Environment: environment, Order: cmp.Or(state.Order(order), state.ByName), Descending: descending}
	if !slices.Contains([]state.Order{state.ByName, state.ByNodeSet, state.ByState, state.ByAddress}, search.Order) {
		return state.Search{}, fault.New(fault.Invalid, "Machines cannot be sorted by %.40q; use name, set, state or address.", order)
	}
	// Only double quotes mean anything here; the rest of a shell's syntax is text.
	terms, err := shlex.Split(strings.NewReplacer(`\`, `\\`, `'`, `\'`, `#`, `\#`).Replace(q.Text))
	if err != nil {
		return state.Search{}, fault.New(fault.Invalid, "The search has a quote that is not closed; add the other one.")
	}
	const mostTerms = 100
	if len(terms) > mostTerms {
		return state.Search{}, fault.New(fault.Invalid, "The search has more than %d terms; shorten it.", mostTerms)
	}
	for _, term := range terms {
		if err := addTerm(&search, term); err != nil {
			return state.Search{}, err
		}
	}
	return search, nil
}

func addTerm(s *state.Search, term string) error {
	filter, wanted, isFilter := strings.Cut(term, ":")
	if !isFilter {
		filter = ""
	}
	switch lower := strings.ToLower(wanted); strings.ToLower(filter) {
	case "set":
		s.Sets = append(s.Sets, lower)
	case "state":
		if !slices.Contains(state.MachineStates(), state.MachineState(lower)) {
			return fault.New(fault.Invalid, "There is no state %.40q; use new, ready, failed, unreachable or retiring.", wanted)
		}
		s.States = append(s.States, state.MachineState(lower))
	case "is":
		if !slices.Contains([]state.Condition{state.IsOutdated, state.IsCurrent, state.IsDrifted, state.IsHeld, state.IsUnreachable}, state.Condition(lower)) {
			return fault.New(fault.Invalid, "There is no filter %.40q; after is: write outdated, current, drifted, held or unreachable.", term)
		}
		s.Conditions = append(s.Conditions, state.Condition(lower))
	case "label":
		s.Labels = append(s.Labels, wanted)
	case "group":
		s.Groups = append(s.Groups, wanted)
	case "fact":
		s.Facts = append(s.Facts, wanted)
	case "var":
		s.Vars = append(s.Vars, wanted)
	default: // an IPv6 address has colons too
		s.Words = append(s.Words, strings.ToLower(term))
	}
	return nil
}

// searchByVars reads every machine that the other filters match, since the total needs them all.
func searchByVars(ctx context.Context, tx state.Tx, search state.Search, page paging.Request) (paging.Page[*state.Machine], error) {
	matches, err := paging.All(func(scan paging.Request) (paging.Page[*state.Machine], error) {
		candidates, err := tx.SearchMachines(ctx, search, scan)
		if err == nil {
			candidates.Items, err = withVars(ctx, tx, candidates.Items, search.Vars)
		}
		return candidates, err
	})
	if err != nil {
		return paging.Page[*state.Machine]{}, err
	}
	order := paging.Order[*state.Machine]{Name: state.ByName.Of, Descending: search.Descending}
	if search.Order != state.ByName {
		order.Rank = search.Order.Of
	}
	return order.Page(matches, page)
}

func withVars(ctx context.Context, tx state.Tx, machines []*state.Machine, filters []string) ([]*state.Machine, error) {
	snapshots := make([]state.Snapshot, len(machines))
	for i, machine := range machines {
		snapshots[i] = machine.Desired
	}
	compiled, err := revisions.ReadSnapshots(ctx, tx, snapshots...)
	var matches []*state.Machine
	for i, candidate := range compiled {
		vars := candidate.Inventory.Vars(candidate.Host)
		if !slices.ContainsFunc(filters, func(filter string) bool { return !hasVar(vars, filter) }) {
			matches = append(matches, machines[i])
		}
	}
	return matches, err
}

// hasVar compares with a secret's mask, so a search cannot be used to guess it.
func hasVar(vars []inventory.Var, filter string) bool {
	name, wanted, hasValue := strings.Cut(filter, "=")
	variable, found := inventory.Find(vars, name)
	return found && (!hasValue || variable.Value.Text() == wanted || variable.Value.String() == wanted)
}
