package edits

import (
	"context"
	"maps"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/state"
)

// ApplyAround applies news that no person is there to correct, such as a commit, in one change. A node set
// that does not compile with it is left as it is, and shows why on its triggers. The others get the news.
func (c *Core) ApplyAround(ctx context.Context, edit plans.Edit) error {
	_, err := c.Service().Apply(ctx, edit)
	if !fault.IsRefusal(err) {
		return err
	}
	reached := map[document.Key]bool{}
	_, err = c.plans.Service().Plan(ctx, plans.Sparing(edit, func(set document.Key) bool {
		reached[set] = true
		return true
	}))
	if err != nil { // no node set is to blame
		return err
	}
	sieve := sieve{Core: c, edit: edit, broken: map[document.Key]error{}}
	if err := sieve.admit(ctx, slices.SortedFunc(maps.Keys(reached), document.Key.Compare)); err != nil {
		return err
	}
	_, err = c.Service().Apply(ctx, plans.AlsoSaving(plans.Sparing(edit, sieve.isBroken), sieve.showProblems))
	return err
}

// sieve finds the node sets that keep an edit from compiling.
type sieve struct {
	*Core
	edit   plans.Edit
	sound  []document.Key
	broken map[document.Key]error
}

// admit tries sets together with the sound ones, since two may each compile and yet not both, and halves them if that fails.
func (v *sieve) admit(ctx context.Context, sets []document.Key) error {
	tried := slices.Concat(v.sound, sets)
	_, err := v.plans.Service().Plan(ctx, plans.Sparing(v.edit, func(set document.Key) bool { return !slices.Contains(tried, set) }))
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

func (v *sieve) showProblems(ctx context.Context, tx state.Tx, _ *plans.Draft) error {
	for set, reason := range v.broken {
		_, err := tx.NodeSet(ctx, set)
		if fault.Is(err, fault.NotFound) { // deleted meanwhile
			continue
		}
		if err != nil {
			return err
		}
		triggers, err := tx.TriggerState(ctx, set)
		if err != nil {
			return err
		}
		triggers.Problem = "It takes no new commits, images or pool members until it compiles again. " + reason.Error()
		if err := tx.PutTriggerState(ctx, set, triggers); err != nil {
			return err
		}
	}
	return nil
}
