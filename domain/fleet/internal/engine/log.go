package engine

import (
	"sync"

	"rollcall/domain/fleet/internal/texts"
	"rollcall/domain/rollout"
)

// longestLine bounds what one task's result adds to a log.
const longestLine = 64 << 10

// logBuffer gathers a worker's lines between writes.
type logBuffer struct {
	flushing sync.Mutex // keeps the lines in order
	mu       sync.Mutex
	lines    []rollout.Line
}

func (b *logBuffer) add(line rollout.Line) {
	line.Text = rollout.Shorten(line.Text, longestLine, "\n… (cut short)\n")
	b.mu.Lock()
	defer b.mu.Unlock()
	line.Task, line.Text = texts.Printable(line.Task), texts.Printable(line.Text)
	b.lines = append(b.lines, line)
}

func (b *logBuffer) pending() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.lines) > 0
}

// flushWith hands the lines to save, and keeps them if that fails.
func (b *logBuffer) flushWith(save func([]rollout.Line) error) error {
	b.flushing.Lock()
	defer b.flushing.Unlock()
	b.mu.Lock()
	lines := b.lines
	b.mu.Unlock()
	if err := save(lines); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.lines = b.lines[len(lines):]
	return nil
}
