package fleet

import (
	"cmp"
	"context"
	"slices"

	"rollcall/domain/access"
	"rollcall/domain/document"
)

// ConcernKind is what a Concern is about.
type ConcernKind string

// The kinds of concern.
const (
	ConcernApproval    ConcernKind = "approval"
	ConcernFailure     ConcernKind = "failed"
	ConcernPool        ConcernKind = "pool"
	ConcernUnreachable ConcernKind = "unreachable"
	ConcernSource      ConcernKind = "source"
	ConcernWebhook     ConcernKind = "webhook"
	ConcernMail        ConcernKind = "mail"
	ConcernPause       ConcernKind = "paused"
	ConcernStopped     ConcernKind = "stopped"
	ConcernSubnet      ConcernKind = "subnet"
	ConcernDrift       ConcernKind = "drifted"
	ConcernNotBuilt    ConcernKind = "notBuilt"
	ConcernOutOfDate   ConcernKind = "outOfDate"
	ConcernPromotion   ConcernKind = "promotion"
	ConcernWait        ConcernKind = "waiting"
	ConcernRunning     ConcernKind = "running"
)

// byUrgency starts with approval, which keeps another person waiting.
var byUrgency = []ConcernKind{
	ConcernApproval, ConcernFailure, ConcernPool, ConcernUnreachable, ConcernSource, ConcernPause, ConcernStopped,
	ConcernWebhook, ConcernMail, ConcernSubnet, ConcernDrift, ConcernNotBuilt, ConcernOutOfDate, ConcernPromotion, ConcernWait, ConcernRunning,
}

// Concern is something that waits for a person, or is under way.
type Concern struct {
	Kind ConcernKind `json:"kind"`
	// Yours says that the actor can act on it now.
	Yours   bool         `json:"yours"`
	Subject document.Key `json:"subject"`
	// Version is that of the subject's rollout or job, if it is about one.
	Version int    `json:"version,omitempty"`
	Title   string `json:"title"`
	Reason  string `json:"reason"`
	// Pool is set for a ConcernPool.
	Pool *PoolStatus `json:"-"`
	// Sync is set for a repository.
	Sync *SyncFailure `json:"-"`
}

// Concerns answers "what needs me?" for an environment, with the approvals that the actor can give in any other.
// What they can act on comes first, and within that the most urgent.
func (s *Service) Concerns(ctx context.Context, environment string) ([]Concern, error) {
	f := &concernFinder{Service: s, actor: access.ActorOf(ctx), environment: cmp.Or(environment, document.DefaultEnvironment)}
	finders := []func(context.Context) error{
		f.rollouts, f.nodeSets, f.schedules, f.triggers, f.promotions, f.pools, f.repositories, f.feeds, f.sources, f.subnets, f.deliveries,
	}
	for _, find := range finders {
		if err := find(ctx); err != nil {
			return nil, err
		}
	}
	rank := func(c Concern) int {
		if c.Yours {
			return slices.Index(byUrgency, c.Kind)
		}
		return slices.Index(byUrgency, c.Kind) + len(byUrgency)
	}
	slices.SortStableFunc(f.found, func(a, b Concern) int { return cmp.Compare(rank(a), rank(b)) })
	return f.found, nil
}
