package ansible

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"

	"rollcall/domain/rollout"
)

// series keeps from one run to the next what takes time: the checkout, the inventory, a loaded Ansible and its connections.
type series struct {
	*Runner
	// space is nil until the first run, and after one that went wrong.
	space  *workspace
	stages []*stage
}

// Series implements rollout.SeriesRunner.
func (r *Runner) Series() rollout.Series { return &series{Runner: r} }

// Run implements rollout.Series.
func (s *series) Run(ctx context.Context, run rollout.Run, report func(rollout.Event)) (err error) {
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	if err := s.open(run); err != nil {
		return fmt.Errorf("prepare the run: %w", err)
	}
	machines := run.Limit
	if err := s.space.survey(ctx, s.stages[0], report); err != nil {
		return err
	}
	for i, stage := range s.stages {
		if len(machines) == 0 {
			break
		}
		if err := stage.prepare(ctx, report); err != nil {
			return err
		}
		if i == 0 && len(run.Gather) > 0 {
			if err := stage.gather(ctx, report); err != nil {
				return err
			}
		}
		if machines, err = stage.play(ctx, machines, report); err != nil {
			return err
		}
	}
	for _, machine := range machines {
		report(rollout.Event{Type: rollout.EventFinished, Machine: machine})
	}
	return nil
}

// open leaves the workspace as a new one would be for the run.
func (s *series) open(run rollout.Run) (err error) {
	for _, stage := range s.stages {
		stage.orders = orders{}
		if p := stage.resting[stage.name]; p != nil && p.hasEnded() || stage.isSpoilt() {
			s.Close()
			break
		}
	}
	if s.space != nil {
		return s.space.turnTo(run)
	}
	s.space, err = s.newWorkspace(run)
	s.stages = s.space.stages()
	return err
}

// Close implements rollout.Series.
func (s *series) Close() {
	if s.space != nil {
		s.space.remove()
	}
	s.space, s.stages = nil, nil
}

// isSpoilt reports whether a task has written among the stage's files, which the next batch must find as Git has them.
func (s *stage) isSpoilt() bool { return s.stamp != "" && s.stamp != s.stampFiles() }

func (s *stage) stampFiles() string {
	sum := sha256.New()
	_ = fs.WalkDir(os.DirFS(s.path(s.name)), ".", func(name string, entry fs.DirEntry, err error) error { // an error is part of the stamp
		switch {
		case err == nil && entry.Name() == "__pycache__":
			return fs.SkipDir
		case err != nil || entry.IsDir():
			fmt.Fprintln(sum, name, err)
		default:
			if info, err := entry.Info(); err == nil {
				fmt.Fprintln(sum, name, info.Size(), info.Mode(), info.ModTime().UnixNano())
			}
		}
		return nil
	})
	return string(sum.Sum(nil))
}
