package state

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

	Vars []string // like Labels, but the store cannot see variables
}
