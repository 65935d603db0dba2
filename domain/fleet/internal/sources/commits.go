package sources

import (
	"context"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/inputs"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/revision"
)

// PlaybookCommit returns the commit that a playbook in Git is at.
func (s *Service) PlaybookCommit(ctx context.Context, name string) (state.Reading, error) {
	key := document.KindPlaybook.Key("", name)
	return permit.View(ctx, s.config.Store, "read a playbook's commit", key, func(tx state.Tx) (state.Reading, error) {
		if _, err := s.core().GitPlaybook(ctx, tx, name); err != nil {
			return state.Reading{}, err
		}
		reading, err := tx.Reading(ctx, name)
		reading.Scan, reading.ExactDigest, reading.InventoryData, reading.Locked = nil, "", nil, nil // only compiling needs them
		return reading, err
	})
}

// GitPlaybook returns a playbook that is kept in Git, or a NotFound fault.
func (c *Core) GitPlaybook(ctx context.Context, tx state.Tx, name string) (*document.Document, error) {
	stored, err := c.library.Current(ctx, tx, document.KindPlaybook.Key("", name))
	if err == nil && !IsInGit(stored.Document) {
		err = fault.New(fault.NotFound, "There is no Playbook %.260q that is kept in Git.", name)
	}
	return stored.Document, err
}

// IsInGit reports whether a document, which may be nil, is a playbook that is kept in Git.
func IsInGit(doc *document.Document) bool {
	return doc != nil && doc.Kind == document.KindPlaybook && doc.Spec.(*document.Playbook).Git != nil
}

// ByRepository returns the names of the playbooks that are kept in Git, by URL.
func ByRepository(docs document.Set) map[string][]string {
	names := map[string][]string{}
	for _, doc := range docs.Sorted(document.KindPlaybook) {
		if git := doc.Spec.(*document.Playbook).Git; git != nil {
			names[git.URL] = append(names[git.URL], doc.Metadata.Name)
		}
	}
	return names
}

// SetsBehind returns the node sets that did not compile when a playbook's commit came, and so have another.
func SetsBehind(ctx context.Context, tx state.Tx, playbook, commit string) (behind []document.Key, _ error) {
	hasAnother := func(p revision.Playbook) bool { return p.Name == playbook && p.Git.Commit != commit }
	referrers, err := tx.Referrers(ctx, document.KindPlaybook.Key("", playbook))
	for _, referrer := range referrers {
		if referrer.Kind != document.KindNodeSet {
			continue
		}
		promoted, err := inputs.Upstream(ctx, tx, referrer.Key)
		if err != nil {
			return nil, err
		}
		if promoted[document.KindPlaybook.Key("", playbook)] {
			continue
		}
		head, err := tx.NodeSet(ctx, referrer.Key)
		if err != nil {
			return nil, err
		}
		saved, err := revisions.ReadShared(ctx, tx, head.Shared)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(revisions.PlaybooksInGit(saved), hasAnother) {
			behind = append(behind, referrer.Key)
		}
	}
	return behind, err
}

// CommitsOf returns the commits of the playbooks among some documents, by name. Fresh readings come before stored ones.
func CommitsOf(ctx context.Context, tx state.Tx, docs document.Set, fresh map[string]state.Reading) (_ map[string]revision.Commit, err error) {
	commits := map[string]revision.Commit{}
	for _, doc := range docs.Sorted(document.KindPlaybook) {
		name, source := doc.Metadata.Name, doc.Spec.(*document.Playbook).SourceKey()
		if source == "" {
			continue
		}
		reading, isFresh := fresh[name]
		if !isFresh {
			reading, err = tx.Reading(ctx, name)
		}
		if err != nil {
			return nil, err
		}
		if reading.SourceKey == source {
			commits[name] = reading.Commit
		}
	}
	return commits, nil
}

// GitPlaybooks returns those of the named documents that are playbooks in Git.
func (c *Core) GitPlaybooks(ctx context.Context, tx state.Tx, named document.References) (document.Set, error) {
	playbooks := document.Set{}
	for key := range named {
		if key.Kind != document.KindPlaybook {
			continue
		}
		stored, err := c.library.Current(ctx, tx, key)
		if err != nil {
			return nil, err
		}
		if IsInGit(stored.Document) {
			playbooks[key] = stored.Document
		}
	}
	return playbooks, nil
}
