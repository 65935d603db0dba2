package fleet

import (
	"context"
	"errors"
	"sync"

	"rollcall/domain/fault"
)

// watchClouds surveys the clouds that Rollcall has connected to, and repairs the pools in those that answer.
func (s *Service) watchClouds(ctx context.Context) error {
	surveys, err := view(ctx, s, anywhere, func(tx Tx) ([]Survey, error) { return tx.Surveys(ctx) })
	errs := make([]error, len(surveys))
	var watching sync.WaitGroup
	for i, last := range surveys {
		watching.Go(func() { errs[i] = s.watchCloud(ctx, last.Cloud) })
	}
	watching.Wait()
	return errors.Join(err, errors.Join(errs...))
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
