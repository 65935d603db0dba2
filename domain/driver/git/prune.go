package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	pinnedRefs = "refs/pinned/"
	// discarded ends the name of a mirror that is being deleted, so that half of one is never used.
	discarded     = ".discarded"
	commitsAtOnce = 1000
)

// Prune keeps the pinned commits, which are given by their repositories' URLs, and whatever was
// fetched since a moment. It deletes other commits and mirrors, but no host key that it has learnt.
func (m *Mirrors) Prune(ctx context.Context, pinned map[string][]string, before time.Time) error {
	entries, err := os.ReadDir(m.Folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	commits := map[string][]string{}
	for url, ids := range pinned {
		commits[m.folderOf(url)] = ids
	}
	for _, entry := range entries {
		switch folder := filepath.Join(m.Folder, entry.Name()); filepath.Ext(folder) {
		case discarded:
			err = errors.Join(err, os.RemoveAll(folder))
		case mirrorSuffix:
			if failure := m.prune(ctx, folder, commits[folder], before); failure != nil {
				err = errors.Join(err, fmt.Errorf("prune the mirror %s: %w", folder, failure))
			}
		}
	}
	return err
}

func (m *Mirrors) prune(ctx context.Context, folder string, pinned []string, before time.Time) error {
	defer m.lock(folder)()
	if len(pinned) > 0 {
		return newMirror(folder).keepOnly(ctx, pinned, before)
	}
	// Resolve touches the folder.
	info, err := os.Stat(folder)
	if err != nil || info.ModTime().After(before) {
		return err
	}
	if err := os.Rename(folder, folder+discarded); err != nil {
		return err
	}
	return os.RemoveAll(folder + discarded)
}

// keepOnly gives each pinned commit a ref, deletes the other refs, and lets git collect what that frees.
func (m *mirror) keepOnly(ctx context.Context, pinned []string, before time.Time) error {
	listed, err := m.git(ctx, "for-each-ref", "--format=%(refname)")
	if err != nil {
		return err
	}
	unwanted := map[string]bool{}
	for ref := range strings.FieldsSeq(listed) {
		unwanted[ref] = true
	}
	for some := range slices.Chunk(pinned, commitsAtOnce) {
		// Another server may have fetched some that this one has not.
		present, err := m.git(ctx, append([]string{"rev-list", "--no-walk", "--ignore-missing"}, some...)...)
		if err != nil {
			return err
		}
		for commit := range strings.FieldsSeq(present) {
			delete(unwanted, wholeRefs+commit)
			if unwanted[pinnedRefs+commit] {
				delete(unwanted, pinnedRefs+commit)
			} else if _, err := m.git(ctx, "update-ref", pinnedRefs+commit, commit); err != nil {
				return err
			}
		}
	}
	for ref := range unwanted {
		if _, err := m.git(ctx, "update-ref", "-d", ref); err != nil {
			return err
		}
	}
	_, err = m.git(ctx, "gc", "--quiet", "--prune="+before.UTC().Format(time.RFC3339))
	return err
}
