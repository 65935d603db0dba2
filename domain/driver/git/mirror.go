package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// mirror runs git in one bare repository, which need not exist yet.
type mirror struct {
	folder      string
	environment []string
	// input is what git reads on its standard input.
	input string
	// longestOutput, unless it is 0, is how much git may write.
	longestOutput int
	// largestFile, unless it is 0, is how large a file git may make.
	largestFile int64
}

// newMirror keeps git from the configuration and credentials of the server's own user.
func newMirror(folder string) *mirror {
	return &mirror{folder: folder, environment: []string{
		"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "GIT_DIR=" + folder, "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0",
	}}
}

// git returns the program's output, or as the error what it complained of.
func (m *mirror) git(ctx context.Context, args ...string) (string, error) {
	line := append([]string{"git", "-c", "gc.auto=0", "-c", "maintenance.auto=false"}, args...)
	if m.largestFile > 0 { // git has no such limit of its own. Without the signal, it says why it failed.
		const blockSize = 512
		line = append([]string{"/bin/sh", "-c", fmt.Sprintf(`trap "" XFSZ; ulimit -f %d 2>/dev/null; exec "$@"`, m.largestFile/blockSize), "sh"}, line...)
	}
	command := exec.CommandContext(ctx, line[0], line[1:]...)
	output := cappedOutput{limit: m.longestOutput}
	var complaint bytes.Buffer
	command.Env, command.Stdout, command.Stderr = m.environment, &output, &complaint
	command.Stdin = strings.NewReader(m.input)
	// Its own session leaves ssh no terminal to prompt on, and lets us end git's helpers with it.
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGTERM) }
	command.WaitDelay = time.Second
	switch err := command.Run(); {
	case output.overran:
		return "", errOutputTooLong
	case err == nil:
		return output.text.String(), nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		return "", errors.New("git is not on the server's PATH; install it with: sudo apt-get install git (Debian, Ubuntu)")
	default:
		return "", errors.New(cmp.Or(strings.TrimSpace(complaint.String()), err.Error()))
	}
}

// removePartialPacks clears up after a fetch that failed, or each new try would take as much of the disk again.
func (m *mirror) removePartialPacks() {
	packs, _ := fs.Glob(os.DirFS(m.folder), "objects/pack/tmp_*") // the pattern is sound
	for _, pack := range packs {
		_ = os.Remove(filepath.Join(m.folder, pack)) // Prune takes what is left
	}
}

// commitAt returns the full ID of a commit, or of the commit that a tag's ID leads to.
func (m *mirror) commitAt(ctx context.Context, id string) (string, error) {
	commit, err := m.git(ctx, "rev-parse", "--verify", "--quiet", id+"^{commit}")
	return strings.TrimSpace(commit), err
}
