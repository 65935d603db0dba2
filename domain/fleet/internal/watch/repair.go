package watch

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/decisions"
	"rollcall/domain/fleet/internal/pace"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
	"rollcall/domain/pool"
	"rollcall/domain/rollout"
)

// dueClouds surveys the clouds that Rollcall has connected to, and repairs the pools in those that answer.
func (s *Service) dueClouds(ctx context.Context) (visits []pace.Visit, _ error) {
	surveys, err := permit.View(ctx, s.config.Store, "list clouds to survey", permit.Anywhere, func(tx state.Tx) ([]state.Survey, error) {
		return tx.Surveys(ctx)
	})
	for _, last := range surveys {
		visits = append(visits, pace.Visit{Source: last.Cloud, Do: func(ctx context.Context) error { return s.watchCloud(ctx, last.Cloud) }})
	}
	return visits, err
}

func (s *Service) watchCloud(ctx context.Context, cloud string) error {
	troubled, err := s.clouds.Survey(ctx, cloud)
	switch fault.CodeOf(err) {
	case fault.NotFound:
		return s.config.Store.Update(ctx, func(tx state.Tx) error { return tx.DeleteSurvey(ctx, cloud) })
	case fault.Conflict:
		return nil // the survey shows it
	default:
	}
	for _, set := range troubled {
		err = errors.Join(err, s.repair(ctx, set))
	}
	return err
}

// repairAgainAfter spaces the attempts at a repair that failed or was cancelled.
const repairAgainAfter = 30 * time.Minute

// repair starts a rollout that replaces a pool's dead members, if it has any and may.
func (s *Service) repair(ctx context.Context, set document.Key) error {
	err := s.config.Store.Update(ctx, func(tx state.Tx) error {
		current, r, err := s.pools.ReadPool(ctx, tx, set)
		if err != nil {
			return err
		}
		decision := s.pools.DecideRepair(current, r)
		due, err := s.dueForRepair(ctx, tx, set, decision.Dead)
		if len(due) == 0 {
			return err
		}
		o := decisions.Order{Intent: decisions.Intent{Kind: rollout.KindRepair}, Message: "repair: " + strings.TrimSuffix(decision.Reason, "."), Dead: due}
		for _, member := range due {
			o.Causes = append(o.Causes, rollout.Cause{Type: rollout.CauseRepair, From: member.Name})
		}
		_, err = s.rollouts.Start(ctx, tx, set, o)
		return err
	})
	if fault.IsRefusal(err) {
		return nil // the set is paused or has a rollout under way, so the next survey tries again
	}
	return err
}

// dueForRepair leaves out the members that are on hold, and those that the latest rollout has just tried to repair.
func (s *Service) dueForRepair(ctx context.Context, tx state.Tx, set document.Key, dead []pool.Member) ([]pool.Member, error) {
	latest, err := tx.LastRollout(ctx, set, paging.Newest)
	if err != nil || latest == nil || len(dead) == 0 {
		return nil, err
	}
	stored, err := tx.MachinesOf(ctx, set)
	if err != nil {
		return nil, err
	}
	machines := state.Named(stored)
	recent := s.config.Now().Sub(latest.FinishedAt) < repairAgainAfter
	return slices.DeleteFunc(dead, func(member pool.Member) bool {
		tried := slices.Contains(latest.Causes, rollout.Cause{Type: rollout.CauseRepair, From: member.Name}) && member.TroubleSince.Before(latest.FinishedAt)
		return machines[member.Name].Hold != nil || tried && recent
	}), nil
}
