package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"rollcall/domain/driver/ansible"
	"rollcall/domain/driver/git"
	"rollcall/store"
)

// Verdict is how a check came out.
type Verdict string

// The verdicts.
const (
	Sound    Verdict = "ok"
	Doubtful Verdict = "warning"
	Faulty   Verdict = "fault"
)

// Finding is the result of one check. Unless it is sound, its text has the remedy.
type Finding struct {
	Subject string
	Verdict Verdict
	Text    string
}

type check func(context.Context) (Verdict, string)

// Examine checks what a server needs, and changes nothing. One may be running.
func Examine(ctx context.Context, config Config) iter.Seq[Finding] {
	return func(yield func(Finding) bool) {
		for _, c := range []struct {
			subject string
			check   check
		}{
			{"Settings", config.examineSettings},
			{"Ansible", program("ansible-core", "ansible-playbook", "--version")},
			{"SSH", program("openssh-client", "ssh", "-V")},
			{"sshpass", examineSSHPass},
			{"Git", examineGit},
			{"Sandbox", config.examineSandbox},
			{"Data folder", config.examineFolder},
			{"Database", config.examineDatabase},
		} {
			verdict, text := c.check(ctx)
			if !yield(Finding{c.subject, verdict, strings.Join(strings.Fields(text), " ")}) {
				return
			}
		}
	}
}

func (c Config) examineSettings(context.Context) (Verdict, string) {
	if err := c.check(); err != nil {
		return Faulty, err.Error()
	}
	return Sound, "they agree with each other"
}

func installing(debianPackage string) string {
	if runtime.GOOS == "darwin" {
		return "brew install " + strings.TrimSuffix(strings.TrimSuffix(debianPackage, "-core"), "-client")
	}
	return "sudo apt-get install " + debianPackage + " (Debian, Ubuntu)"
}

// program checks that one starts, and gives the first line that it prints.
func program(debianPackage, name string, args ...string) check {
	return func(ctx context.Context) (Verdict, string) {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		home, err := os.MkdirTemp("", "rollcall-doctor-")
		if err != nil {
			return Faulty, fmt.Sprintf("%v; set TMPDIR to a folder that this user can write to", err)
		}
		defer os.RemoveAll(home)
		command := exec.CommandContext(ctx, name, args...)
		command.Env, command.WaitDelay = append(os.Environ(), "ANSIBLE_HOME="+home, "LC_ALL="+ansible.Locale()), time.Second
		said, err := command.CombinedOutput()
		lines := strings.Split(strings.TrimSpace(string(said)), "\n")
		switch {
		case errors.Is(err, exec.ErrNotFound):
			return Faulty, fmt.Sprintf("%s is not on PATH; install it with: %s", name, installing(debianPackage))
		case err != nil:
			return Faulty, fmt.Sprintf("%s does not run (%s); remove it, and install it again with: %s", command.Path, cmp.Or(lines[len(lines)-1], err.Error()), installing(debianPackage))
		}
		return Sound, lines[0]
	}
}

func examineSSHPass(ctx context.Context) (Verdict, string) {
	verdict, text := program("sshpass", "sshpass", "-V")(ctx)
	if verdict != Sound {
		return Doubtful, text + ". Only hosts that take a password need it"
	}
	return verdict, text
}

func examineGit(ctx context.Context) (Verdict, string) {
	verdict, text := program("git", "git", "version")(ctx)
	if err := git.CheckVersion(text); verdict == Sound && err != nil {
		return Faulty, err.Error()
	}
	return verdict, text
}

