package clouds

import (
	"context"
	"reflect"
	"sync"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/library"
	"rollcall/domain/fleet/state"
	"rollcall/domain/pool"
)

// Timeout bounds a question to a cloud, so that one which hangs counts as unreachable.
const Timeout = 2 * time.Minute

// DestroyTimeout allows for a guest that is slow to shut down.
const DestroyTimeout = 15 * time.Minute

// sessions keeps one open for each cloud, until its way in changes.
type sessions struct {
	mu   sync.Mutex
	open map[string]*session
}

type session struct {
	endpoint pool.Endpoint
	provider pool.Provider
}

func (s *session) leadsTo(endpoint pool.Endpoint) bool {
	return s != nil && reflect.DeepEqual(s.endpoint, endpoint)
}

// InCloud acts on a cloud with its current address and credentials. What goes wrong there is a Conflict fault,
// which keeps the driver's mark if the provider is away.
func (c *Core) InCloud(ctx context.Context, cloud string, act func(pool.Provider) error) error {
	var endpoint pool.Endpoint
	if err := c.config.Store.View(ctx, func(tx state.Tx) (err error) {
		endpoint, err = c.endpointOf(ctx, tx, cloud)
		return err
	}); err != nil {
		return err
	}
	open, err := c.sessions.with(ctx, c.config.Connector, cloud, endpoint)
	if err == nil {
		err = act(open.provider)
	}
	if err == nil {
		return nil
	}
	refusal := fault.New(fault.Conflict, "Cloud %s: %v.", cloud, err)
	if pool.IsAway(err) {
		c.sessions.drop(cloud, open)
		return pool.Away(refusal)
	}
	return refusal
}

// ask is InCloud for a question, to which a provider that is there answers within Timeout.
func (c *Core) ask(ctx context.Context, cloud string, question func(context.Context, pool.Provider) error) error {
	asking, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	return c.InCloud(asking, cloud, func(provider pool.Provider) error {
		err := question(asking, provider)
		if asking.Err() != nil && ctx.Err() == nil {
			return pool.Away(err)
		}
		return err
	})
}

// OutageTimeout returns how long a rollout waits for a cloud that is away.
func (c *Core) OutageTimeout(ctx context.Context, cloud string) (timeout document.Duration, err error) {
	err = c.config.Store.View(ctx, func(tx state.Tx) error {
		spec, err := c.cloudSpec(ctx, tx, cloud)
		if err == nil {
			timeout.Duration = spec.OutageTimeout.Or(document.DefaultOutageTimeout)
		}
		return err
	})
	return timeout, err
}

// drop closes a session whose provider has gone away, so that the next call connects afresh.
func (c *sessions) drop(cloud string, gone *session) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if gone != nil && c.open[cloud] == gone {
		delete(c.open, cloud)
		go gone.provider.Close()
	}
}

func (c *sessions) with(ctx context.Context, connector pool.Connector, cloud string, endpoint pool.Endpoint) (*session, error) {
	c.mu.Lock()
	kept := c.open[cloud]
	c.mu.Unlock()
	if kept.leadsTo(endpoint) {
		return kept, nil
	}
	provider, err := connector.Connect(ctx, endpoint)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	kept = c.open[cloud]
	if kept.leadsTo(endpoint) { // another caller was faster
		go provider.Close()
		return kept, nil
	}
	// One that is displaced may still be in use, so it is left to expire.
	if c.open == nil {
		c.open = map[string]*session{}
	}
	c.open[cloud] = &session{endpoint, provider}
	return c.open[cloud], nil
}

func (c *Core) stored(ctx context.Context, tx state.Tx, key document.Key) (*document.Document, error) {
	version, err := tx.Version(ctx, key, 0)
	if err != nil {
		return nil, err
	}
	stored, err := c.library.Open(ctx, tx, version)
	if err != nil {
		return nil, err
	}
	return stored.Document, nil
}

func (c *Core) cloudSpec(ctx context.Context, tx state.Tx, cloud string) (*document.Cloud, error) {
	doc, err := c.stored(ctx, tx, document.KindCloud.Key("", cloud))
	if err != nil {
		return nil, err
	}
	return doc.Spec.(*document.Cloud), nil
}

func (c *Core) endpointOf(ctx context.Context, tx state.Tx, cloud string) (pool.Endpoint, error) {
	spec, err := c.cloudSpec(ctx, tx, cloud)
	if err != nil {
		return pool.Endpoint{}, err
	}
	return c.endpointFor(ctx, tx, cloud, spec)
}

func (c *Core) endpointFor(ctx context.Context, tx state.Tx, cloud string, spec *document.Cloud) (_ pool.Endpoint, err error) {
	provider := spec.Provider()
	if !provider.Given() {
		traits := provider.Traits()
		return pool.Endpoint{}, fault.New(fault.Conflict, "Cloud %s names no %s; give it %s.", cloud, traits.Server, traits.Required)
	}
	secrets := library.SecretValues{}
	if provider.Secret() != "" {
		err = c.library.LoadSecret(ctx, tx, secrets, provider.Secret())
	}
	return pool.NewEndpoint(spec, c.pools.Installation(), func(name string) string {
		value, _ := secrets.Get(provider.Secret(), name)
		return value
	}), err
}
