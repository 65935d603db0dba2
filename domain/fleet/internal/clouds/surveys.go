package clouds

import (
	"cmp"
	"context"
	"slices"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/pools"
	"rollcall/domain/fleet/state"
	"rollcall/domain/natural"
	"rollcall/domain/pool"
)

// DefaultSurveyEvery is how often a cloud is surveyed, unless the server is told otherwise.
const DefaultSurveyEvery = 10 * time.Second

// Survey lists a cloud's VMs, records what that says of members, and returns the pools that have trouble there.
func (c *Core) Survey(ctx context.Context, cloud string) (troubled []document.Key, err error) {
	var before []*state.Member
	if err := c.config.Store.View(ctx, func(tx state.Tx) (err error) {
		before, err = tx.AllMembers(ctx)
		return err
	}); err != nil {
		return nil, err
	}
	var ids []string
	for _, member := range before {
		ids = append(ids, member.ID)
	}
	var vms []pool.VM
	unanswered := c.ask(ctx, cloud, func(ctx context.Context, provider pool.Provider) (err error) {
		vms, err = provider.List(ctx, ids)
		return err
	})
	if unanswered != nil && !fault.Is(unanswered, fault.Conflict) {
		return nil, unanswered
	}
	err = c.config.Store.Update(ctx, func(tx state.Tx) error {
		last, err := surveyOf(ctx, tx, cloud)
		if err != nil {
			return err
		}
		survey := state.Survey{Cloud: cloud, Unexplained: last.Unexplained}
		if unanswered != nil {
			survey.Problem = fault.Words(unanswered)
		} else {
			troubled, err = c.noteVMs(ctx, tx, &survey, before, vms)
		}
		if err != nil {
			return err
		}
		// A cloud that has never answered is not watched.
		if unanswered != nil && last.Cloud == "" || survey.Same(last) {
			return nil
		}
		return tx.PutSurvey(ctx, survey)
	})
	return troubled, cmp.Or(err, unanswered)
}

// surveyOf returns the zero value for a cloud that is not watched.
func surveyOf(ctx context.Context, tx state.Tx, cloud string) (state.Survey, error) {
	surveys, err := tx.Surveys(ctx)
	if i := slices.IndexFunc(surveys, func(survey state.Survey) bool { return survey.Cloud == cloud }); i >= 0 {
		return surveys[i], err
	}
	return state.Survey{}, err
}

