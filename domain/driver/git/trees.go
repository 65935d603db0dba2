package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rollcall/domain/fault"
	"rollcall/domain/revision"
)

// The limits of a commit that Open reads.
const (
	mostFiles   = 100_000
	largestTree = 512 << 20
	// longestListing stops git early on a few trees that repeat each other into billions of files.
	longestListing = mostFiles * 320
)

var headBranch = regexp.MustCompile(`(?m)^ref: refs/heads/(\S+)\tHEAD$`)

// Describe tells of a commit, and of those between an earlier one, which may be "", and it.
func (m *Mirrors) Describe(ctx context.Context, repository revision.Repository, commit, since string) (push revision.Push, _ error) {
	remote, err := m.connect(ctx, repository)
	if err != nil {
		return push, err
	}
	defer remote.close()
	head, err := remote.ask(ctx, answerWithin, "ls-remote", "--symref", "--", remote.address, "HEAD")
	if err != nil {
		return push, err
	}
	if found := headBranch.FindStringSubmatch(head); found != nil {
		push.DefaultBranch = found[1]
	}
	const people = "%an%n%ae%n%cn%n%ce"
	tip, err := remote.git(ctx, "log", "--max-count=1", "--format=%an <%ae>%n%s%n"+people, commit, "--")
	if err != nil {
		return push, err
	}
	earlier := ""
	if since != "" {
		if earlier, err = remote.git(ctx, "log", "--ignore-missing", "--format="+people, commit, "^"+since, "--"); err != nil {
			return push, err
		}
	}
	lines := strings.Split(strings.ToValidUTF8(tip+earlier, ""), "\n")
	push.Author, push.Subject = fmt.Sprintf("%.200s", lines[0]), fmt.Sprintf("%.200s", lines[1])
	distinct := map[string]bool{}
	for _, person := range lines[2:] {
		distinct[person] = true
	}
	push.People = slices.Sorted(maps.Keys(distinct))
	return push, nil
}

// Open lends read a commit's files. It refuses a commit that is too large, or has a link that leads out of it.
func (m *Mirrors) Open(ctx context.Context, repository revision.Repository, commit string, read func(fs.FS) error) error {
	whole, err := m.whole(ctx, repository, commit)
	if err != nil {
		return err
	}
	if err := m.mirrorOf(repository).checkSize(ctx, whole); err != nil {
		return err
	}
	private, err := os.MkdirTemp("", "rollcall-git-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(private)
	folder := filepath.Join(private, "tree")
	if err := os.Mkdir(folder, 0o700); err != nil {
		return err
	}
	if err := m.Checkout(ctx, repository, commit, folder); err != nil {
		return fault.New(fault.Invalid, "%.600s", strings.ReplaceAll(err.Error(), folder+"/", ""))
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := checkLinks(root); err != nil {
		return err
	}
	return read(root.FS())
}

// checkSize asks only the mirror, so that nothing of a commit that is too large reaches the disk a second time.
func (m *mirror) checkSize(ctx context.Context, tree string) error {
	tooMany := fault.New(fault.TooLarge, "The commit has more than the limit of %d files; move what Ansible does not need to another repository.", mostFiles)
	m.longestOutput = longestListing
	listing, err := m.git(ctx, "ls-tree", "-r", "-t", "-z", "--long", tree)
	if errors.Is(err, errOutputTooLong) {
		return tooMany
	}
	files, total, largest, largestSize := 0, 0, "", 0
	for entry := range strings.SplitSeq(listing, "\x00") {
		details, file, _ := strings.Cut(entry, "\t")
		size, notFile := strconv.Atoi(details[strings.LastIndexByte(details, ' ')+1:])
		if notFile != nil {
			continue
		}
		files, total = files+1, total+size
		if size > largestSize {
			largest, largestSize = file, size
		}
	}
	switch {
	case files > mostFiles:
		return tooMany
	case total > largestTree:
		return fault.New(fault.TooLarge, "The commit's files are larger than the limit of %d MiB; move the large ones, such as %.200s, out of Git.",
			largestTree>>20, largest)
	}
	return err
}

// checkLinks lets a link lead to nothing, as long as that is inside.
func checkLinks(root *os.Root) error {
	var report fault.Report
	err := fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() != fs.ModeSymlink {
			return err
		}
		if _, err := root.Stat(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			report.Errorf(fault.Position{File: name}, "this symbolic link leads outside the repository, or in a circle; commit the file itself, or remove the link")
		}
		return nil
	})
	if err != nil {
		return err
	}
	return report.Err()
}

var errOutputTooLong = errors.New("git's output is too long")

// cappedOutput ends a command that writes more than limit, unless that is 0.
type cappedOutput struct {
	text    strings.Builder
	limit   int
	overran bool
}

func (c *cappedOutput) Write(more []byte) (int, error) {
	if c.overran = c.limit > 0 && c.text.Len()+len(more) > c.limit; c.overran {
		return 0, errOutputTooLong
	}
	return c.text.Write(more)
}
