package clouds

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/library"
	"rollcall/domain/fleet/internal/pace"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/texts"
	"rollcall/domain/fleet/state"
	"rollcall/domain/machineclass"
	"rollcall/domain/pool"
)

// CloudTimeout bounds a question to a cloud, so that one which hangs counts as unreachable.
const CloudTimeout = 2 * time.Minute

// DestroyTimeout allows for a guest that is slow to shut down.
const DestroyTimeout = 15 * time.Minute

// sessions keeps one open for each cloud, until its way in changes.
type sessions struct {
	mu   sync.Mutex
	open map[string]session
}

type session struct {
	endpoint pool.Endpoint
	provider pool.Provider
}

// InCloud acts on a cloud with its current address and credentials. What goes wrong there is a Conflict fault.
func (c *Core) InCloud(ctx context.Context, cloud string, act func(pool.Provider) error) error {
	var endpoint pool.Endpoint
	if err := c.config.Store.View(ctx, func(tx state.Tx) (err error) {
		endpoint, err = c.endpointOf(ctx, tx, cloud)
		return err
	}); err != nil {
		return err
	}
	provider, err := c.sessions.with(ctx, c.config.Connector, cloud, endpoint)
	if err == nil {
		err = act(provider)
	}
	if err != nil {
		return fault.New(fault.Conflict, "Cloud %s: %v.", cloud, err)
	}
	return nil
}

func (c *sessions) with(ctx context.Context, connector pool.Connector, cloud string, endpoint pool.Endpoint) (pool.Provider, error) {
	c.mu.Lock()
	kept := c.open[cloud]
	c.mu.Unlock()
	if kept.endpoint == endpoint {
		return kept.provider, nil
	}
	provider, err := connector.Connect(ctx, endpoint)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if kept = c.open[cloud]; kept.endpoint == endpoint { // another caller was faster
		go provider.Close()
		return kept.provider, nil
	}
	// One that is displaced may still be in use, so it is left to expire.
	if c.open == nil {
		c.open = map[string]session{}
	}
	c.open[cloud] = session{endpoint, provider}
	return provider, nil
}

func (c *Core) cloudSpec(ctx context.Context, tx state.Tx, cloud string) (*document.Cloud, error) {
	version, err := tx.Version(ctx, document.KindCloud.Key("", cloud), 0)
	if err != nil {
		return nil, err
	}
	stored, err := c.library.Open(ctx, tx, version)
	if err != nil {
		return nil, err
	}
	return stored.Document.Spec.(*document.Cloud), nil
}

func (c *Core) endpointOf(ctx context.Context, tx state.Tx, cloud string) (pool.Endpoint, error) {
	spec, err := c.cloudSpec(ctx, tx, cloud)
	if err != nil {
		return pool.Endpoint{}, err
	} else if spec.VSphere.URL == "" {
		return pool.Endpoint{}, fault.New(fault.Conflict, "Cloud %s names no vCenter; give it vsphere.url and vsphere.credentials.", cloud)
	}
	endpoint, secrets := pool.Endpoint{VSphere: spec.VSphere, Owner: c.pools.Installation()}, library.SecretValues{}
	err = c.library.LoadSecret(ctx, tx, secrets, endpoint.Credentials)
	endpoint.Username, _ = secrets.Get(endpoint.Credentials, document.UsernameValue)
	endpoint.Password, _ = secrets.Get(endpoint.Credentials, document.PasswordValue)
	return endpoint, err
}

func (c *Core) CheckClass(ctx context.Context, class machineclass.Class) (problems []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, CloudTimeout)
	defer cancel()
	err = pace.Retrying(ctx, func() error {
		return c.InCloud(ctx, class.Cloud, func(provider pool.Provider) (err error) {
			problems, err = provider.Check(ctx, class)
			return err
		})
	})
	return problems, err
}

// CloudTest is what a cloud's vCenter lacks of what its documents name.
type CloudTest struct {
	Cloud string `json:"cloud"`
	OK    bool   `json:"ok"`
	// Problems each say what is wrong, and the remedy.
	Problems []string `json:"problems"`
}

// TestCloud signs in to a saved cloud, and looks for all that it and its pools name.
func (s *Service) TestCloud(ctx context.Context, cloud string) (CloudTest, error) {
	key := document.KindCloud.Key("", cloud)
	if err := access.RequireSomewhere(ctx, access.Operator); err != nil {
		return CloudTest{}, err
	}
	classes, err := permit.View(ctx, s.config.Store, "test cloud", key, func(tx state.Tx) ([]machineclass.Class, error) { return s.classesIn(ctx, tx, key) })
	if err != nil {
		return CloudTest{}, err
	}
	test := CloudTest{Cloud: cloud, Problems: []string{}}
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

// classesIn returns each of a cloud's zones with each of its images, and then the classes of the pools that the caller may see.
func (s *Service) classesIn(ctx context.Context, tx state.Tx, cloud document.Key) ([]machineclass.Class, error) {
	spec, err := s.core().cloudSpec(ctx, tx, cloud.Name)
	if err != nil {
		return nil, err
	}
	var classes []machineclass.Class
	searched := map[string]bool{} // datacenters
	for _, zone := range spec.Zones {
		class := machineclass.Class{Cloud: cloud.Name, Folder: spec.VSphere.Folder, Placement: zone.Placement}
		if spec.VSphere.Network != "" {
			class.Cards = []machineclass.Card{{PortGroup: spec.VSphere.Network}}
		}
		if classes = append(classes, class); !searched[zone.Datacenter] {
			searched[zone.Datacenter] = true
			for _, image := range spec.Images {
				class.Template = image.Template
				classes = append(classes, class)
			}
		}
	}
	referrers, err := tx.Referrers(ctx, cloud)
	for _, referrer := range slices.DeleteFunc(referrers, func(r state.Referrer) bool {
		return r.Kind != document.KindNodeSet || permit.MayRead(ctx, r.Key) != nil
	}) {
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
	return classes, err
}