func (c Config) examineSandbox(ctx context.Context) (Verdict, string) {
	const exposed = "playbooks can read the database and its key"
	if c.Uncontained {
		return Doubtful, "it is turned off, so " + exposed + "; leave out --no-sandbox to confine them"
	}
	// A runner clears its folder of earlier runs, which in the server's own may be under way.
	folder, err := os.MkdirTemp("", "rollcall-doctor-")
	if err != nil {
		return Faulty, fmt.Sprintf("%v; set TMPDIR to a folder that this user can write to", err)
	}
	defer os.RemoveAll(folder)
	c.Data, c.Logger = folder, slog.New(slog.DiscardHandler)
	_, uncontained, err := newRunner(ctx, c)
	switch {
	case err != nil:
		return Faulty, err.Error() + "; create that folder, or leave it out"
	case strings.HasPrefix(uncontained, "bwrap failed"):
		return Faulty, uncontained + "; allow this user to create them, or accept with --no-sandbox that " + exposed
	case uncontained != "":
		return Faulty, uncontained + "; or accept with --no-sandbox that " + exposed
	}
	return Sound, "bubblewrap confines Ansible"
}

func (c Config) examineFolder(context.Context) (Verdict, string) {
	const littleRoom = 256 << 20
	folder, _ := filepath.Abs(c.Data)
	info, err := os.Stat(folder)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return examineNewFolder(folder)
	case err != nil:
		return Faulty, fmt.Sprintf("%v; run this as the server's user, or name another folder with --data", err)
	case !info.IsDir():
		return Faulty, folder + " is a file; name a folder with --data"
	}
	for _, name := range []string{"", "lock", "rollcall.db", "rollcall.db-wal", "rollcall.db-shm", "git", nodeSetsFolder} {
		path := filepath.Join(folder, name)
		if err := unix.Access(path, unix.R_OK|unix.W_OK); err != nil && !errors.Is(err, unix.ENOENT) {
			return Faulty, fmt.Sprintf("this user cannot read and write %s (%v); run this as the server's user, or give that user the folder: sudo chown -R USER %s", path, err, folder)
		}
	}
	var disk unix.Statfs_t
	if err := unix.Statfs(folder, &disk); err != nil {
		return Faulty, fmt.Sprintf("%s: %v; check its file system", folder, err)
	}
	free := disk.Bavail * uint64(disk.Bsize) //nolint:gosec // a size
	switch owner := int(info.Sys().(*syscall.Stat_t).Uid); {
	case free < littleRoom:
		return Faulty, fmt.Sprintf("%s has only %s free; make room, or keep less with --keep-logs and --keep-history", folder, humanize.IBytes(free))
	case info.Mode().Perm()&0o007 != 0:
		return Doubtful, fmt.Sprintf("other users can look into %s; close it with: chmod 700 %[1]s", folder)
	case owner != os.Geteuid():
		return Doubtful, fmt.Sprintf("%s is another user's, for whom these checks may come out differently; run them with: sudo -u '#%d' rollcall doctor", folder, owner)
	}
	return Sound, fmt.Sprintf("%s, with %s free", folder, humanize.IBytes(free))
}

func examineNewFolder(folder string) (Verdict, string) {
	parent := filepath.Dir(folder)
	for errors.Is(unix.Access(parent, unix.F_OK), unix.ENOENT) {
		parent = filepath.Dir(parent)
	}
	if unix.Access(parent, unix.W_OK) != nil {
		return Faulty, fmt.Sprintf("this user cannot create %s; name another folder with --data, or create it: sudo install -d -m 700 -o USER %[1]s", folder)
	}
	return Doubtful, folder + " does not exist, so the server will create it; if you have a server already, name its folder with --data"
}

func (c Config) examineDatabase(ctx context.Context) (Verdict, string) {
	health, err := store.Examine(ctx, c.location())
	switch {
	case err != nil:
		return Faulty, err.Error()
	case health.Root == nil:
		if _, _, err := readKey(c.Key, c.keyFile()); err != nil && !errors.Is(err, errNoKey) && !errors.Is(err, syscall.ENOTDIR) {
			return Faulty, err.Error()
		}
		return Sound, "there is none yet; the server will create it"
	}
	if _, err := openRoot(health.Root, c); errors.Is(err, fs.ErrPermission) {
		return Faulty, err.Error() + "; let the server's user read it"
	} else if err != nil {
		return Faulty, err.Error()
	}
	if health.Outdated {
		return Doubtful, fmt.Sprintf("the next start will upgrade %s; first keep a copy, with rollcall backup", c.location())
	}
	return Sound, fmt.Sprintf("%s answers, and the key opens it", c.location())
}
