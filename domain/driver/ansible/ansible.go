// Package ansible runs ansible-playbook and reports what it does.
//
// Each run has a private folder, a clean environment and a supervisor, which is
// this same program started again: see Supervise.
package ansible

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"

	"rollcall/domain/rollout"
)

const (
	heartbeatEvery = time.Second
	// drainTime is how long to wait for output after Ansible has ended. A daemon
	// that a playbook started can hold the pipes open for ever.
	drainTime = 3 * time.Second
)

// Runner implements rollout.Runner.
type Runner struct {
	home string
	// prefix starts the name of this runner's temporary folders, and no other's.
	prefix string
}

// New returns a runner that keeps each node set's inventory_dir under home. It
// removes what earlier runs with that home left behind, so there must be no other.
func New(home string) (*Runner, error) {
	home, err := filepath.Abs(home)
	if err != nil {
		return nil, err
	}
	runner := &Runner{home: home, prefix: "rollcall-" + shortHash(home)[:8] + "-"}
	for _, parent := range []string{os.TempDir(), socketParent} {
		leftovers, _ := filepath.Glob(filepath.Join(parent, runner.prefix+"*")) // the pattern is well formed
		for _, folder := range leftovers {
			if err := os.RemoveAll(folder); err != nil && !errors.Is(err, os.ErrPermission) {
				return nil, fmt.Errorf("remove the files of an earlier run: %w", err)
			}
		}
	}
	return runner, nil
}

// Check implements rollout.Runner.
func (r *Runner) Check() error {
	install := map[string]string{
		"ansible-playbook": "sudo apt-get install ansible-core (Debian, Ubuntu), or pipx install ansible-core",
		"ssh":              "sudo apt-get install openssh-client (Debian, Ubuntu)",
	}
	if runtime.GOOS == "darwin" {
		install["ansible-playbook"] = "brew install ansible"
	}
	for _, program := range []string{"ansible-playbook", "ssh"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("%s is not on the server's PATH; install it with: %s", program, install[program])
		}
	}
	return nil
}

// Run implements rollout.Runner.
func (r *Runner) Run(ctx context.Context, run rollout.Run, report func(rollout.Event)) error {
	space, err := r.newWorkspace(run)
	defer space.remove()
	if err != nil {
		return fmt.Errorf("prepare the run: %w", err)
	}
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("find the supervisor: %w", err)
	}
	supervisor := &exec.Cmd{
		Path: self,
		Args: append([]string{supervisorName, space.folder, space.sockets}, space.command()...),
		Env:  space.environment(),
		Dir:  space.folder,
		// Its own session lets it outlive a signal to our group, and leaves ssh no terminal to prompt on.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	var reporting sync.Mutex
	return supervise(ctx, supervisor, run.Deadline, func(event rollout.Event) {
		reporting.Lock()
		defer reporting.Unlock()
		if event.Type == rollout.EventResult {
			space.pins.reportNew(report)
		}
		report(explain(event))
	})
}

// supervise starts the supervisor, keeps it alive while ctx is, and reports its output.
func supervise(ctx context.Context, supervisor *exec.Cmd, deadline func() time.Time, report func(rollout.Event)) error {
	heartbeat, err := supervisor.StdinPipe()
	if err != nil {
		return err
	}
	output, err := newTap(func(line string) { report(rollout.Event{Type: rollout.EventOutput, Text: line}) })
	if err != nil {
		return err
	}
	defer output.close()
	events, err := newTap(func(line string) {
		var event rollout.Event
		if json.Unmarshal([]byte(line), &event) == nil { // else it was cut short by a kill
			report(event)
		}
	})
	if err != nil {
		return err
	}
	defer events.close()
	supervisor.Stdout, supervisor.Stderr, supervisor.ExtraFiles = output.writer, output.writer, []*os.File{events.writer}
	if err := supervisor.Start(); err != nil {
		return fmt.Errorf("start the supervisor: %w", err)
	}

	beating, stop := context.WithCancel(ctx)
	defer stop()
	go beat(beating, heartbeat, deadline)
	if err := supervisor.Wait(); err != nil && ctx.Err() == nil {
		return fmt.Errorf("ansible-playbook did not end by itself: %w", err)
	}
	return context.Cause(ctx)
}

// beat tells the supervisor how long the run may go on. Closing the pipe ends the run.
func beat(ctx context.Context, pipe io.WriteCloser, deadline func() time.Time) {
	defer pipe.Close()
	for ticks := time.Tick(heartbeatEvery); ; {
		if _, err := fmt.Fprintln(pipe, deadline().UnixMilli()); err != nil {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}

// tap is a pipe whose lines go to a function.
type tap struct {
	reader, writer *os.File
	drained        chan struct{}
}

func newTap(handle func(line string)) (*tap, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	t := &tap{reader: reader, writer: writer, drained: make(chan struct{})}
	go func() {
		defer close(t.drained)
		for lines := bufio.NewReader(reader); ; {
			line, err := lines.ReadString('\n')
			if line = strings.TrimRight(line, "\r\n"); strings.TrimSpace(line) != "" {
				handle(line)
			}
			if err != nil {
				return
			}
		}
	}()
	return t, nil
}

func (t *tap) close() {
	t.writer.Close()
	select {
	case <-t.drained:
	case <-time.After(drainTime):
	}
	t.reader.Close()
	<-t.drained
}

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}
