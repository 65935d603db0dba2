// Package git reads playbooks from Git repositories, through the git program.
//
// It keeps a mirror of each repository, so a pinned commit outlasts a forced push,
// and a rollout does not depend on the Git server. Only Prune deletes from it.
package git

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"rollcall/domain/fault"
	"rollcall/domain/outbound"
	"rollcall/domain/revision"
)

const (
	// answerWithin bounds the first request, so that a wrong address is refused quickly.
	answerWithin = 10 * time.Second
	fetchWithin  = 5 * time.Minute
	mirrorSuffix = ".git"
	// largestFetch bounds a download, history included, since a commit's size shows only once it has arrived.
	largestFetch = 2 << 30
)

var commitID = regexp.MustCompile(`^[0-9a-fA-F]{7,40}$`)

// Mirrors holds the server's copies of repositories.
type Mirrors struct {
	Folder string
	// AllowedPaths are the folders of the server in which repositories may be read.
	AllowedPaths outbound.Folders
	Guard        outbound.Guard
	// LargestFetch is how many bytes one fetch may bring. By default it is 2 GiB.
	LargestFetch int64

	fetching     sync.Map    // a *sync.Mutex for each mirror
	recentEnough atomic.Bool // set once git is known to be
}

// Resolve returns the commit at the repository's ref, which the mirror then has with its submodules.
// The error is fault.NotFound if the repository answers, but lacks the ref.
func (m *Mirrors) Resolve(ctx context.Context, repository revision.Repository) (string, error) {
	commit, err := m.resolve(ctx, repository)
	if err != nil {
		return "", err
	}
	if _, err := m.whole(ctx, repository, commit); err != nil {
		return "", err
	}
	return commit, nil
}

func (m *Mirrors) resolve(ctx context.Context, repository revision.Repository) (string, error) {
	remote, err := m.connect(ctx, repository)
	if err != nil {
		return "", err
	}
	defer remote.close()
	_ = os.Chtimes(remote.folder, time.Time{}, time.Now()) // tells Prune that it is in use, if it exists yet
	refs, err := remote.list(ctx)
	if err != nil {
		return "", err
	}
	name, target := pick(refs, repository.Ref)
	if name == "" && !commitID.MatchString(target) {
		return "", fault.New(fault.NotFound, "%s has no branch or tag %s; correct git.ref, or push it", repository.URL, target)
	}
	if commit, err := remote.commitAt(ctx, target); err == nil {
		return commit, nil
	}
	if err := m.fetch(ctx, remote, name); err != nil {
		return "", err
	}
	commit, err := remote.commitAt(ctx, target)
	if err != nil {
		return "", fault.New(fault.NotFound, "%s has no commit %s on any branch or tag; correct git.ref, or push it", repository.URL, target)
	}
	return commit, nil
}

// pick returns the full name of a ref and what it points at, or "" and the ref itself.
func pick(refs map[string]string, ref string) (name, target string) {
	ref = cmp.Or(ref, "HEAD")
	for _, name := range []string{ref, "refs/heads/" + ref, "refs/tags/" + ref, "refs/" + ref} {
		if target, found := refs[name]; found {
			return name, target
		}
	}
	return "", ref
}