// noteVMs compares a listing with the members. Rollouts go on while a cloud is
// listed, so a member is judged only if it was running both before and after, and
// a VM is unexplained only if it had no record at either time.
func (c *Core) noteVMs(ctx context.Context, tx state.Tx, survey *state.Survey, before []*state.Member, vms []pool.VM) (troubled []document.Key, err error) {
	after, err := tx.AllMembers(ctx)
	if err != nil {
		return nil, err
	}
	wasRunning := map[string]bool{}
	for _, member := range before {
		wasRunning[member.ID] = member.Running()
	}
	judged := slices.DeleteFunc(slices.Clone(after), func(m *state.Member) bool { return m.Built.Cloud != survey.Cloud || !wasRunning[m.ID] || !m.Running() })
	changed := map[document.Key][]*state.Member{}
	for i, observed := range pool.Observe(pools.PlainMembers(judged), vms, c.config.Now()) {
		member := judged[i]
		if observed.Trouble != "" || member.Trouble != "" {
			if err := showTrouble(ctx, tx, member, observed.Trouble); err != nil {
				return nil, err
			}
		}
		if observed != member.Member {
			member.Member = observed
			changed[member.Set] = append(changed[member.Set], member)
		}
		if member.Trouble != "" && !slices.Contains(troubled, member.Set) {
			troubled = append(troubled, member.Set)
		}
	}
	for set, members := range changed {
		if err := tx.PutMembers(ctx, members); err != nil {
			return nil, err
		}
		if _, err := c.pools.ReflectMembers(ctx, tx, set); err != nil {
			return nil, err
		}
	}
	survey.Unexplained = pool.Unexplained(pools.PlainMembers(slices.Concat(before, after)), vms)
	slices.SortFunc(survey.Unexplained, func(a, b pool.VM) int { return cmp.Or(natural.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return troubled, nil
}

// showTrouble has a machine unreachable for as long as its VM is in trouble. A failed run stays in view, and so does drift.
func showTrouble(ctx context.Context, tx state.Tx, member *state.Member, trouble pool.Trouble) error {
	machine, err := tx.Machine(ctx, member.Set.Environment, member.Name)
	if err != nil {
		return err
	}
	// A run that failed leaves the fingerprint unknown, so otherwise it was the trouble that set the state.
	proven := machine.Applied.Fingerprint != state.UnknownFingerprint
	noted := proven && member.Trouble != "" && machine.State == state.Unreachable
	if trouble == "" {
		machine.Reachable = nil // until a run tries it
		if noted {
			machine.State, machine.Message = state.Ready, ""
		}
		return tx.SetStanding(ctx, machine)
	}
	if trouble == member.Trouble && machine.Reachable != nil && !*machine.Reachable {
		return nil
	}
	machine.Reachable = new(false)
	if noted || proven && machine.State == state.Ready {
		machine.State, machine.Message = state.Unreachable, trouble.Message()
	}
	return tx.SetStanding(ctx, machine)
}

// Survey returns what Rollcall last saw in a cloud, less the VMs of node sets that the caller may not see.
func (s *Service) Survey(ctx context.Context, cloud string) (state.Survey, error) {
	key := document.KindCloud.Key("", cloud)
	return permit.View(ctx, s.config.Store, "read the survey", key, func(tx state.Tx) (state.Survey, error) {
		spec, err := s.core().cloudSpec(ctx, tx, cloud)
		if err != nil {
			return state.Survey{}, err
		}
		survey, err := surveyOf(ctx, tx, cloud)
		visible := slices.DeleteFunc(survey.Unexplained, func(vm pool.VM) bool { return permit.MayRead(ctx, pools.SetOfVM(vm)) != nil })
		return state.Survey{Cloud: cloud, Provider: spec.Provider().Traits().Name, Problem: survey.Problem, Unexplained: append([]pool.VM{}, visible...)}, err
	})
}

// RemoveUnexplainedVM destroys a VM that has Rollcall's marks and no record, and no other.
func (s *Service) RemoveUnexplainedVM(ctx context.Context, cloud, id string) (err error) {
	defer permit.Doing(&err, "remove an unexplained VM", document.KindCloud.Key("", cloud))
	if err := access.RequireSomewhere(ctx, access.Operator); err != nil {
		return err
	}
	if _, err := s.core().Survey(ctx, cloud); err != nil {
		return err
	}
	survey, err := s.Survey(ctx, cloud)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(survey.Unexplained, func(vm pool.VM) bool { return vm.ID == id })
	if i < 0 {
		return fault.New(fault.NotFound, "Cloud %s has no unexplained VM with the id %.80q.", cloud, id)
	}
	vm := survey.Unexplained[i]
	if err := permit.Update(ctx, s.config.Store, "record the removal of a VM", pools.SetOfVM(vm), func(tx state.Tx) error {
		return access.Record(ctx, tx, "remove unexplained VM", vm.Name, "Cloud "+cloud)
	}); err != nil {
		return err
	}
	destroying, cancel := context.WithTimeout(context.WithoutCancel(ctx), DestroyTimeout)
	defer cancel()
	if err := s.core().InCloud(destroying, cloud, func(provider pool.Provider) error {
		return provider.Destroy(destroying, pool.Spec{ID: id, Name: vm.Name})
	}); err != nil {
		return err
	}
	_, err = s.core().Survey(ctx, cloud)
	return err
}
