package fleet

import (
	"context"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
)

// VersionQuery asks for versions of the shared documents and those of one environment.
type VersionQuery struct {
	Environment string
	// Name and Author are found in any part of the whole, in any letter case.
	Name, Author string
	// From and Until bound when the version was saved, unless they are zero.
	From, Until time.Time
	// Current leaves out earlier versions, and deleted documents.
	Current bool
}

// LogSearch asks for the newest lines of a rollout's log that match.
type LogSearch struct {
	// Output asks for what is said of the whole run, instead of the results of tasks.
	Output bool
	// Machine, if set, leaves out the others.
	Machine string
	// Text is found in the machine's name, the task, its status or what it said, in any letter case.
	Text string
	// SkipDiffs keeps Text from being found in what rollout.Line.WithoutDiff hides.
	SkipDiffs bool
}

// HistoryTx searches what has happened.
type HistoryTx interface {
	// FindVersions returns the newest first, and only what the reader may see.
	FindVersions(ctx context.Context, query VersionQuery, reader access.Actor, page paging.Request) (paging.Page[Version], error)
	// FindLines returns the newest first.
	FindLines(ctx context.Context, r *rollout.Rollout, search LogSearch, page paging.Request) (paging.Page[rollout.Line], error)
}

// FindVersions lists who saved what, newest first.
func (s *Service) FindVersions(ctx context.Context, query VersionQuery, page paging.Request) (paging.Page[Version], error) {
	return view(ctx, s, anywhere, func(tx Tx) (paging.Page[Version], error) {
		return tx.FindVersions(ctx, query, access.ActorOf(ctx), page)
	})
}

// SearchLog returns one page of a rollout's log, newest first.
func (s *Service) SearchLog(ctx context.Context, set document.Key, version int, search LogSearch, page paging.Request) (paging.Page[rollout.Line], error) {
	return view(ctx, s, set, func(tx Tx) (paging.Page[rollout.Line], error) {
		record, err := tx.Rollout(ctx, set, version)
		if err != nil {
			return paging.Page[rollout.Line]{}, err
		}
		search.SkipDiffs = search.SkipDiffs || !seesDiffs(ctx, set)
		found, err := tx.FindLines(ctx, &record.Rollout, search, page)
		hideDiffs(ctx, &record.Rollout, found.Items)
		return found, err
	})
}

// Text returns a version of a document or, for 0, the current one, with its
// masked YAML. That of a deletion is empty. It costs far less than Document.
func (s *Service) Text(ctx context.Context, key document.Key, number int) (version Version, text string, err error) {
	content, err := view(ctx, s, key, func(tx Tx) (content []byte, err error) {
		if version, err = tx.Version(ctx, key, number); err != nil || version.Deleted {
			return nil, err
		}
		return blob.Read(ctx, tx, version.Text)
	})
	return version, string(content), err
}

// Restore saves an earlier version of a document again, with the secret values that it had.
func (s *Service) Restore(key document.Key, number int) Edit {
	return Edit{target: key, change: func(ctx context.Context, tx Tx, _ *fault.Report) (change, error) {
		version, err := tx.Version(ctx, key, number)
		if err != nil {
			return change{}, err
		}
		stored, err := s.open(ctx, tx, version)
		return change{put: []*document.Document{stored.Document}}, err
	}}
}
