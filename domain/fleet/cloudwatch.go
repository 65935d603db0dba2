package fleet

import (
	"context"
	"errors"

	"rollcall/domain/fault"
)

// dueClouds surveys the clouds that Rollcall has connected to, and repairs the pools in those that answer.
func (s *Service) dueClouds(ctx context.Context) (visits []visit, _ error) {
	surveys, err := view(ctx, s, anywhere, func(tx Tx) ([]Survey, error) { return tx.Surveys(ctx) })
	for _, last := range surveys {
		visits = append(visits, visit{last.Cloud, func(ctx context.Context) error { return s.watchCloud(ctx, last.Cloud) }})
	}
	return visits, err
}

func (s *Service) watchCloud(ctx context.Context, cloud string) error {
	troubled, err := s.survey(ctx, cloud)
	switch fault.CodeOf(err) {
	case fault.NotFound:
		return s.config.Store.Update(ctx, func(tx Tx) error { return tx.DeleteSurvey(ctx, cloud) })
	case fault.Conflict:
		return nil // the survey shows it
	default:
	}
	for _, set := range troubled {
		err = errors.Join(err, s.repair(ctx, set))
	}
	return err
}
