package ansible

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"rollcall/domain/rollout"
)

// endsWithin is how long a process that has been dismissed may take, before it is killed.
const endsWithin = 15 * time.Second

// eventRested says that Ansible has ended a turn, and waits for the next. It stays within the driver.
const eventRested rollout.EventType = "rested"

// process is a command under a supervisor. ansible-playbook takes a turn for each batch: see rollcall_turns.py.
type process struct {
	command, environment []string
	// turns takes a byte for each turn. Closing it lets a process that rests end.
	turns *os.File
	kill  context.CancelFunc

	rested, ended chan struct{}
	err           error // set before ended is closed

	reporting sync.Mutex
	report    func(rollout.Event)
}

// launch runs a command under a supervisor, and reports its events one at a time. If it
// rests instead of ending, the stage's next launch of the same command gives it another turn.
func (s *stage) launch(ctx context.Context, folder string, command, environment []string, report func(rollout.Event)) (err error) {
	p := s.resting[s.name]
	if p == nil || !slices.Equal(p.command, command) || !slices.Equal(p.environment, environment) {
		s.dismiss(s.name)
		if p, err = s.startProcess(ctx, folder, command, environment, report); err != nil {
			return err
		}
	}
	delete(s.resting, s.name)
	p.reportTo(report)
	defer p.reportTo(func(rollout.Event) {})
	spare := context.AfterFunc(ctx, p.kill)
	if ctx.Err() == nil {
		_, _ = p.turns.WriteString("\n") // a command that takes no turns may have ended
	}
	select {
	case <-p.rested:
		if spare() {
			s.resting[s.name] = p
			return nil
		}
	case <-p.ended:
		spare()
	}
	p.end()
	return cmp.Or(context.Cause(ctx), p.err)
}

func (w *workspace) startProcess(ctx context.Context, folder string, command, environment []string, report func(rollout.Event)) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("find the supervisor: %w", err)
	}
	p := &process{command: command, environment: environment, report: report, rested: make(chan struct{}, 1), ended: make(chan struct{})}
	var turns *os.File
	if turns, p.turns, err = os.Pipe(); err != nil {
		return nil, err
	}
	supervisor := &exec.Cmd{
		Path:       self,
		Args:       append([]string{supervisorName, w.folder, w.sockets, w.inventoryLink}, command...),
		Env:        environment,
		Dir:        folder,
		ExtraFiles: []*os.File{turns},
		// Its own session lets it outlive a signal to our group, and leaves ssh no terminal to prompt on.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	ctx, p.kill = context.WithCancel(context.WithoutCancel(ctx))
	deadline := w.run.Deadline
	go func() {
		defer close(p.ended)
		defer turns.Close()
		p.err = supervise(ctx, supervisor, deadline, p.handle)
	}()
	return p, nil
}

func (p *process) handle(event rollout.Event) {
	p.reporting.Lock()
	defer p.reporting.Unlock()
	if event.Type != eventRested {
		p.report(event)
	} else if len(p.rested) == 0 {
		p.rested <- struct{}{}
	}
}

func (p *process) reportTo(report func(rollout.Event)) {
	p.reporting.Lock()
	defer p.reporting.Unlock()
	p.report = report
}

// end returns once a process that takes no turn now has ended.
func (p *process) end() {
	p.turns.Close()
	defer time.AfterFunc(endsWithin, p.kill).Stop()
	<-p.ended
	p.kill()
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// dismiss ends a stage's process, if one rests.
func (w *workspace) dismiss(stage string) {
	if p := w.resting[stage]; p != nil {
		delete(w.resting, stage)
		p.end()
	}
}
