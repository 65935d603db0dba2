package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/rivermigrate"

	"rollcall/domain/document"
	"rollcall/domain/fleet/state"
)

const (
	// RolloutsAtOnce bounds by default the runs of Ansible on one server. A rollout that waits takes no place.
	RolloutsAtOnce = 8
	// mostWakes bounds the jobs for one node set, which a site without a server would gather for ever.
	mostWakes = 3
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
	// places has a value for each rollout that is being worked on. River only bounds each site's queue.
	places chan struct{}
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
		Queues:        map[string]river.QueueConfig{periodicQueue: {MaxWorkers: 1, FetchPollInterval: time.Minute}},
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
	if !strings.HasPrefix(job.Queue, urgentQueue) {
		select {
		case q.places <- struct{}{}:
			defer func() { <-q.places }()
		case <-ctx.Done():
			return nil
		}
	}
	set := document.KindNodeSet.Key(job.Args.Environment, job.Args.NodeSet)
	err := q.advance(ctx, set)
	if err != nil {
		q.logger.ErrorContext(ctx, "a rollout was interrupted, and will be taken up again", "nodeSet", set.String(), "error", err)
	}
	return err
}

// Work is WorkAt for the default site.
func (s *Store) Work(ctx context.Context, advance func(context.Context, document.Key) error) error {
	return s.WorkAt(ctx, []string{document.DefaultSite}, RolloutsAtOnce, advance)
}

// WorkAt calls advance for every node set that is woken at one of some sites. It returns once ctx has ended and every call has.
func (s *Store) WorkAt(ctx context.Context, sites []string, atOnce int, advance func(context.Context, document.Key) error) error {
	s.queue.advance, s.queue.places = advance, make(chan struct{}, atOnce)
	for _, site := range sites {
		for kind, workers := range map[string]int{river.QueueDefault: atOnce, urgentQueue: urgentAtOnce} {
			if err := s.queue.client.Queues().Add(queueName(kind, site), river.QueueConfig{MaxWorkers: workers}); err != nil {
				return fmt.Errorf("open the job queue of %s: %w", site, err)
			}
		}
	}
	lasting := context.WithoutCancel(ctx)
	if err := s.queue.client.Start(lasting); err != nil {
		return fmt.Errorf("start the job queue: %w", err)
	}
	<-ctx.Done()
	return s.queue.client.StopAndCancel(lasting)
}

// queueName hashes a site's name, since River takes fewer characters.
func queueName(kind, site string) string {
	if site == document.DefaultSite {
		return kind
	}
	return fmt.Sprintf("%s_%.16x", kind, sha256.Sum256([]byte(site)))
}

func (t *tx) Wake(ctx context.Context, set document.Key) error {
	return t.AtSite(document.DefaultSite).Wake(ctx, set)
}

func (t *tx) WakeAtOnce(ctx context.Context, set document.Key) error {
	return t.AtSite(document.DefaultSite).WakeAtOnce(ctx, set)
}

func (t *tx) AtSite(site string) state.WakeTx { return siteTx{t, site} }

type siteTx struct {
	*tx
	site string
}

func (t siteTx) Wake(ctx context.Context, set document.Key) error {
	return t.wake(ctx, set, queueName(river.QueueDefault, t.site))
}

func (t siteTx) WakeAtOnce(ctx context.Context, set document.Key) error {
	return t.wake(ctx, set, queueName(urgentQueue, t.site))
}

func (t *tx) wake(ctx context.Context, set document.Key, queue string) error {
	waiting, err := number(ctx, t, `SELECT COUNT(*) FROM river_job
		WHERE state = 'available' AND queue = $1 AND args ->> 'environment' = $2 AND args ->> 'nodeSet' = $3`, queue, set.Environment, set.Name)
	if err != nil || waiting >= mostWakes {
		return err
	}
	_, err = t.queue.client.InsertTx(ctx, t.sql, wakeJob{Environment: set.Environment, NodeSet: set.Name}, &river.InsertOpts{Queue: queue})
	return err
}
