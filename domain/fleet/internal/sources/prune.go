package sources

import (
	"context"
	"slices"
	"time"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
)

// unpinnedFor spares what was fetched for an edit that has yet to be saved.
const unpinnedFor = 24 * time.Hour

// RepositoryPruner is for Repositories that keep copies.
type RepositoryPruner interface {
	// Prune keeps the pinned commits, which are given by their repositories' URLs, and
	// whatever it has fetched since a moment. It may delete all else.
	Prune(ctx context.Context, pinned map[string][]string, before time.Time) error
}

// PruneMoves deletes the history of tags that is older than the server's retention.
func (c *Core) PruneMoves(ctx context.Context) error {
	if c.config.Retention.History == 0 {
		return nil
	}
	before := c.config.Now().Add(-c.config.Retention.History)
	return c.config.Store.Update(ctx, func(tx state.Tx) error { return tx.DeleteMoves(ctx, before) })
}

// PruneMirrors deletes this server's copies of the commits that nothing can run any more.
func (c *Core) PruneMirrors(ctx context.Context) error {
	pruner, keepsCopies := c.config.Repositories.(RepositoryPruner)
	if !keepsCopies {
		return nil
	}
	pinned := pins{}
	err := c.config.Store.View(ctx, func(tx state.Tx) error {
		if err := c.addCurrentPins(ctx, tx, pinned); err != nil {
			return err
		}
		if err := pinned.addSaved(ctx, tx); err != nil {
			return err
		}
		return pinned.addStored(ctx, tx)
	})
	if err != nil {
		return err
	}
	return pruner.Prune(ctx, pinned, c.config.Now().Add(-unpinnedFor))
}

// pins are commits, by the URL of their repository.
type pins map[string][]string

func (p pins) add(url, commit string) {
	if commit != "" && !slices.Contains(p[url], commit) {
		p[url] = append(p[url], commit)
	}
}

func (c *Core) addCurrentPins(ctx context.Context, tx state.Tx, pinned pins) error {
	docs, err := c.library.AllOf(ctx, tx, document.KindPlaybook, "")
	for _, doc := range docs {
		if !IsInGit(doc) {
			continue
		}
		reading, err := tx.Reading(ctx, doc.Metadata.Name)
		if err != nil {
			return err
		}
		pinned.add(doc.Spec.(*document.Playbook).Git.URL, reading.ID)
	}
	return err
}

// addStored adds the commits of rollouts and jobs, of node sets, and of what machines have or have left.
func (p pins) addStored(ctx context.Context, tx state.Tx) error {
	shared, err := tx.SharedInUse(ctx)
	if err != nil {
		return err
	}
	shipped, err := tx.AllFrozen(ctx)
	if err != nil {
		return err
	}
	for _, frozen := range shipped {
		if job := frozen.Playbook; job != nil && job.Git != nil {
			p.add(job.Git.URL, job.Git.Commit)
		}
		parts, err := blob.ReadList(ctx, tx, frozen.Revision)
		if err != nil {
			return err
		}
		shared = append(shared, parts[0])
	}
	slices.Sort(shared)
	for _, hash := range slices.Compact(shared) {
		stored, err := revisions.ReadShared(ctx, tx, hash)
		if err != nil {
			return err
		}
		for _, playbook := range revisions.PlaybooksInGit(stored) {
			p.add(playbook.Git.URL, playbook.Git.Commit)
		}
	}
	return nil
}
