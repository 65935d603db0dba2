package clouds

import (
	"cmp"
	"context"
	"slices"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/pools"
	"rollcall/domain/fleet/internal/texts"
	"rollcall/domain/fleet/state"
	"rollcall/domain/pool"
)

// PoolStatus is how a pool's VMs stand against its saved documents.
type PoolStatus struct {
	NodeSet     string `json:"nodeSet"`
	Environment string `json:"environment"`
	Min         int    `json:"min"`
	Max         int    `json:"max"`
	Replicas    int    `json:"replicas"`
	Available   int    `json:"available"`
	// Unbounded says that the pool's document gives no max, so that it can be scaled beyond Max.
	Unbounded bool `json:"unbounded,omitempty"`
	// Zones are the pool's, and then those that it has left but still has VMs in.
	Zones   []string     `json:"zones"`
	Members []PoolMember `json:"members"`
	// Repair says what is wrong with members, and what is done about it. It is empty if all is well.
	Repair string `json:"repair,omitempty"`
	// Survey has only the unexplained VMs that are marked as this pool's.
	state.Survey
}

// Trouble says the worst that needs a person, or is empty.
func (p *PoolStatus) Trouble() string {
	var strays string
	if len(p.Unexplained) > 0 {
		strays = "There are VMs with its marks of which Rollcall has no record."
	}
	return cmp.Or(p.Problem, p.Repair, strays)
}

// PoolMember is one VM of a pool.
type PoolMember struct {
	pool.Member
	MachineType string    `json:"machineType"`
	Image       string    `json:"image"`
	CreatedAt   time.Time `json:"createdAt"`
	Replaces    string    `json:"replaces,omitempty"`
	// Current says that the VM is of the class that its zone now has.
	Current bool `json:"current"`
	// HasConsole says that Console can read its serial console.
	HasConsole bool `json:"-"`
}

// Pool returns how a pool stands. A node set of listed nodes is a NotFound fault.
func (s *Service) Pool(ctx context.Context, set document.Key) (*PoolStatus, error) {
	return permit.View(ctx, s.config.Store, "read the pool's status", set, func(tx state.Tx) (*PoolStatus, error) {
		current, r, err := s.pools.ReadPool(ctx, tx, set)
		if err != nil {
			return nil, err
		}
		wanted := current.Pool
		status := &PoolStatus{
			NodeSet: set.Name, Environment: set.Environment, Min: wanted.Min, Max: wanted.Max, Replicas: wanted.Replicas, Members: []PoolMember{},
		}
		written, err := s.core().stored(ctx, tx, set)
		if err != nil {
			return nil, err
		}
		status.Unbounded = written.Spec.(*document.NodeSet).Pool.Max == nil
		for _, deployment := range wanted.Deployments {
			status.Zones = append(status.Zones, deployment.Zone)
		}
		for _, member := range r.Members {
			status.Zones = texts.AppendNew(status.Zones, member.Zone)
			status.Members = append(status.Members, PoolMember{
				Member: member.Member, MachineType: member.Built.MachineType, Image: member.Built.Image.String(),
				CreatedAt: member.CreatedAt, Replaces: member.Replaces, Current: len(wanted.Outdated(member.ClassIn(wanted))) == 0,
				HasConsole: member.HasConsole(),
			})
			if member.Available() {
				status.Available++
			}
		}
		status.Repair = s.pools.DecideRepair(current, r).Reason
		survey, err := surveyOf(ctx, tx, wanted.Cloud)
		own := slices.DeleteFunc(survey.Unexplained, func(vm pool.VM) bool { return pools.SetOfVM(vm) != set })
		status.Survey = state.Survey{Cloud: wanted.Cloud, Problem: survey.Problem, Unexplained: append([]pool.VM{}, own...)}
		return status, err
	})
}
