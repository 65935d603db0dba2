// Package ansible runs ansible-playbook and reports what it does.
//
// Each series of runs has a private folder, a clean environment and a supervisor,
// which is this same program started again: see Supervise.
package ansible

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"rollcall/domain/rollout"
)

// Runner implements rollout.Runner.
type Runner struct {
	home string
	// prefix starts the name of this runner's temporary folders, and no other's.
	prefix string
	// getenv reads the server's environment.
	getenv func(name string) string
	// sandbox is the start of a command line of bwrap, or nil; see Contain.
	sandbox []string
}

// New returns a runner that keeps each node set's inventory_dir under home. It
// removes what earlier runs with that home left behind, so there must be no other.
func New(home string) (*Runner, error) {
	home, err := filepath.Abs(home)
	if err != nil {
		return nil, err
	}
	runner := &Runner{home: home, prefix: "rollcall-" + shortHash(home)[:8] + "-", getenv: os.Getenv}
	leftovers := runner.unusedRequirements()
	for _, parent := range []string{os.TempDir(), socketParent, filepath.Join(home, "*", "*")} {
		found, _ := filepath.Glob(filepath.Join(parent, runner.prefix+"*")) // a malformed pattern matches nothing of ours
		leftovers = append(leftovers, found...)
	}
	for _, leftover := range leftovers {
		if err := os.RemoveAll(leftover); err != nil && !errors.Is(err, os.ErrPermission) {
			return nil, fmt.Errorf("remove the files of an earlier run: %w", err)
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
	single := r.Series()
	defer single.Close()
	return single.Run(ctx, run, report)
}

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}
