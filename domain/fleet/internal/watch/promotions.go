package watch

import (
	"context"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/pace"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
)

// lookAgainAfter bounds how long a promotion goes unjudged while neither of its node sets seems to change.
const lookAgainAfter = time.Minute

// chainMark changes with whatever could make something ready. It costs far less than judging, which reads both sets' histories.
type chainMark struct {
	ownSerial, upstreamSerial, latestRollout int
	phase                                    rollout.Phase
}

// duePromotions returns the tour of the automatic promotions.
func (s *Service) duePromotions() pace.Due {
	type look struct {
		mark chainMark
		next time.Time
	}
	looks := map[document.Key]look{}
	return func(ctx context.Context) (visits []pace.Visit, err error) {
		now := s.config.Now()
		err = s.config.Store.View(ctx, func(tx state.Tx) error {
			promotions, err := tx.Promotions(ctx)
			for set, rule := range promotions {
				if !rule.Automatic {
					continue
				}
				mark, err := markOf(ctx, tx, set, rule.Upstream(set.Environment))
				if err != nil {
					return err
				}
				if last := looks[set]; last.mark == mark && now.Before(last.next) {
					continue
				}
				looks[set] = look{mark, now.Add(lookAgainAfter)}
				promotion, err := s.decisions.PromotionOf(ctx, tx, set)
				switch {
				case err != nil:
					return err
				case promotion.IsDue(now):
					visits = append(visits, pace.Visit{Source: set.String(), Do: func(ctx context.Context) error { return s.edits.PromoteDue(ctx, set) }})
				case promotion.IsDue(looks[set].next):
					looks[set] = look{mark, promotion.Due}
				}
			}
			return err
		})
		return visits, err
	}
}

func markOf(ctx context.Context, tx state.Tx, set, upstream document.Key) (chainMark, error) {
	own, err := tx.TriggerState(ctx, set)
	if err != nil {
		return chainMark{}, err
	}
	theirs, err := tx.TriggerState(ctx, upstream)
	if err != nil {
		return chainMark{}, err
	}
	mark := chainMark{ownSerial: own.Serial, upstreamSerial: theirs.Serial}
	latest, err := tx.LastRollout(ctx, upstream, paging.Newest)
	if latest != nil {
		mark.latestRollout, mark.phase = latest.Version, latest.Phase
	}
	return mark, err
}
