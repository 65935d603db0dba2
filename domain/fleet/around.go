package fleet

import (
	"context"
	"maps"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/fault"
)

// applyAround applies news that no person is there to correct, such as a commit, in one change. A node set
// that does not compile with it is left as it is, and shows why on its triggers. The others get the news.
func (s *Service) applyAround(ctx context.Context, edit Edit) error {
	_, err := s.Apply(ctx, edit)
	if !fault.IsRefusal(err) {
		return err
	}
	reached := map[document.Key]bool{}
	_, err = s.Plan(ctx, edit.sparing(func(set document.Key) bool {
		reached[set] = true
		return true
	}))
	if err != nil { // no node set is to blame
		return err
	}
	sieve := sieve{Service: s, edit: edit, broken: map[document.Key]error{}}
	if err := sieve.admit(ctx, slices.SortedFunc(maps.Keys(reached), document.Key.Compare)); err != nil {
		return err
	}
	_, err = s.Apply(ctx, edit.sparing(sieve.isBroken).alsoSaving(sieve.showProblems))
	return err
}

func (e Edit) sparing(spares func(set document.Key) bool) Edit {
	e.spares = spares
	return e
}

// alsoSaving returns an edit whose transaction does further work.
func (e Edit) alsoSaving(further func(context.Context, Tx) error) Edit {
	plain := e.change
	e.change = func(ctx context.Context, tx Tx, report *fault.Report) (change, error) {
		changed, err := plain(ctx, tx, report)
		first := changed.save
		changed.save = func(ctx context.Context, tx Tx, d *draft) error {
			if first != nil {
				if err := first(ctx, tx, d); err != nil {
					return err
				}
			}
			return further(ctx, tx)
		}
		return changed, err
	}
	return e
}

// sieve finds the node sets that keep an edit from compiling.
type sieve struct {
	*Service
	edit   Edit
	sound  []document.Key
	broken map[document.Key]error
}

// admit tries sets together with the sound ones, since two may each compile and yet not both, and halves them if that fails.
func (v *sieve) admit(ctx context.Context, sets []document.Key) error {
	tried := slices.Concat(v.sound, sets)
	_, err := v.Plan(ctx, v.edit.sparing(func(set document.Key) bool { return !slices.Contains(tried, set) }))
	switch {
	case err == nil:
		v.sound = tried
		return nil
	case !fault.IsRefusal(err) || len(sets) == 0:
		return err
	case len(sets) == 1:
		v.broken[sets[0]] = err
		return nil
	}
	if err := v.admit(ctx, sets[:len(sets)/2]); err != nil {
		return err
	}
	return v.admit(ctx, sets[len(sets)/2:])
}

func (v *sieve) isBroken(set document.Key) bool { return v.broken[set] != nil }

func (v *sieve) showProblems(ctx context.Context, tx Tx) error {
	for set, reason := range v.broken {
		if _, err := tx.NodeSet(ctx, set); fault.Is(err, fault.NotFound) { // deleted meanwhile
			continue
		} else if err != nil {
			return err
		}
		state, err := tx.TriggerState(ctx, set)
		if err != nil {
			return err
		}
		state.Problem = "It takes no new commits, images or pool members until it compiles again. " + reason.Error()
		if err := tx.PutTriggerState(ctx, set, state); err != nil {
			return err
		}
	}
	return nil
}
