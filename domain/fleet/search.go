package fleet

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/google/shlex"

	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/paging"
)

// Order is a way to sort machines. Ties go by name.
type Order string

// The orders.
const (
	ByName    Order = "name"
	ByNodeSet Order = "set"
	ByState   Order = "state"
	ByAddress Order = "address"
)

// Of returns the value by which a machine is sorted.
func (o Order) Of(m *Machine) string {
	switch o {
	case ByNodeSet:
		return m.NodeSet
	case ByState:
		return string(m.State)
	case ByAddress:
		return m.Address
	default:
		return m.Name
	}
}

// Condition is something that a machine is, whatever its state.
type Condition string

// The conditions.
const (
	IsOutdated    Condition = "outdated"
	IsCurrent     Condition = "current"
	IsDrifted     Condition = "drifted"
	IsHeld        Condition = "held"
	IsUnreachable Condition = "unreachable"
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

// Search is a MachineQuery as the store takes it. A machine must match every
// field that is set: any one of Sets and of States, and all of the others.
type Search struct {
	Environment string
	Words       []string // in lower case
	Sets        []string
	States      []MachineState
	Conditions  []Condition
	Labels      []string // "name" or "name=value"
	Groups      []string
	Facts       []string // like Labels, and may end in "*"
	Order       Order
	Descending  bool

	vars []string // like Labels, but the store cannot see variables
}

// Machines returns the machines that match a query.
func (s *Service) Machines(ctx context.Context, query MachineQuery, page paging.Request) (paging.Page[*Machine], error) {
	return view(ctx, s, anywhere, func(tx Tx) (paging.Page[*Machine], error) {
		search, err := query.parse()
		if err != nil {
			return paging.Page[*Machine]{}, err
		}
		search.Sets = visibleSets(ctx, search.Environment, search.Sets)
		if len(search.vars) > 0 {
			return searchByVars(ctx, tx, search, page)
		}
		return tx.SearchMachines(ctx, search, page)
	})
}

func (q MachineQuery) parse() (Search, error) {
	order, descending := strings.CutPrefix(q.Sort, "-")
	search := Search{Environment: inEnvironment(q.Environment).Environment, Order: cmp.Or(Order(order), ByName), Descending: descending}
	if !slices.Contains([]Order{ByName, ByNodeSet, ByState, ByAddress}, search.Order) {
		return Search{}, fault.New(fault.Invalid, "Machines cannot be sorted by %.40q; use name, set, state or address.", order)
	}
	// Only double quotes mean anything here; the rest of a shell's syntax is text.
	terms, err := shlex.Split(strings.NewReplacer(`\`, `\\`, `'`, `\'`, `#`, `\#`).Replace(q.Text))
	if err != nil {
		return Search{}, fault.New(fault.Invalid, "The search has a quote that is not closed; add the other one.")
	}
	const mostTerms = 100
	if len(terms) > mostTerms {
		return Search{}, fault.New(fault.Invalid, "The search has more than %d terms; shorten it.", mostTerms)
	}
	for _, term := range terms {
		if err := search.add(term); err != nil {
			return Search{}, err
		}
	}
	return search, nil
}

func (s *Search) add(term string) error {
	filter, wanted, isFilter := strings.Cut(term, ":")
	if !isFilter {
		filter = ""
	}
	switch lower := strings.ToLower(wanted); strings.ToLower(filter) {
	case "set":
		s.Sets = append(s.Sets, lower)
	case "state":
		if !slices.Contains(MachineStates(), MachineState(lower)) {
			return fault.New(fault.Invalid, "There is no state %.40q; use new, ready, failed, unreachable or retiring.", wanted)
		}
		s.States = append(s.States, MachineState(lower))
	case "is":
		if !slices.Contains([]Condition{IsOutdated, IsCurrent, IsDrifted, IsHeld, IsUnreachable}, Condition(lower)) {
			return fault.New(fault.Invalid, "There is no filter %.40q; after is: write outdated, current, drifted, held or unreachable.", term)
		}
		s.Conditions = append(s.Conditions, Condition(lower))
	case "label":
		s.Labels = append(s.Labels, wanted)
	case "group":
		s.Groups = append(s.Groups, wanted)
	case "fact":
		s.Facts = append(s.Facts, wanted)
	case "var":
		s.vars = append(s.vars, wanted)
	default: // an IPv6 address has colons too
		s.Words = append(s.Words, strings.ToLower(term))
	}
	return nil
}

// searchByVars reads every machine that the other filters match, since the total needs them all.
func searchByVars(ctx context.Context, tx Tx, search Search, page paging.Request) (paging.Page[*Machine], error) {
	matches, err := paging.All(func(scan paging.Request) (paging.Page[*Machine], error) {
		candidates, err := tx.SearchMachines(ctx, search, scan)
		if err == nil {
			candidates.Items, err = withVars(ctx, tx, candidates.Items, search.vars)
		}
		return candidates, err
	})
	if err != nil {
		return paging.Page[*Machine]{}, err
	}
	order := paging.Order[*Machine]{Name: ByName.Of, Descending: search.Descending}
	if search.Order != ByName {
		order.Rank = search.Order.Of
	}
	return order.Page(matches, page)
}

func withVars(ctx context.Context, tx Tx, machines []*Machine, filters []string) ([]*Machine, error) {
	snapshots := make([]Snapshot, len(machines))
	for i, machine := range machines {
		snapshots[i] = machine.Desired
	}
	compiled, err := readSnapshots(ctx, tx, snapshots...)
	var matches []*Machine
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
