package fleet

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/machineclass"
	"rollcall/domain/pool"
)

// cloudTimeout bounds a question to a cloud, so that one which hangs counts as unreachable.
const cloudTimeout = 2 * time.Minute

// sessions keeps one open for each cloud, until its way in changes.
type sessions struct {
	mu   sync.Mutex
	open map[string]session
}

type session struct {
	endpoint pool.Endpoint
	provider pool.Provider
}

// installation is the UUID that marks VMs as this database's own. It survives key rotation and restoring a backup.
func (s *Service) installation() string {
	return uuid.NewSHA1(uuid.Nil, s.config.Keys.Derive("installation")).String()
}

// inCloud acts on a cloud with its current address and credentials. What goes wrong there is a Conflict fault.
func (s *Service) inCloud(ctx context.Context, cloud string, act func(pool.Provider) error) error {
	var endpoint pool.Endpoint
	if err := s.config.Store.View(ctx, func(tx Tx) (err error) {
		endpoint, err = s.endpointOf(ctx, tx, cloud)
		return err
	}); err != nil {
		return err
	}
	provider, err := s.sessions.with(ctx, s.config.Connector, cloud, endpoint)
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

func (s *Service) cloudSpec(ctx context.Context, tx Tx, cloud string) (*document.Cloud, error) {
	version, err := tx.Version(ctx, document.KindCloud.Key("", cloud), 0)
	if err != nil {
		return nil, err
	}
	stored, err := s.open(ctx, tx, version)
	if err != nil {
		return nil, err
	}
	return stored.Document.Spec.(*document.Cloud), nil
}

func (s *Service) endpointOf(ctx context.Context, tx Tx, cloud string) (pool.Endpoint, error) {
	spec, err := s.cloudSpec(ctx, tx, cloud)
	if err != nil {
		return pool.Endpoint{}, err
	} else if spec.VSphere.URL == "" {
		return pool.Endpoint{}, fault.New(fault.Conflict, "Cloud %s names no vCenter; give it vsphere.url and vsphere.credentials.", cloud)
	}
	endpoint, secrets := pool.Endpoint{VSphere: spec.VSphere, Owner: s.installation()}, secretValues{}
	err = s.loadSecret(ctx, tx, secrets, endpoint.Credentials)
	endpoint.Username, _ = secrets.get(endpoint.Credentials, document.UsernameValue)
	endpoint.Password, _ = secrets.get(endpoint.Credentials, document.PasswordValue)
	return endpoint, err
}

// retrying gives a cloud a few chances, since a busy one drops a call now and then.
func retrying(ctx context.Context, attempt func() error) error {
	const attempts, pause = 3, 500 * time.Millisecond
	err := attempt()
	for made := 1; err != nil && made < attempts && sleep(ctx, time.Duration(made*made)*pause); made++ {
		err = attempt()
	}
	return err
}

// sleep reports whether ctx lasted.
func sleep(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}

func (s *Service) checkClass(ctx context.Context, class machineclass.Class) (problems []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, cloudTimeout)
	defer cancel()
	err = retrying(ctx, func() error {
		return s.inCloud(ctx, class.Cloud, func(provider pool.Provider) (err error) {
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
	classes, err := view(ctx, s, key, func(tx Tx) ([]machineclass.Class, error) { return s.classesIn(ctx, tx, key) })
	if err != nil {
		return CloudTest{}, err
	}
	test := CloudTest{Cloud: cloud, Problems: []string{}}
	_, err = s.survey(ctx, cloud)
	for i := 0; i < len(classes) && err == nil; i++ {
		var problems []string
		problems, err = s.checkClass(ctx, classes[i])
		test.Problems = appendNew(test.Problems, problems...)
	}
	if refusal, is := errors.AsType[*fault.Error](err); is {
		test.Problems, err = append(test.Problems, refusal.Message), nil
	}
	test.OK = len(test.Problems) == 0
	return test, err
}

// classesIn returns each of a cloud's zones with each of its images, and then the classes of the pools that the caller may see.
func (s *Service) classesIn(ctx context.Context, tx Tx, cloud document.Key) ([]machineclass.Class, error) {
	spec, err := s.cloudSpec(ctx, tx, cloud.Name)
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
	for _, referrer := range slices.DeleteFunc(referrers, func(r Referrer) bool { return r.Kind != document.KindNodeSet || mayRead(ctx, r.Key) != nil }) {
		current, err := s.currentRevision(ctx, tx, referrer.Key)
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
