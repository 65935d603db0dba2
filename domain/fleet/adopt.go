package fleet

import (
	"context"

	"github.com/dustin/go-humanize/english"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/revision"
)

// Baseline records every node of a set as up to date, without running anything,
// and returns how many that changed. It is for hosts that were configured before
// Rollcall knew them, so that the next rollout runs only what changes from now on.
func (s *Service) Baseline(ctx context.Context, set document.Key) (int, error) {
	var names []string
	err := s.update(ctx, set, func(tx Tx) error {
		compiled, err := s.currentRevision(ctx, tx, set)
		if err != nil {
			return err
		}
		if compiled.Pool != nil {
			return fault.New(fault.Invalid, "%s is a pool, whose machines Rollcall creates, so none was configured before; roll it out instead.", set)
		}
		if err := refuseIfActive(ctx, tx, set); err != nil {
			return err
		}
		machines, err := tx.MachinesOf(ctx, set)
		if err != nil {
			return err
		}
		for _, machine := range machines {
			if !machine.Retiring() && !machine.UpToDate {
				names = append(names, machine.Name)
			}
		}
		if err := s.rememberSecrets(ctx, tx, set); err != nil {
			return err
		}
		if err := putApplied(ctx, tx, compiled, names); err != nil {
			return err
		}
		if err := noteBaseline(ctx, tx, compiled); err != nil {
			return err
		}
		return access.Record(ctx, tx, "baseline", set.String(), english.Plural(len(names), "machine", ""))
	})
	return len(names), err
}

// noteBaseline keeps the saved revision as every machine's live one. Where rollouts need approval, its writers stay: a baseline is none.
func noteBaseline(ctx context.Context, tx Tx, saved *revision.Revision) error {
	set := saved.Key()
	frozen, err := freeze(ctx, tx, set)
	if err != nil {
		return err
	}
	state, err := tx.TriggerState(ctx, set)
	if err != nil {
		return err
	}
	state.Baseline = &frozen
	if !saved.Policy.NeedsApproval() {
		state.Writers = map[string]int{}
	}
	return tx.PutTriggerState(ctx, set, state)
}

// reimport makes an imported list of hosts replace the last one and no more. Its
// node set keeps what a list cannot say, and the groups that it has lost are removed.
func (s *Service) reimport(ctx context.Context, tx Tx, d *draft) error {
	for i, doc := range d.put {
		if !doc.Imported() {
			continue
		}
		if err := mayRead(ctx, doc.Key()); err != nil {
			return err
		}
		if err := s.replaceImportedGroups(ctx, tx, &d.change, doc.Key(), &d.report); err != nil {
			return err
		}
		stored, err := s.current(ctx, tx, doc.Key())
		if err != nil {
			return err
		}
		if stored.Document != nil && doc.OnlyNodes() {
			d.put[i] = stored.Document.WithNodesOf(doc, &d.report)
		}
	}
	return nil
}

func (s *Service) replaceImportedGroups(ctx context.Context, tx Tx, c *change, set document.Key, report *fault.Report) error {
	groups, err := s.allOf(ctx, tx, document.KindGroup, set.Environment)
	if err != nil {
		return err
	}
	put := document.Set{}
	for _, doc := range c.put {
		put[doc.Key()] = doc
	}
	isOurs := func(group *document.Document) bool {
		return group.Metadata.Annotations[document.ImportAnnotation] == set.Name
	}
	for _, stored := range groups.Sorted(document.KindGroup) {
		switch replacement := put[stored.Key()]; {
		case replacement == nil && isOurs(stored):
			c.remove = append(c.remove, stored.Key())
		case replacement != nil && isOurs(replacement) && !isOurs(stored):
			report.Warnf(replacement.At(), "this replaces %s, which did not come with this inventory; to keep both, import into another environment", stored.Key())
		}
	}
	return nil
}
