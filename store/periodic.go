package store

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/riverqueue/river"
)

const (
	periodicQueue    = "periodic"
	periodicAttempts = 5
)

// periodicJob is one round of work that any one server may do for all.
type periodicJob struct {
	Name string `json:"name"`
}

func (periodicJob) Kind() string { return "periodic" }

type periodicWorker struct {
	river.WorkerDefaults[periodicJob]
	work   sync.Map // by name
	logger *slog.Logger
}

// Work implements river.Worker.
func (w *periodicWorker) Work(ctx context.Context, job *river.Job[periodicJob]) error {
	do, known := w.work.Load(job.Args.Name)
	if !known { // left from before a restart
		return fmt.Errorf("this server cannot yet %s", job.Args.Name)
	}
	err := do.(func(context.Context) error)(ctx)
	if err != nil && ctx.Err() == nil {
		w.logger.ErrorContext(ctx, "cannot "+job.Args.Name, "attempt", job.Attempt, "error", err)
	}
	return err
}

// Every implements state.Scheduler. The work is done only while Work runs.
func (s *Store) Every(interval time.Duration, name string, do func(context.Context) error) {
	if _, scheduled := s.queue.periodic.work.Swap(name, do); scheduled {
		return
	}
	s.queue.client.PeriodicJobs().Add(river.NewPeriodicJob(river.PeriodicInterval(interval), func() (river.JobArgs, *river.InsertOpts) {
		return periodicJob{Name: name}, &river.InsertOpts{Queue: periodicQueue, MaxAttempts: periodicAttempts}
	}, &river.PeriodicJobOpts{RunOnStart: true}))
}
