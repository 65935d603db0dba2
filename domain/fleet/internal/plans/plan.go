package plans

import (
	"cmp"
	"context"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/pace"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/inventory"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// Plan returns what an edit would do. It saves and reserves nothing.
func (s *Service) Plan(ctx context.Context, edit Edit) (_ *Plan, err error) {
	defer permit.Doing(&err, "plan an edit", edit.target)
	return s.core().WithReadings(ctx, edit, s.plan)
}

func (s *Service) plan(ctx context.Context, edit Edit) (*Plan, error) {
	leave, err := pace.Enter(ctx, s.previews)
	if err != nil {
		return nil, err
	}
	defer leave()
	d, err := Compile(ctx, s, InParts(edit, nil))
	if err != nil {
		return nil, err
	}
	return d.Plan, nil
}

// Plan is the difference between what is saved and what would be.
type Plan struct {
	// ID is the same for as long as applying the edit would do the same.
	ID        string           `json:"id"`
	Documents []DocumentChange `json:"documents"`
	NodeSets  []NodeSetPlan    `json:"nodeSets"`
	Warnings  []string         `json:"warnings"`
	// Promoted is there in the plan of a promotion.
	Promoted []PromotedInput `json:"promoted,omitempty"`
	// NewHosts has the first of them, in the plan of an imported inventory or CSV.
	NewHosts []NewHost `json:"newHosts,omitempty"`
	// Outlook is there if the edit asks for it.
	Outlook []Outlook `json:"outlook,omitempty"`

	// Remarks are the warnings with their places apart.
	Remarks []fault.Problem `json:"-"`
	// Revisions are the node sets that were compiled, whether or not they change. One that the edit only reaches may lack its hosts.
	Revisions map[document.Key]*revision.Revision `json:"-"`
}

// DocumentAction is what a plan does to a document.
type DocumentAction string

// The actions on a document.
const (
	Created DocumentAction = "create"
	Updated DocumentAction = "update"
	Deleted DocumentAction = "delete"
)

// DocumentChange is a document that a plan changes.
type DocumentChange struct {
	document.Key
	Action DocumentAction `json:"action"`
	// Version is set once the change is saved.
	Version int `json:"version,omitempty"`
}

// NodeSetPlan is what a plan means for one node set.
type NodeSetPlan struct {
	Name          string        `json:"name"`
	Environment   string        `json:"environment"`
	StartsRollout bool          `json:"startsRollout"`
	Machines      []MachinePlan `json:"machines"`
	Untouched     int           `json:"untouched"`
	// Revision is the saved one, in the plan of what is pending.
	Revision string `json:"revision,omitempty"`
}

func newNodeSetPlan(set document.Key) NodeSetPlan {
	return NodeSetPlan{Name: set.Name, Environment: set.Environment, Machines: []MachinePlan{}}
}

// MachinePlan is what is to be done to a machine, and the fields that cause it.
type MachinePlan struct {
	Name    string            `json:"name"`
	Action  rollout.Action    `json:"action"`
	Reasons []string          `json:"reasons"`
	Changes []revision.Change `json:"changes,omitempty"`
	// Zone and Successor are as in a rollout.
	Zone      string `json:"zone,omitempty"`
	Successor string `json:"successor,omitempty"`
	// DataDisks says what becomes of them.
	DataDisks string `json:"dataDisks,omitempty"`
	// LostDisks are those of them that are deleted.
	LostDisks []rollout.Disk `json:"lostDisks,omitempty"`
	// Skipped is why the machine is left as it is after all.
	Skipped string `json:"skipped,omitempty"`
}

// NewMachinePlan returns a plan whose reasons are the fields that change.
func NewMachinePlan(name string, action rollout.Action, changes ...revision.Change) MachinePlan {
	plan := MachinePlan{Name: name, Action: action, Reasons: make([]string, len(changes)), Changes: changes}
	for i, change := range changes {
		plan.Reasons[i] = change.Field
	}
	return plan
}

// reasonsInWords are the reasons that a rollout gives without values.
var reasonsInWords = map[string]string{
	"pool.replicas":      "to bring the pool to its size",
	"pool.zones":         "to spread the pool over its zones",
	"pool.identity":      "the pool names its VMs in another way",
	"repair":             "its VM is down or gone",
	"requested":          "someone asked for it",
	"drift":              "it has drifted",
	"unfinished run":     "its last run did not finish",
	"unfinished rollout": "an earlier rollout left it unfinished",
}

// OtherReasons says in words the reasons that no change shows.
func (p MachinePlan) OtherReasons() (words []string) {
	for _, reason := range p.Reasons {
		if !slices.ContainsFunc(p.Changes, func(change revision.Change) bool { return change.Field == reason }) {
			words = append(words, cmp.Or(reasonsInWords[reason], reason))
		}
	}
	return words
}

// CountUntouched counts the machines that no plan names. One plan may name two: a VM, and its half-built successor.
func CountUntouched[T any](machines []T, nameOf func(T) string, plans []MachinePlan) int {
	named := map[string]bool{}
	for _, plan := range plans {
		named[plan.Name], named[plan.Successor] = true, true
	}
	untouched := 0
	for _, machine := range machines {
		if !named[nameOf(machine)] {
			untouched++
		}
	}
	return untouched
}

// Inventory returns what a node set's inventory would be, with its secrets withheld, or nil.
func (p *Plan) Inventory(set document.Key) *inventory.Inventory {
	if p.Revisions[set] == nil {
		return nil
	}
	return &inventory.Inventory{Sets: []*inventory.Set{p.Revisions[set].Inventory}}
}

// Creates reports whether the plan adds a machine to a node set.
func (p *Plan) Creates(set document.Key, machine string) bool {
	return slices.ContainsFunc(p.NodeSets, func(planned NodeSetPlan) bool {
		return planned.Name == set.Name && planned.Environment == set.Environment &&
			slices.ContainsFunc(planned.Machines, func(m MachinePlan) bool { return m.Name == machine && m.Action == rollout.Create })
	})
}
