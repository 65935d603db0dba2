package ansible

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"rollcall/domain/rollout"
)

const (
	supervisorName = "rollcall-supervisor"
	// firstBeatWithin covers a server that stalls right after starting us.
	firstBeatWithin = 10 * time.Second
	// graceTime lets Ansible 2.19 and later stop their workers, which leave its process group.
	graceTime = time.Second
	// exitCommandFailed is the supervisor's status when its command ended by itself, with another than 0.
	exitCommandFailed = 3
	exitLapsed        = 4
)

var errDismissed = errors.New("the rollout was cancelled, or the server stopped")

// Supervise returns at once, unless Runner started this process as a supervisor.
// Call it first in main, and in the TestMain of tests that run playbooks.
//
// Killing ansible-playbook alone leaves its workers changing hosts. The
// supervisor ends them all when the server closes its pipe or dies, or when the
// deadline that the server last wrote to that pipe has passed.
func Supervise() {
	if os.Args[0] != supervisorName {
		return
	}
	temporary, sockets, command := os.Args[1:4], os.Args[2], os.Args[4:]
	// Ansible's output has nowhere to go once the server is dead, and we must outlive that.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	adoptOrphans()
	err := runGroup(whileBeating(ctx, os.Stdin), command)
	stop()
	closeConnections(sockets)
	switch {
	case err == nil:
		os.Exit(0)
	case errors.Is(err, errCommandFailed):
		os.Exit(exitCommandFailed)
	}
	killOrphans()
	// The server may be gone, and then nobody else removes the keys.
	for _, path := range temporary {
		_ = os.RemoveAll(path) // the next start sweeps what is left
	}
	fmt.Fprintln(os.Stderr, "Stopped Ansible:", err)
	if errors.Is(err, rollout.ErrLapsed) {
		os.Exit(exitLapsed)
	}
	os.Exit(1)
}

// whileBeating returns a context that ends with the pipe, or at the last deadline read from it.
func whileBeating(ctx context.Context, pipe io.Reader) context.Context {
	ctx, cancel := context.WithCancelCause(ctx)
	lapse := time.AfterFunc(firstBeatWithin, func() { cancel(rollout.ErrLapsed) })
	go func() {
		for lines := bufio.NewScanner(pipe); lines.Scan(); {
			if deadline, err := strconv.ParseInt(lines.Text(), 10, 64); err == nil {
				lapse.Reset(time.Until(time.UnixMilli(deadline)))
			}
		}
		cancel(errDismissed)
	}()
	return ctx
}

// runGroup runs a command in a process group of its own.
func runGroup(ctx context.Context, command []string) error {
	child := exec.CommandContext(ctx, command[0], command[1:]...)
	child.Stdout, child.Stderr, child.ExtraFiles = os.Stdout, os.Stderr, []*os.File{os.NewFile(3, "events"), os.NewFile(4, "turns")}
	child.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	child.Cancel = func() error { return syscall.Kill(-child.Process.Pid, syscall.SIGTERM) }
	child.WaitDelay = graceTime
	if err := child.Start(); err != nil {
		return err
	}
	err := child.Wait()
	switch {
	case ctx.Err() == nil && child.ProcessState.Success():
		return nil
	case ctx.Err() == nil && child.ProcessState.Exited():
		return errCommandFailed
	}
	_ = syscall.Kill(-child.Process.Pid, syscall.SIGKILL) // fails if nothing is left
	return cmp.Or(context.Cause(ctx), err)
}

// closeConnections ends ssh's shared connections, which run as daemons outside the group.
func closeConnections(folder string) {
	entries, _ := os.ReadDir(folder) // without the folder there are none
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	var closing errgroup.Group
	closing.SetLimit(maxForks)
	for _, entry := range entries {
		socket := filepath.Join(folder, entry.Name())
		// Those of a sandbox have ended with it, and starting ssh to find that out takes a while.
		if connection, err := new(net.Dialer).DialContext(ctx, "unix", socket); err == nil {
			connection.Close()
			closing.Go(exec.CommandContext(ctx, "ssh", "-F", os.DevNull, "-S", socket, "-O", "exit", "unused").Run)
		}
	}
	_ = closing.Wait() // one that does not answer ends by itself within a minute
}
