package decisions

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/inputs"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
	"rollcall/domain/rollout"
)

// Promotion is how a node set stands to its upstream.
type Promotion struct {
	NodeSet   document.Key      `json:"nodeSet"`
	From      document.Key      `json:"from"`
	Automatic bool              `json:"automatic"`
	Soak      document.Duration `json:"soak,omitzero"`
	// Ready says that promoting would take something. Reason says what, or why not.
	Ready  bool   `json:"ready"`
	Reason string `json:"reason"`
	// Rollout is the upstream's that has proved what is ready, and Since is how long that has stood there.
	Rollout int       `json:"rollout,omitempty"`
	Since   time.Time `json:"since,omitzero"`
	// Due is when it is promoted by itself, if it is. Problem is why that last failed.
	Due     time.Time     `json:"due,omitzero"`
	Problem string        `json:"problem,omitempty"`
	Inputs  []SharedInput `json:"inputs"`
}

// SharedInput is a playbook, a VarSet or a tag on its way from one node set to the next.
type SharedInput struct {
	document.Key
	// Upstream is saved there, and Proven is at the end of its good line. Promoted and Live are the same for the node set itself.
	Upstream inputs.Version `json:"upstream"`
	Proven   inputs.Version `json:"proven"`
	Promoted inputs.Version `json:"promoted"`
	Live     inputs.Version `json:"live"`
	// Ready says that promoting would take Proven, and Waiting that Upstream has yet to be proved.
	Ready   bool `json:"ready"`
	Waiting bool `json:"waiting"`
}

// Promotion returns how a node set stands to its upstream, or a NotFound fault if it has none.
func (s *Service) Promotion(ctx context.Context, set document.Key) (*Promotion, error) {
	return permit.View(ctx, s.config.Store, "read a promotion", set, func(tx state.Tx) (*Promotion, error) { return s.core().PromotionOf(ctx, tx, set) })
}

// Promotions returns that of each node set which has one and which the actor may read. Unless from is zero, only those from it.
func (s *Service) Promotions(ctx context.Context, from document.Key) ([]*Promotion, error) {
	return permit.View(ctx, s.config.Store, "list promotions", permit.Anywhere, func(tx state.Tx) (promotions []*Promotion, _ error) {
		all, err := tx.Promotions(ctx)
		for _, set := range slices.SortedFunc(maps.Keys(all), document.Key.Compare) {
			if permit.Hidden(ctx, set) || from != (document.Key{}) && from != all[set].Upstream(set.Environment) {
				continue
			}
			promotion, err := s.core().PromotionOf(ctx, tx, set)
			if err != nil {
				return nil, err
			}
			promotions = append(promotions, promotion)
		}
		return promotions, err
	})
}

// PromotionOf reads how a node set stands to its upstream, and decides what is ready.
func (c *Core) PromotionOf(ctx context.Context, tx state.Tx, set document.Key) (*Promotion, error) {
	if _, err := tx.NodeSet(ctx, set); err != nil {
		return nil, err
	}
	own, err := c.readStage(ctx, tx, set)
	if err != nil {
		return nil, err
	}
	rule := own.triggers.Promotion
	if rule == nil {
		return nil, fault.New(fault.NotFound, "%s has no promotion; name its upstream in spec.promotion.from.", set)
	}
	p := &Promotion{NodeSet: set, From: rule.Upstream(set.Environment), Automatic: rule.Automatic, Soak: rule.Soak, Problem: own.triggers.Unpromoted}
	upstream, err := c.readStage(ctx, tx, p.From)
	if err != nil {
		return nil, err
	}
	shared, err := inputs.UsedBy(ctx, tx, p.From, nil)
	if err != nil {
		return nil, err
	}
	tags, err := inputs.PromotedTags(ctx, tx, &own.triggers, shared)
	if err != nil {
		return nil, err
	}
	maps.Copy(own.saved, tags)
	p.compare(own, upstream, shared)
	if !p.Ready {
		p.Problem = ""
		return p, nil
	}
	if p.Since, err = upstream.stoodSince(ctx, tx, p.ready()); err != nil {
		return nil, err
	}
	p.schedule()
	return p, nil
}

// stage is a node set of a chain, with the versions that it has saved and proved.
type stage struct {
	past
	triggers      state.TriggerState
	saved, proven inputs.Versions
}

func (c *Core) readStage(ctx context.Context, tx state.Tx, set document.Key) (st stage, err error) {
	if st.triggers, err = tx.TriggerState(ctx, set); err != nil {
		return st, err
	}
	if st.saved, err = inputs.Read(ctx, tx, st.triggers.Inputs); err != nil {
		return st, err
	}
	if st.past, err = c.readPast(ctx, tx, set); err != nil || st.End() == nil {
		return st, err
	}
	st.proven, err = inputs.Read(ctx, tx, st.record(st.End().Last.Version).Frozen.Inputs)
	return st, err
}

