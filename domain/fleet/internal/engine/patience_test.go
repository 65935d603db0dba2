package engine_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"rollcall/domain/fleet"
	. "rollcall/domain/fleet/fleettest"
	"rollcall/domain/pool"
	"rollcall/domain/rollout"
)

// fickle is a cloud that goes away for a time as the first VM is built.
type fickle struct {
	pool.Connector
	pool.Provider
	length time.Duration
	// hangs has that first call go unanswered.
	hangs bool
	back  atomic.Pointer[time.Time]
	calls atomic.Int32
}

func (c *fickle) away() error {
	if back := c.back.Load(); back == nil || !time.Now().Before(*back) {
		return nil
	}
	c.calls.Add(1)
	return pool.Away(errors.New("connection refused"))
}

func (c *fickle) Connect(context.Context, pool.Endpoint) (pool.Provider, error) { return c, c.away() }

func (c *fickle) List(ctx context.Context, known []string) ([]pool.VM, error) {
	if err := c.away(); err != nil {
		return nil, err
	}
	return c.Provider.List(ctx, known)
}

func (c *fickle) Create(ctx context.Context, spec pool.Spec) error {
	if c.back.CompareAndSwap(nil, new(time.Now().Add(c.length))) && c.hangs {
		<-ctx.Done()
		return ctx.Err()
	}
	if err := c.away(); err != nil {
		return err
	}
	return c.Provider.Create(ctx, spec)
}

// duringOutage starts a rollout whose VM has 5s to come up, in a cloud that may be away for a minute. It returns 20s into the outage.
func duringOutage(t *testing.T, cloud *fickle) (f *Fleet, ended func() *rollout.Rollout) {
	t.Helper()
	f = Start(t, func(config *fleet.Config) {
		cloud.Provider, _ = config.Connector.Connect(t.Context(), pool.Endpoint{})
		config.Connector = cloud
	})
	f.Save(strings.Replace(Basics, "zones:", "outageTimeout: 1m, zones:", 1),
		strings.Replace(Pool(Web, "1", "old", 1, ""), "min:", "creationTimeout: 5s, min:", 1))
	advanced := make(chan *rollout.Rollout, 1)
	go func() { advanced <- f.RollOut(Web) }()
	time.Sleep(20 * time.Second)
	waiting := f.Newest(Web)
	Equal(f, "the phase", waiting.Phase, rollout.Running)
	Equal(f, "the wait", waiting.Wait, &rollout.Wait{
		For: rollout.ForCloud, Until: Epoch.Add(time.Minute), Reason: "Waiting up to 1m for the cloud to answer. Cloud lab: connection refused.",
	})
	return f, func() *rollout.Rollout { return <-advanced }
}

func TestARolloutOutlastsAnOutage(t *testing.T) {
	for name, hangs := range map[string]bool{"refused": false, "hanging": true} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				cloud := &fickle{length: 50 * time.Second, hangs: hangs}
				f, ended := duringOutage(t, cloud)
				Equal(f, "the phase", ended().Phase, rollout.Succeeded)
				Equal(f, "VMs", len(f.VMs()), 1)
				Equal(f, "calls, at 0, 1, 3, 7, 15 and 31s", cloud.calls.Load(), 6)
			})
		})
	}
}

func TestALongerOutageFailsTheRolloutAndARetryGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		f, ended := duringOutage(t, &fickle{length: 70 * time.Second})
		failed := ended()
		Equal(f, "the reason", failed.Reason, "Cloud lab: connection refused. It has been away for its outageTimeout of 1m; retry once it is back.")
		Equal(f, "the wait", time.Since(began), time.Minute)
		Equal(f, "the retry", f.Finish(f.Retry(f.Ctx, Key(Web), failed.Version)).Phase, rollout.Succeeded)
		Equal(f, "VMs", len(f.VMs()), 1)
	})
}

func TestAnOutageKeepsNobodyFromCancelling(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, ended := duringOutage(t, &fickle{length: time.Hour})
		cancelled, err := f.Cancel(f.Ctx, Key(Web), 1)
		f.Must(err)
		Equal(f, "the phase", cancelled.Phase, rollout.Cancelled)
		Equal(f, "the reason", ended().Reason, "Cancelled by admin.")
	})
}
