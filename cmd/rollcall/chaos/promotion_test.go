package chaos

import (
	"context"
	"fmt"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/driver/git/gittest"
	"rollcall/domain/rollout"
)

// A commit changes two documents, so that half of one would show.
func commitRound(repository *gittest.Repository, round int) {
	repository.Commit("Next round", map[string]string{
		"left.yaml":  doc(document.KindVarSet, "left", fmt.Sprintf("vars: {left: %d}", round)),
		"right.yaml": doc(document.KindVarSet, "right", fmt.Sprintf("vars: {right: %d}", round)),
	})
}

func (s *storm) setUpPromotion() {
	commitRound(s.repository, 0)
	s.client().Apply(doc(document.KindRepository, "infra", fmt.Sprintf(
		"git: {url: %q}, sets: [{environment: staging, paths: [left.yaml]}, {environment: production, paths: [right.yaml]}]", s.repository.Folder)))
	s.insist(s.t.Context(), "POST /repositories/infra/sync", "", nil)
	const app = "template: {varsFrom: [{varSet: left}, {varSet: right}]}, nodes: {app: {}}"
	s.insist(s.t.Context(), "POST /apply?environment=staging", doc(document.KindNodeSet, "app", app), nil)
	s.shipApp(s.t.Context(), "staging")
	s.insist(s.t.Context(), "POST /apply?environment=production", doc(document.KindNodeSet, "app", app+", promotion: {from: staging/app}"), nil)
}

// promote takes commit after commit through staging, and sees that production never gets one sooner.
func (s *storm) promote(ctx context.Context) {
	for round := 1; ctx.Err() == nil; round++ {
		commitRound(s.repository, round)
		for ctx.Err() == nil && s.roundIn(ctx, "staging") != round {
			s.try(ctx, "POST /repositories/infra/sync", "", nil)
		}
		s.try(ctx, "POST /nodesets/app/promote?environment=production", "", nil)
		if has := s.roundIn(ctx, "production"); has != round-1 && ctx.Err() == nil {
			s.t.Errorf("production has round %d before staging has rolled out round %d", has, round)
		}
		s.shipApp(ctx, "staging")
		for ctx.Err() == nil && s.roundIn(ctx, "production") != round {
			s.try(ctx, "POST /nodesets/app/promote?environment=production", "", nil)
		}
		s.shipApp(ctx, "production")
		if ctx.Err() == nil {
			s.promoted = round
		}
		time.Sleep(time.Second)
	}
}

func (s *storm) shipApp(ctx context.Context, environment string) {
	var r rollout.Rollout
	s.insist(ctx, "POST /nodesets/app/instantiate?environment="+environment, `{"force": true, "all": true}`, &r)
	for ctx.Err() == nil && r.Phase.Active() {
		s.try(ctx, fmt.Sprintf("GET /nodesets/app/rollouts/%d?environment=%s", r.Version, environment), "", &r)
	}
	if ctx.Err() == nil && r.Phase != rollout.Succeeded {
		s.t.Errorf("rollout %d in %s is %s: %s", r.Version, environment, r.Phase, r.Reason)
	}
}

func (s *storm) roundIn(ctx context.Context, environment string) int {
	var listing struct {
		Meta struct {
			Hostvars map[string]struct{ Left, Right int }
		} `json:"_meta"`
	}
	s.insist(ctx, "GET /inventory?format=script&environment="+environment, "", &listing)
	vars := listing.Meta.Hostvars["app"]
	if vars.Left != vars.Right {
		s.t.Errorf("%s has half of a commit: %+v", environment, vars)
	}
	return vars.Left
}

func (s *storm) insist(ctx context.Context, request, body string, answer any) {
	for ctx.Err() == nil && !s.try(ctx, request, body, answer) {
		time.Sleep(200 * time.Millisecond)
	}
}