// compare finds what is ready and what is waiting. While a rollback is under way upstream, nothing is ready.
func (p *Promotion) compare(own, upstream stage, shared inputs.Names) {
	goingBack := slices.ContainsFunc(upstream.records, func(r *state.Record) bool { return r.Rollback != nil && r.Phase.Active() })
	p.Inputs = []SharedInput{}
	waiting := false
	for _, key := range own.saved.Keys() {
		if !shared[key] {
			continue
		}
		proven, isProven := upstream.proven[key]
		saved, isSaved := upstream.saved[key]
		input := SharedInput{Key: key, Upstream: saved, Proven: proven, Promoted: own.saved[key], Live: own.proven[key]}
		input.Ready = isProven && !proven.Same(input.Promoted) && !goingBack
		input.Waiting = isSaved && !saved.Same(proven) && !saved.Same(input.Promoted)
		p.Inputs, p.Ready, waiting = append(p.Inputs, input), p.Ready || input.Ready, waiting || input.Waiting
	}
	switch {
	case p.Ready:
		p.Rollout = upstream.End().Last.Version
		p.Reason = fmt.Sprintf("Rollout %d of %s has proved what %s lacks.", p.Rollout, pathOf(p.From), pathOf(p.NodeSet))
	case len(p.Inputs) == 0:
		p.Reason = fmt.Sprintf("It shares no playbook, VarSet or tag with %s.", pathOf(p.From))
	case goingBack:
		p.Reason = fmt.Sprintf("%s is being rolled back; wait until that has ended.", pathOf(p.From))
	case waiting || upstream.End() == nil:
		p.Reason = upstream.whyUnproven(pathOf(p.From))
	default:
		p.Reason = fmt.Sprintf("It has all that %s has proved.", pathOf(p.From))
	}
}

// pathOf tells apart the node sets of a chain, which mostly have one name.
func pathOf(set document.Key) string { return set.Environment + "/" + set.Name }

func (st stage) whyUnproven(set string) string {
	for _, r := range slices.Backward(st.records) {
		switch {
		case r.Rollback != nil && st.RolledBack:
			return fmt.Sprintf("%s was rolled back by rollout %d, and what is saved there is not proved; correct it, and roll it out there first.", set, r.Version)
		case r.Kind() != rollout.KindRollout:
			continue
		case r.Frozen.Inputs != st.triggers.Inputs:
		case r.Phase.Active():
			return fmt.Sprintf("Rollout %d of %s is under way; wait until it has succeeded.", r.Version, set)
		case r.Phase != rollout.Succeeded:
			return fmt.Sprintf("Rollout %d of %s did not succeed: it ended as %s. Roll the change out successfully there first.", r.Version, set, r.Phase)
		case !r.Good():
			return fmt.Sprintf("Rollout %d of %s was a trial on some machines; roll out to the others there first.", r.Version, set)
		}
		break
	}
	return fmt.Sprintf("What is saved has not been rolled out to %s; do that first.", set)
}

func (p *Promotion) ready() inputs.Versions {
	versions := inputs.Versions{}
	for _, input := range p.Inputs {
		if input.Ready {
			versions[input.Key] = input.Proven
		}
	}
	return versions
}

// stoodSince returns when some versions last came to the whole node set. A rollout that changed only other things does not count.
func (st stage) stoodSince(ctx context.Context, tx state.Tx, versions inputs.Versions) (time.Time, error) {
	last := st.End().Last
	since := last.FinishedAt
	for _, r := range slices.Backward(st.records) {
		shipsChange := r.Kind() == rollout.KindRollout || r.Kind() == rollout.KindRollback
		if r.Version > last.Version || !shipsChange || !r.Begun() && !r.Good() {
			continue
		}
		shipped, err := inputs.Read(ctx, tx, r.Frozen.Inputs)
		if err != nil {
			return since, err
		}
		if slices.ContainsFunc(versions.Keys(), func(key document.Key) bool { return !shipped[key].Same(versions[key]) }) {
			break
		}
		if r.Good() {
			since = r.FinishedAt
		}
	}
	return since, nil
}

// schedule leaves going back to a person: a rollback upstream must not change the next node set by itself.
func (p *Promotion) schedule() {
	goesBack := slices.ContainsFunc(p.Inputs, func(input SharedInput) bool { return input.Ready && input.Proven.Before(input.Promoted) })
	switch {
	case goesBack:
		p.Reason = fmt.Sprintf("Rollout %d has left %s at an earlier version than %s has. Only a person promotes that.", p.Rollout, pathOf(p.From), pathOf(p.NodeSet))
	case p.Automatic:
		p.Due = p.Since.Add(p.Soak.Duration)
	}
}

// Offer returns the versions that promoting takes, or a Conflict fault with the reason for none.
func (c *Core) Offer(ctx context.Context, tx state.Tx, set document.Key, byItself bool) (inputs.Versions, error) {
	if _, err := tx.NodeSet(ctx, set); err != nil {
		return nil, err
	}
	p, err := c.PromotionOf(ctx, tx, set)
	switch {
	case fault.Is(err, fault.NotFound):
		return nil, fault.New(fault.Conflict, "%v", err)
	case err != nil:
		return nil, err
	case !p.Ready:
		return nil, fault.New(fault.Conflict, "Nothing is ready to be promoted to %s. %s", set, p.Reason)
	case byItself && !p.IsDue(c.config.Now()):
		return nil, fault.New(fault.Conflict, "What is ready for %s is not due.", set)
	}
	return p.ready(), nil
}

// IsDue reports whether the promotion is to take place by itself.
func (p *Promotion) IsDue(now time.Time) bool { return !p.Due.IsZero() && !now.Before(p.Due) }
