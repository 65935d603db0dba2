package git

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/revision"
)

const (
	// wholeRefs has, under the ID of each commit with submodules, a tree that holds their files too.
	wholeRefs     = "refs/whole/"
	maxSubmodules = 100
	gitlinkMode   = "160000"
)

// submodule is a commit of another repository, at a path of the outermost one.
type submodule struct{ path, url, commit string }

// whole returns what names all files of a commit that the mirror has, those of its submodules
// included. Their commits are fetched into the same mirror, and so last as long as this one.
func (m *Mirrors) whole(ctx context.Context, repository revision.Repository, commit string) (tree string, _ error) {
	if repository.SkipSubmodules {
		return commit, nil
	}
	mirror, ref := m.mirrorOf(repository), wholeRefs+commit
	if _, err := mirror.git(ctx, "cat-file", "-e", commit+":.gitmodules"); err != nil {
		return commit, ctx.Err()
	}
	if tree, err := mirror.git(ctx, "rev-parse", "--verify", "--quiet", ref); err == nil {
		return strings.TrimSpace(tree), nil
	}
	submodules, err := m.fetchSubmodules(ctx, repository, commit)
	if err != nil {
		return "", err
	}
	defer m.lock(mirror.folder)()
	if tree, err = mirror.graft(ctx, commit, submodules); err != nil {
		return "", fmt.Errorf("add the submodules of commit %.10s: %w", commit, err)
	}
	_, err = mirror.git(ctx, "update-ref", ref, tree)
	return tree, err
}

// fetchSubmodules returns those of a commit and theirs, each before those within it.
func (m *Mirrors) fetchSubmodules(ctx context.Context, repository revision.Repository, commit string) ([]submodule, error) {
	mirror := m.mirrorOf(repository)
	found := []submodule{{url: repository.URL, commit: commit}}
	for i := 0; i < len(found); i++ {
		if err := m.fetchSubmodule(ctx, repository, found[i]); fault.IsRefusal(err) {
			return nil, fault.New(fault.Invalid, "submodule %.200s: %v. To do without submodules, set git.skipSubmodules", found[i].path, err)
		} else if err != nil {
			return nil, err
		}
		if err := m.mirrorOf(repository).checkSize(ctx, found[i].commit); err != nil {
			return nil, err
		}
		inner, err := mirror.submodulesOf(ctx, found[i])
		if err != nil {
			return nil, err
		}
		if found = append(found, inner...); len(found) > 1+maxSubmodules {
			return nil, fault.New(fault.Invalid, "commit %.10s has more than %d submodules; list some in requirements.yml instead", commit, maxSubmodules)
		}
	}
	return found[1:], nil
}

func (m *Mirrors) fetchSubmodule(ctx context.Context, repository revision.Repository, sub submodule) error {
	mirror := m.mirrorOf(repository)
	if mirror.hasAllOf(ctx, sub.commit) {
		return nil
	}
	if (&document.Git{URL: sub.url}).IsPlaceholder() {
		return fault.New(fault.Invalid, "%s is an address for examples, so it is not contacted", sub.url)
	}
	remote, err := m.connectTo(ctx, repository, sub.url)
	if err != nil {
		return err
	}
	defer remote.close()
	if _, err := remote.list(ctx); err != nil {
		return err
	}
	// Not every server gives out a commit by its ID alone.
	if m.fetch(ctx, remote, sub.commit) == nil {
		return nil
	}
	into := "refs/submodules/" + shortHash(sub.url)
	if err := m.fetchRefs(ctx, remote, "+refs/heads/*:"+into+"/heads/*", "+refs/tags/*:"+into+"/tags/*"); err != nil {
		return err
	}
	if !mirror.hasAllOf(ctx, sub.commit) {
		return fault.New(fault.Invalid, "%s has no commit %.10s; push it", sub.url, sub.commit)
	}
	return nil
}

// hasAllOf reports whether a commit is there with its files, which after a fetch that was cut short it may not be.
func (m *mirror) hasAllOf(ctx context.Context, commit string) bool {
	_, err := m.git(ctx, "rev-list", "--quiet", "--objects", "--no-walk", commit)
	return err == nil
}

// submodulesOf returns those that git submodule update would check out.
func (m *mirror) submodulesOf(ctx context.Context, parent submodule) ([]submodule, error) {
	listing, err := m.git(ctx, "ls-tree", "-r", "-z", parent.commit)
	if err != nil {
		return nil, err
	}
	config, _ := m.git(ctx, "config", "--null", "--list", "--no-includes", "--blob", parent.commit+":.gitmodules") // without the file there are none
	settings, sections := map[string]string{}, map[string]string{}
	for entry := range strings.SplitSeq(config, "\x00") {
		key, setting, _ := strings.Cut(entry, "\n")
		settings[key] = setting
		if section, isPath := strings.CutSuffix(key, ".path"); isPath {
			sections[path.Clean(setting)] = section
		}
	}
	var found []submodule
	for entry := range strings.SplitSeq(listing, "\x00") {
		details, place, _ := strings.Cut(entry, "\t")
		commit, isLink := strings.CutPrefix(details, gitlinkMode+" commit ")
		address := settings[sections[place]+".url"]
		if isLink && address != "" && settings[sections[place]+".update"] != "none" {
			found = append(found, submodule{path: path.Join(parent.path, place), url: resolveURL(parent.url, address), commit: commit})
		}
	}
	return found, nil
}

// resolveURL reads an address such as ../role.git from within that of the repository which names it.
func resolveURL(parent, address string) string {
	if !strings.HasPrefix(address, "./") && !strings.HasPrefix(address, "../") {
		return address
	}
	if full, err := url.Parse(parent); err == nil && strings.Contains(parent, "://") {
		return full.JoinPath(address).String()
	}
	if host, place, isShort := strings.Cut(parent, ":"); isShort && !filepath.IsAbs(parent) {
		return host + ":" + path.Join(place, address)
	}
	return path.Join(parent, address)
}

// graft returns the tree of a commit with that of each submodule in its place.
func (m mirror) graft(ctx context.Context, commit string, submodules []submodule) (tree string, _ error) {
	scratch, err := os.MkdirTemp("", "rollcall-git-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	m.environment = append(slices.Clip(m.environment), "GIT_INDEX_FILE="+filepath.Join(scratch, "index"), "GIT_WORK_TREE="+scratch)
	steps := [][]string{{"read-tree", commit}}
	for _, sub := range submodules {
		steps = append(steps, []string{"update-index", "--force-remove", "--", sub.path}, []string{"read-tree", "--prefix=" + sub.path + "/", sub.commit})
	}
	for _, step := range steps {
		if _, err := m.git(ctx, step...); err != nil {
			return "", err
		}
	}
	tree, err = m.git(ctx, "write-tree")
	return strings.TrimSpace(tree), err
}