// fetch brings one ref into the mirror, or without a name every branch and tag.
func (m *Mirrors) fetch(ctx context.Context, remote *remote, name string) error {
	if name == "" {
		return m.fetchRefs(ctx, remote, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
	}
	return m.fetchRefs(ctx, remote, "+"+name+":refs/fetched/"+shortHash(name))
}

func (m *Mirrors) fetchRefs(ctx context.Context, remote *remote, refspecs ...string) error {
	defer m.lock(remote.folder)()
	if _, err := remote.git(ctx, "init", "--bare", "--template=", remote.folder); err != nil {
		return err
	}
	remote.largestFile = cmp.Or(m.LargestFetch, largestFetch)
	asOneFile := []string{"-c", "fetch.unpackLimit=1"}
	_, err := remote.ask(ctx, fetchWithin, slices.Concat(asOneFile, []string{"fetch", "--no-tags", "--prune", "--", remote.address}, refspecs)...)
	if err != nil {
		remote.removePartialPacks()
	}
	return err
}

// Read returns what a commit that Resolve returned holds, with the text of one playbook.
func (m *Mirrors) Read(ctx context.Context, repository revision.Repository, commit, playbook string) (revision.Snapshot, error) {
	mirror := m.mirrorOf(repository)
	snapshot := revision.Snapshot{Commit: commit, Files: map[string]string{}}
	tree, err := m.whole(ctx, repository, commit)
	if err != nil {
		return snapshot, err
	}
	snapshot.Submodules = tree != commit
	listing, err := mirror.git(ctx, "ls-tree", "-r", "-z", tree)
	if err != nil {
		return snapshot, err
	}
	for entry := range strings.SplitSeq(listing, "\x00") {
		if content, file, found := strings.Cut(entry, "\t"); found {
			snapshot.Files[file] = content
		}
	}
	if _, found := snapshot.Files[path.Clean(playbook)]; found {
		if snapshot.Playbook, err = mirror.git(ctx, "cat-file", "blob", tree+":"+path.Clean(playbook)); err != nil {
			return snapshot, err
		}
	}
	mayHoldTasks := func(file string, isLink bool) bool { return isLink || revision.MayHoldTasks(file) }
	if snapshot.Texts, err = mirror.texts(ctx, tree, mayHoldTasks); err != nil {
		return snapshot, err
	}
	if snapshot.OtherTexts, err = mirror.texts(ctx, tree, func(file string, isLink bool) bool { return !mayHoldTasks(file, isLink) }); err != nil {
		return snapshot, err
	}
	lines, _ := mirror.git(ctx, "grep", "-hIF", "--all-match", "-e", revision.HostVarsWord, "-e", revision.FactWord, tree) // fails if no file has both
	snapshot.ReadsFacts = revision.ReadsFacts(lines)
	subject, err := mirror.git(ctx, "log", "--max-count=1", "--format=%s", commit)
	snapshot.Subject = fmt.Sprintf("%.200s", strings.ToValidUTF8(strings.TrimSpace(subject), ""))
	return snapshot, err
}

// Checkout fills an empty folder with a commit, which it fetches if the mirror lacks it.
func (m *Mirrors) Checkout(ctx context.Context, repository revision.Repository, commit, folder string) error {
	mirror := m.mirrorOf(repository)
	if _, err := mirror.commitAt(ctx, commit); err != nil {
		remote, err := m.connect(ctx, repository)
		if err != nil {
			return err
		}
		defer remote.close()
		// Not every server gives out a commit by its ID alone.
		if m.fetch(ctx, remote, commit) != nil {
			if err := m.fetch(ctx, remote, ""); err != nil {
				return err
			}
		}
	}
	tree, err := m.whole(ctx, repository, commit)
	if err != nil {
		return err
	}
	index := folder + ".index"
	defer os.Remove(index)
	mirror.environment = append(mirror.environment, "GIT_INDEX_FILE="+index, "GIT_WORK_TREE="+folder)
	if _, err := mirror.git(ctx, "read-tree", "--reset", "-u", tree); err != nil {
		return fmt.Errorf("check out commit %.10s of %s: %w", commit, repository.URL, err)
	}
	return nil
}

func (m *Mirrors) mirrorOf(repository revision.Repository) *mirror {
	return newMirror(m.folderOf(repository.URL))
}

func (m *Mirrors) folderOf(url string) string {
	return filepath.Join(m.Folder, shortHash(url)+mirrorSuffix)
}

// lock lets one fetch or pruning at a time write to a mirror.
func (m *Mirrors) lock(folder string) (unlock func()) {
	lock, _ := m.fetching.LoadOrStore(folder, new(sync.Mutex))
	lock.(*sync.Mutex).Lock()
	return lock.(*sync.Mutex).Unlock
}

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:12])
}
