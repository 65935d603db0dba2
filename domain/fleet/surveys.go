package fleet

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/pool"
)

const (
	defaultSurveyEvery = 10 * time.Second
	// troubleMessage starts the message of a machine whose VM is in trouble.
	troubleMessage = "The VM is "
)

// Survey is what Rollcall last saw in a cloud. It is stored as JSON, so its tags are a format.
type Survey struct {
	Cloud string `json:"cloud"`
	// Problem is why the cloud's VMs cannot be listed. Meanwhile nothing is concluded about them.
	Problem string `json:"problem,omitempty"`
	// Unexplained are VMs with Rollcall's marks that no pool has a record of.
	Unexplained []pool.VM `json:"unexplained"`
}

func (s Survey) same(other Survey) bool {
	return s.Cloud == other.Cloud && s.Problem == other.Problem && slices.EqualFunc(s.Unexplained, other.Unexplained, func(a, b pool.VM) bool {
		return a.ID == b.ID && a.Name == b.Name && a.Address == b.Address && a.Trouble == b.Trouble
	})
}

// survey lists a cloud's VMs, records what that says of members, and returns the pools that have trouble there.
func (s *Service) survey(ctx context.Context, cloud string) (troubled []document.Key, err error) {
	var before []*Member
	if err := s.config.Store.View(ctx, func(tx Tx) (err error) {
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
	asking, cancel := context.WithTimeout(ctx, cloudTimeout)
	defer cancel()
	unanswered := s.inCloud(asking, cloud, func(provider pool.Provider) (err error) {
		vms, err = provider.List(asking, ids)
		return err
	})
	if unanswered != nil && !fault.Is(unanswered, fault.Conflict) {
		return nil, unanswered
	}
	err = s.config.Store.Update(ctx, func(tx Tx) error {
		last, err := surveyOf(ctx, tx, cloud)
		if err != nil {
			return err
		}
		survey := Survey{Cloud: cloud, Unexplained: last.Unexplained}
		if unanswered != nil {
			survey.Problem = unanswered.Error()
		} else if survey.Unexplained, troubled, err = s.noteVMs(ctx, tx, cloud, before, vms); err != nil {
			return err
		}
		// A cloud that has never answered is not watched.
		if unanswered != nil && last.Cloud == "" || survey.same(last) {
			return nil
		}
		return tx.PutSurvey(ctx, survey)
	})
	return troubled, cmp.Or(err, unanswered)
}

// surveyOf returns the zero value for a cloud that is not watched.
func surveyOf(ctx context.Context, tx Tx, cloud string) (Survey, error) {
	surveys, err := tx.Surveys(ctx)
	if i := slices.IndexFunc(surveys, func(survey Survey) bool { return survey.Cloud == cloud }); i >= 0 {
		return surveys[i], err
	}
	return Survey{}, err
}

// noteVMs compares a listing with the members. Rollouts go on while a cloud is
// listed, so a member is judged only if it was running both before and after, and
// a VM is unexplained only if it had no record at either time.
func (s *Service) noteVMs(ctx context.Context, tx Tx, cloud string, before []*Member, vms []pool.VM) (unexplained []pool.VM, troubled []document.Key, err error) {
	after, err := tx.AllMembers(ctx)
	if err != nil {
		return nil, nil, err
	}
	wasRunning := map[string]bool{}
	for _, member := range before {
		wasRunning[member.ID] = member.running()
	}
	judged := slices.DeleteFunc(slices.Clone(after), func(m *Member) bool { return m.Built.Cloud != cloud || !wasRunning[m.ID] || !m.running() })
	changed := map[document.Key][]*Member{}
	for i, observed := range pool.Observe(plainMembers(judged), vms, s.config.Now()) {
		member := judged[i]
		if observed.Trouble != "" || member.Trouble != "" {
			if err := showTrouble(ctx, tx, member, observed.Trouble); err != nil {
				return nil, nil, err
			}
		}
		if observed != member.Member {
			member.Member, changed[member.Set] = observed, append(changed[member.Set], member)
		}
		if member.Trouble != "" && !slices.Contains(troubled, member.Set) {
			troubled = append(troubled, member.Set)
		}
	}
	for set, members := range changed {
		if err := tx.PutMembers(ctx, members); err != nil {
			return nil, nil, err
		}
		if _, err := s.reflectMembers(ctx, tx, set); err != nil {
			return nil, nil, err
		}
	}
	unexplained = pool.Unexplained(plainMembers(slices.Concat(before, after)), vms)
	slices.SortFunc(unexplained, func(a, b pool.VM) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	return unexplained, troubled, nil
}

func plainMembers(members []*Member) []pool.Member {
	plain := make([]pool.Member, len(members))
	for i, member := range members {
		plain[i] = member.Member
	}
	return plain
}

// showTrouble has a machine unreachable for as long as its VM is in trouble. A failed run stays in view, and so does drift.
func showTrouble(ctx context.Context, tx Tx, member *Member, trouble pool.Trouble) error {
	machine, err := tx.Machine(ctx, member.Set.Environment, member.Name)
	if err != nil {
		return err
	}
	noted := strings.HasPrefix(machine.Message, troubleMessage)
	if trouble == "" {
		machine.Reachable = nil // until a run tries it
		if noted {
			machine.State, machine.Message = Ready, ""
		}
		return tx.SetStanding(ctx, machine)
	}
	if trouble == member.Trouble && machine.Reachable != nil && !*machine.Reachable {
		return nil
	}
	machine.Reachable = new(false)
	if noted || machine.State == Ready {
		machine.State, machine.Message = Unreachable, troubleMessage+string(trouble)+"."
	}
	return tx.SetStanding(ctx, machine)
}

// rejudgePools corrects the machines of pools that another release judged by other rules.
func (s *Service) rejudgePools(ctx context.Context) error {
	return s.config.Store.Update(ctx, func(tx Tx) error {
		members, err := tx.AllMembers(ctx)
		if err != nil {
			return err
		}
		done := map[document.Key]bool{}
		for _, member := range members {
			if done[member.Set] || !member.Held && !member.hasDisks() {
				continue
			}
			done[member.Set] = true
			if err := s.rejudge(ctx, tx, member.Set); err != nil {
				return err
			}
		}
		return nil
	})
}

// Survey returns what Rollcall last saw in a cloud, less the VMs of node sets that the caller may not see.
func (s *Service) Survey(ctx context.Context, cloud string) (Survey, error) {
	key := document.KindCloud.Key("", cloud)
	return view(ctx, s, key, func(tx Tx) (Survey, error) {
		if _, err := tx.Version(ctx, key, 0); err != nil {
			return Survey{}, err
		}
		survey, err := surveyOf(ctx, tx, cloud)
		visible := slices.DeleteFunc(survey.Unexplained, func(vm pool.VM) bool { return mayRead(ctx, setOfVM(vm)) != nil })
		return Survey{Cloud: cloud, Problem: survey.Problem, Unexplained: append([]pool.VM{}, visible...)}, err
	})
}

func setOfVM(vm pool.VM) document.Key { return document.KindNodeSet.Key(vm.Environment, vm.NodeSet) }

// RemoveUnexplainedVM destroys a VM that has Rollcall's marks and no record, and no other.
func (s *Service) RemoveUnexplainedVM(ctx context.Context, cloud, id string) error {
	if err := access.RequireSomewhere(ctx, access.Operator); err != nil {
		return err
	}
	if _, err := s.survey(ctx, cloud); err != nil {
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
	if err := s.update(ctx, setOfVM(vm), func(tx Tx) error {
		return access.Record(ctx, tx, "remove unexplained VM", vm.Name, "Cloud "+cloud)
	}); err != nil {
		return err
	}
	destroying, cancel := context.WithTimeout(context.WithoutCancel(ctx), destroyTimeout)
	defer cancel()
	if err := s.inCloud(destroying, cloud, func(provider pool.Provider) error {
		return provider.Destroy(destroying, pool.Spec{ID: id, Name: vm.Name})
	}); err != nil {
		return err
	}
	_, err = s.survey(ctx, cloud)
	return err
}
