package watch

import (
	"context"
	"slices"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/internal/sources"
	"rollcall/domain/fleet/state"
)

// Removals is what a person says of hosts whose loss waits for them.
type Removals struct {
	Allowed bool `json:"allowRemovals,omitempty" doc:"Takes an answer that loses more hosts than maxRemoved, or all."`
	// Loss, unless it is empty, is the ID of the only loss that is allowed.
	Loss string `json:"loss,omitempty" doc:"The id of the loss that was reviewed. Any other is refused with 409."`
}

// Discover reads a node set's nodesFrom now, and returns the plan that it saved. It gives a Conflict
// fault if too many hosts would go, and an Invalid one if the source fails. Neither changes a machine.
func (s *Service) Discover(ctx context.Context, set document.Key, removals Removals) (_ *plans.Plan, err error) {
	defer permit.Doing(&err, "discover hosts", set)
	if err := permit.MayChange(ctx, set); err != nil {
		return nil, err
	}
	return s.askNow(ctx, set, removals)
}

// FetchSecret reads a Secret from Vault now, and returns the plan that it saved. If that fails, the values stay.
func (s *Service) FetchSecret(ctx context.Context, name string) (_ *plans.Plan, err error) {
	key := document.KindSecret.Key("", name)
	defer permit.Doing(&err, "fetch a Secret", key)
	if err := permit.MayChange(ctx, key); err != nil {
		return nil, err
	}
	if err := access.RequireSecret(ctx, name); err != nil {
		return nil, err
	}
	return s.askNow(ctx, key, Removals{})
}

// askNow only hastens what Rollcall would do by itself, unless the person allows removals.
func (s *Service) askNow(ctx context.Context, key document.Key, removals Removals) (*plans.Plan, error) {
	const attempts = 3
	acting := permit.AsSystem(ctx)
	if removals.Allowed {
		acting = permit.WithEveryRight(ctx)
	}
	for range attempts {
		visit := &feed{Service: s, key: key, removals: removals}
		switch err := s.refresh(acting, visit); {
		case err != nil:
			return nil, err
		case visit.refusal != nil:
			return nil, visit.refusal
		case visit.plan != nil:
			visit.plan.NodeSets = slices.DeleteFunc(visit.plan.NodeSets, func(set plans.NodeSetPlan) bool {
				return permit.Hidden(ctx, document.KindNodeSet.Key(set.Environment, set.Name))
			})
			return visit.plan, nil
		}
	}
	return nil, errOvertaken
}

func (s *Service) dueFeeds(ctx context.Context, tx state.Tx) (due []source, _ error) {
	keys, err := tx.DueFeeds(ctx, s.config.Now())
	for _, key := range keys {
		due = append(due, &feed{Service: s, key: key})
	}
	return due, err
}

// feed is the source of a node set's hosts, or of a Secret's values.
type feed struct {
	*Service
	key      document.Key
	removals Removals

	// version and standing are the document's and the feed's when it was asked.
	version  int
	standing state.Feed
	question sources.Question
	answer   sources.Answer
	loss     *state.Loss

	// plan is what was saved, and refusal why nothing was. A visit that was overtaken has neither.
	plan    *plans.Plan
	refusal error
}

func (f *feed) name() string { return f.key.String() }

// timeout is behind the limits of Git, Vault and nodesFrom, which say more.
func (*feed) timeout() time.Duration { return time.Hour }

func (f *feed) prepare(ctx context.Context, tx state.Tx) (err error) {
	if f.standing, err = sources.FeedOf(ctx, tx, f.key); err != nil {
		return err
	}
	stored, err := f.library.Current(ctx, tx, f.key)
	if err != nil {
		return err
	}
	f.version = stored.Number
	f.question, err = f.sources.QuestionFor(ctx, tx, stored.Document, nil)
	return err
}

func (f *feed) fetch(ctx context.Context) (*plans.Edit, error) {
	if f.answer = f.sources.Ask(ctx, f.question); f.answer.Failure != "" {
		return nil, fault.New(fault.Invalid, "%s", f.answer.Failure)
	}
	switch spec := f.question.Document.Spec.(type) {
	case *document.Secret:
		if slices.Equal(f.answer.Values, spec.Values) {
			return nil, nil
		}
	case *document.NodeSet:
		if f.answer.Listing == f.standing.Listing {
			return nil, nil
		}
		if err := f.config.Store.View(ctx, func(tx state.Tx) error { return f.checkLoss(ctx, tx, spec.NodesFrom) }); err != nil {
			return nil, err
		}
	}
	edit := plans.TakeAnswer(f.question.Document, f.answer, func(ctx context.Context, tx state.Tx) error {
		_, err := f.current(ctx, tx)
		return err
	})
	return new(plans.AlsoSaving(edit, func(_ context.Context, _ state.Tx, d *plans.Draft) error {
		f.plan = d.Plan
		return nil
	})), nil
}

func (f *feed) checkLoss(ctx context.Context, tx state.Tx, from *document.NodesFrom) error {
	objection, err := f.answer.Object(ctx, tx, f.standing, from)
	loss := objection.Loss
	if err != nil || objection.Reason == "" || loss != nil && f.removals.Allowed && (f.removals.Loss == "" || f.removals.Loss == loss.ID) {
		return err
	}
	f.loss = loss
	return fault.New(fault.Invalid, "%s", objection.Reason)
}

func (f *feed) record(ctx context.Context, failure error) error {
	f.plan = nil // of a save that did not go through
	if f.question.Document == nil || fault.Is(failure, fault.Internal) {
		return failure
	}
	if failure != nil && f.answer.Failure == "" {
		f.answer.Failure = sources.Reason(failure)
	}
	err := f.config.Store.Update(ctx, func(tx state.Tx) error {
		standing, err := f.current(ctx, tx)
		if err != nil {
			return err
		}
		asked, _ := f.question.Document.Feed()
		standing = f.answer.Checked(standing, asked.Every, f.config.Now())
		standing.Loss = f.loss
		return tx.PutFeed(ctx, standing)
	})
	switch {
	case err != nil:
	case failure == nil:
		f.plan = &plans.Plan{Documents: []plans.DocumentChange{}, NodeSets: []plans.NodeSetPlan{}, Warnings: []string{}}
	case f.loss != nil:
		f.refusal = fault.New(fault.Conflict, "%s stays as it is: %s.", f.key, f.answer.Failure)
	default:
		f.refusal = fault.New(fault.Invalid, "%s stays as it is: %s.", f.key, f.answer.Failure)
	}
	return err
}

// current returns the feed as it is now, unless an edit or another visit has made the answer worthless.
func (f *feed) current(ctx context.Context, tx state.Tx) (state.Feed, error) {
	standing, err := tx.Feed(ctx, f.key)
	if err != nil {
		return standing, err
	}
	version, err := tx.Version(ctx, f.key, 0)
	if fault.Is(err, fault.NotFound) || err == nil && (version.Number != f.version || standing.Taken != f.standing.Taken) {
		return standing, errOvertaken
	}
	return standing, err
}
