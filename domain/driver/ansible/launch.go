package ansible

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"rollcall/domain/rollout"
)

const heartbeatEvery = 250 * time.Millisecond

var errCommandFailed = errors.New("the command failed")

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
			if event.Type == eventRested {
				output.flush()
			}
			report(event)
		}
	})
	if err != nil {
		return err
	}
	defer events.close()
	supervisor.Stdout, supervisor.Stderr, supervisor.ExtraFiles = output.writer, output.writer, append([]*os.File{events.writer}, supervisor.ExtraFiles...)
	if err := supervisor.Start(); err != nil {
		return fmt.Errorf("start the supervisor: %w", err)
	}

	beating, stop := context.WithCancel(ctx)
	defer stop()
	go beat(beating, heartbeat, deadline)
	switch err := supervisor.Wait(); {
	case err == nil || ctx.Err() != nil:
		return context.Cause(ctx)
	case supervisor.ProcessState.ExitCode() == exitCommandFailed:
		return errCommandFailed
	case supervisor.ProcessState.ExitCode() == exitLapsed:
		return rollout.ErrLapsed
	default:
		return fmt.Errorf("the run did not end by itself: %w", err)
	}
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
	// mark is a line that tells how far the reading has come. A daemon that a playbook started can hold the pipe open for ever.
	mark string
	// reached gets a value for each mark, and is closed when the reading ends.
	reached chan struct{}
}

func newTap(handle func(line string)) (*tap, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	t := &tap{reader: reader, writer: writer, mark: rand.Text() + "\n", reached: make(chan struct{})}
	go func() {
		defer close(t.reached)
		for lines := bufio.NewReader(reader); ; {
			line, err := lines.ReadString('\n')
			if line == t.mark {
				t.reached <- struct{}{}
			} else if line = strings.TrimRight(line, "\r\n"); strings.TrimSpace(line) != "" {
				handle(line)
			}
			if err != nil {
				return
			}
		}
	}()
	return t, nil
}

// flush returns once all that was written so far has been handled, however long that takes.
func (t *tap) flush() {
	if _, err := t.writer.WriteString("\n" + t.mark); err == nil {
		<-t.reached
	}
}

// close returns once nothing more will be handled.
func (t *tap) close() {
	t.flush()
	t.writer.Close()
	t.reader.Close()
	<-t.reached
}
