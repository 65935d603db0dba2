// Package fleet is Rollcall's services, a method a use case, and the engine that
// carries out rollouts. Pages, routes and commands all come through here. It
// checks permissions and owns every transaction; the decisions are made by the
// pure packages that it calls.
package fleet

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"golang.org/x/sync/singleflight"

	"rollcall/domain/access"
	"rollcall/domain/audit"
	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/notification"
	"rollcall/domain/pool"
	"rollcall/domain/rollout"
	"rollcall/domain/secret"
	"rollcall/domain/trigger"
)

const (
	// previewsAtOnce keeps people who are typing from starving everything else.
	previewsAtOnce   = 4
	defaultClaimTime = 20 * time.Second
)

// Store runs transactions.
type Store interface {
	// View reads one consistent state, and holds up no writer.
	View(ctx context.Context, read func(Tx) error) error
	// Update saves all that write does, or nothing. Updates run one at a time.
	Update(ctx context.Context, write func(Tx) error) error
	// Stage stores blobs in short writes, ahead of the update that points to them.
	Stage(ctx context.Context, blobs blob.Batch) error
	// Sweep deletes the blobs that nothing points to. If there are any, it starts a new generation.
	Sweep(ctx context.Context) error
}

// Tx is the stored state within one transaction. Asking for one thing that is
// absent gives a NotFound fault.
type Tx interface {
	audit.Log
	blob.Source
	// PutBlobs is for the few that only a transaction can know. Stage the others.
	PutBlobs(ctx context.Context, blobs blob.Batch) error
	DocumentTx
	NodeSetTx
	MachineTx
	LeaseTx
	RolloutTx
	RetentionTx
	HistoryTx
	LogTx
	MaskingTx
	CommitTx
	FactTx
	AddressKeyTx
	GuardTx
	ProvisioningTx
	PoolTx
	ScheduleTx
	TriggerTx
	TagTx
	WebhookTx
}

// Config is what a Service is made of.
type Config struct {
	Store       Store
	Keys        *secret.Keys
	Runner      rollout.Runner
	ImageReader ImageReader
	Prober      Prober
	Registry    trigger.Registry
	Sender      notification.Sender
	// Connector reaches the clouds of pools.
	Connector pool.Connector
	Logger    *slog.Logger

	Repositories Repositories

	Retention Retention
	// PublicURL is where people reach the dashboard, for links in notifications. It may be empty.
	PublicURL string
	// Now is the clock of everything but claims. By default it is time.Now.
	Now func() time.Time
	// ClaimTime is how long a worker's claim on a rollout lasts unless it is renewed.
	// By default it is 20 seconds, which a takeover waits out.
	ClaimTime time.Duration
	// SurveyEvery is how often clouds are asked about their VMs. By default it is 10 seconds.
	SurveyEvery time.Duration
}

// Service is every use case of the fleet.
type Service struct {
	config Config
	// saving spares this process's writers from compiling only to find that another was faster.
	saving   chan struct{}
	previews chan struct{}
	sessions sessions
	memory   memory
	// sourceReads lets requests that want one image source at the same time share a read of it.
	sourceReads singleflight.Group
}

// New returns a service. Rollouts move only while Run does, and a queue calls Advance.
func New(config Config) *Service {
	if config.Now == nil {
		config.Now = time.Now
	}
	config.ClaimTime = cmp.Or(config.ClaimTime, defaultClaimTime)
	return &Service{config: config, saving: make(chan struct{}, 1), previews: make(chan struct{}, previewsAtOnce)}
}

// RunnerProblem returns why no playbook can run on this server, with the remedy, or nil.
func (s *Service) RunnerProblem() error { return s.config.Runner.Check() }

// SystemName is the author of what Rollcall does by itself. No user can have it.
const SystemName = "Rollcall"

func asSystem(ctx context.Context) context.Context {
	return access.WithActor(ctx, access.Actor{Name: SystemName, Role: access.Admin})
}

// inEnvironment is the scope of what concerns a whole environment.
func inEnvironment(environment string) document.Key {
	return document.KindNodeSet.Key(environment, "")
}

// view runs a read for someone who may see the scope.
func view[T any](ctx context.Context, s *Service, scope document.Key, read func(Tx) (T, error)) (result T, err error) {
	if err := mayRead(ctx, scope); err != nil {
		return result, err
	}
	err = s.config.Store.View(ctx, func(tx Tx) (err error) {
		result, err = read(tx)
		return err
	})
	return result, err
}

// update runs a write for someone who may change the scope.
func (s *Service) update(ctx context.Context, scope document.Key, write func(Tx) error) error {
	if err := mayChange(ctx, scope); err != nil {
		return err
	}
	return s.config.Store.Update(ctx, write)
}

// enter waits for one of a limited number of places.
func enter(ctx context.Context, places chan struct{}) (leave func(), err error) {
	select {
	case places <- struct{}{}:
		return func() { <-places }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
