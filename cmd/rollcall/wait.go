package main

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"rollcall/cmd/rollcall/client"
	"rollcall/domain/rollout"
)

const (
	pollEvery = 300 * time.Millisecond
	// outlasts is how long a wait survives without an answer. A rollout outlives a restart of the server.
	outlasts = 2 * time.Minute
)

// waiting is the flags of a command that can wait for rollouts.
type waiting struct {
	wait    bool
	timeout time.Duration
	// began is when the first wait did, so that the timeout is for all together.
	began time.Time
}

func (w *waiting) addFlags(command *cobra.Command) {
	command.Flags().BoolVar(&w.wait, "wait", false, "show progress until the rollout ends, and exit with 3 unless it succeeds")
	command.Flags().DurationVar(&w.timeout, "timeout", 0, "with --wait, exit with 4 after this long, such as 30m; the rollout goes on")
}

// limit ends a context with the timeout.
func (w *waiting) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	if w.began.IsZero() {
		w.began = time.Now()
	}
	if w.timeout <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithDeadline(ctx, w.began.Add(w.timeout))
}

// await returns a rollout as it was last seen, and an error unless it has succeeded.
func (c *call) await(last rolloutAnswer, w *waiting) (rolloutAnswer, error) {
	ctx, cancel := w.limit(c.Context())
	defer cancel()
	last, err := c.poll(ctx, last)
	c.log.EndProgress()
	switch {
	case err != nil && ctx.Err() != nil:
		c.PrintErrf("No longer waiting. Rollout %d of %s goes on; rollcall rollout cancel stops it.\n", last.Value.Version, last.Value.Key())
		if last.Value.Wait != nil && last.Value.Wait.For == rollout.ForTurn {
			c.PrintErrf("It is queued behind another, so give its number: rollcall rollout cancel %s %d\n", c.argumentsFor(last.Value.Key()), last.Value.Version)
		}
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return last, exitStatus(exitTimedOut)
		}
		return last, exitStatus(1)
	case err == nil && last.Value.Phase != rollout.Succeeded:
		return last, exitStatus(exitRolloutFailed)
	}
	return last, err
}

func (c *call) poll(ctx context.Context, last rolloutAnswer) (rolloutAnswer, error) {
	request := client.Get(last.Value.Environment, nodeSetsList, last.Value.NodeSet, "rollouts", strconv.Itoa(last.Value.Version))
	for answered, pause := time.Now(), pollEvery; ; {
		if c.log.Progress(&last.Value); !last.Value.Phase.Active() {
			return last, nil
		}
		select {
		case <-ctx.Done():
			return last, ctx.Err()
		case <-time.After(pause):
		}
		asked := time.Now()
		next, err := client.Call[rollout.Rollout](ctx, c.server, request)
		if err == nil {
			// A large rollout is slow to send, so it is asked for less often.
			last, answered, pause = next, time.Now(), max(pollEvery, 5*time.Since(asked))
		} else if !errors.Is(err, client.ErrUnavailable) || time.Since(answered) > outlasts {
			return last, err
		}
	}
}
