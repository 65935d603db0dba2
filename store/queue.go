package store

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/rivermigrate"

	"rollcall/domain/document"
)

const (
	// rolloutsAtOnce bounds the runs of Ansible on one server. A rollout that waits takes no place.
	rolloutsAtOnce = 8
	// Rollbacks and repairs have a queue of their own, with more places than can be needed.
	urgentQueue, urgentAtOnce = "urgent", 1000
	// longestJob only lets River clear away the job of a server that died. A
	// lapsed claim, not River, is what starts that rollout again.
	longestJob = 7 * 24 * time.Hour
)

// wakeJob tells the engine to look at a node set. All state is in the rollout's rows.
type wakeJob struct {
	Environment string `json:"environment"`
	NodeSet     string `json:"nodeSet"`
}

func (wakeJob) Kind() string { return "wake" }

type queue struct {
	river.WorkerDefaults[wakeJob]
	client   *river.Client[*sql.Tx]
	advance  func(context.Context, document.Key) error
	periodic *periodicWorker
	logger   *slog.Logger
}

func newQueue(ctx context.Context, driver riverdriver.Driver[*sql.Tx], logger *slog.Logger) (*queue, error) {
	quiet := slog.New(slog.DiscardHandler)
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: quiet})
	if err == nil {
		_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
	}
	if err != nil {
		return nil, fmt.Errorf("migrate the job queue: %w", err)
	}
	q, workers := &queue{logger: logger, periodic: &periodicWorker{logger: logger}}, river.NewWorkers()
	river.AddWorker(workers, q)
	river.AddWorker(workers, q.periodic)
	q.client, err = river.NewClient(driver, &river.Config{
		Queues: map[string]river.QueueConfig{
			river.QueueDefault: {MaxWorkers: rolloutsAtOnce},
			urgentQueue:        {MaxWorkers: urgentAtOnce},
			periodicQueue:      {MaxWorkers: 1, FetchPollInterval: time.Minute},
		},
		Workers:       workers,
		JobTimeout:    longestJob,
		MaxAttempts:   1,
		FetchCooldown: 10 * time.Millisecond,
		Logger:        quiet,
	})
	return q, err
}

// Work implements river.Worker.
func (q *queue) Work(ctx context.Context, job *river.Job[wakeJob]) error {
	set := document.KindNodeSet.Key(job.Args.Environment, job.Args.NodeSet)
	err := q.advance(ctx, set)
	if err != nil {
		q.logger.ErrorContext(ctx, "a rollout was interrupted, and will be taken up again", "nodeSet", set.String(), "error", err)
	}
	return err
}

// Work calls advance for every node set that is woken. It returns once ctx has ended and every call has.
func (s *Store) Work(ctx context.Context, advance func(context.Context, document.Key) error) error {
	s.queue.advance = advance
	lasting := context.WithoutCancel(ctx)
	if err := s.queue.client.Start(lasting); err != nil {
		return fmt.Errorf("start the job queue: %w", err)
	}
	<-ctx.Done()
	return s.queue.client.StopAndCancel(lasting)
}

func (t *tx) Wake(ctx context.Context, set document.Key) error {
	return t.wake(ctx, set, river.QueueDefault)
}

func (t *tx) WakeAtOnce(ctx context.Context, set document.Key) error {
	return t.wake(ctx, set, urgentQueue)
}

func (t *tx) wake(ctx context.Context, set document.Key, queue string) error {
	_, err := t.queue.client.InsertTx(ctx, t.sql, wakeJob{Environment: set.Environment, NodeSet: set.Name}, &river.InsertOpts{Queue: queue})
	return err
}
