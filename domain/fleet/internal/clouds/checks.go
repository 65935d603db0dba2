package clouds

import (
	"context"
	"errors"
	"fmt"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/pace"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/texts"
	"rollcall/domain/fleet/state"
	"rollcall/domain/machineclass"
	"rollcall/domain/pool"
)

// CheckClass returns what stands in the way of building a class in its cloud.
func (c *Core) CheckClass(ctx context.Context, class machineclass.Class) (problems []string, err error) {
	err = pace.Retrying(ctx, func() error {
		return c.ask(ctx, class.Cloud, func(ctx context.Context, provider pool.Provider) (err error) {
			problems, err = provider.Check(ctx, class)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return problems, nil
}

// PrepareClass has a provider do what must come before the first VM of a class, and returns what stands in the way of that.
func (c *Core) PrepareClass(ctx context.Context, class machineclass.Class, timeout document.Duration) (problems []string, err error) {
	preparing, cancel := context.WithTimeoutCause(ctx, timeout.Duration, fmt.Errorf("the image was not fetched within the creationTimeout of %s", timeout))
	defer cancel()
	err = c.InCloud(ctx, class.Cloud, func(provider pool.Provider) (err error) {
		if preparer, has := provider.(pool.Preparer); has {
			problems, err = preparer.Prepare(preparing, class)
		}
		return err
	})
	return problems, err
}

// CloudTest is what a cloud lacks of what its documents name.
type CloudTest struct {
	Cloud string `json:"cloud"`
	OK    bool   `json:"ok"`
	// Problems each say what is wrong, and the remedy.
	Problems []string `json:"problems"`
	// Provider lets a page use its words.
	Provider document.ProviderName `json:"-"`
}

// TestCloud signs in to a saved cloud, and looks for all that it and its pools name.
func (s *Service) TestCloud(ctx context.Context, cloud string) (_ CloudTest, err error) {
	key := document.KindCloud.Key("", cloud)
	defer permit.Doing(&err, "test the connection", key)
	if err := access.RequireSomewhere(ctx, access.Operator); err != nil {
		return CloudTest{}, err
	}
	test := CloudTest{Cloud: cloud, Problems: []string{}}
	classes, err := permit.View(ctx, s.config.Store, "read the classes to test", key, func(tx state.Tx) ([]machineclass.Class, error) {
		spec, err := s.core().cloudSpec(ctx, tx, cloud)
		if err != nil {
			return nil, err
		}
		test.Provider = spec.Provider().Traits().Name
		ofPools, err := s.visibleClasses(ctx, tx, key)
		return append(machineclass.Samples(cloud, spec), ofPools...), err
	})
	if err != nil {
		return CloudTest{}, err
	}
	_, err = s.core().Survey(ctx, cloud)
	for i := 0; i < len(classes) && err == nil; i++ {
		var problems []string
		problems, err = s.core().CheckClass(ctx, classes[i])
		test.Problems = texts.AppendNew(test.Problems, problems...)
	}
	if refusal, is := errors.AsType[*fault.Error](err); is {
		test.Problems, err = append(test.Problems, refusal.Message), nil
	}
	test.OK = len(test.Problems) == 0
	return test, err
}

// visibleClasses returns the classes of those pools in a cloud that the caller may see.
func (s *Service) visibleClasses(ctx context.Context, tx state.Tx, cloud document.Key) ([]machineclass.Class, error) {
	referrers, err := tx.Referrers(ctx, cloud)
	if err != nil {
		return nil, err
	}
	var classes []machineclass.Class
	for _, referrer := range referrers {
		if referrer.Kind != document.KindNodeSet || permit.MayRead(ctx, referrer.Key) != nil {
			continue
		}
		current, err := s.revisions.Saved(ctx, tx, referrer.Key)
		if err != nil {
			return nil, err
		}
		if current.Pool != nil && current.Pool.Cloud == cloud.Name {
			for _, deployment := range current.Pool.Deployments {
				classes = append(classes, deployment.Class)
			}
		}
	}
	return classes, nil
}
