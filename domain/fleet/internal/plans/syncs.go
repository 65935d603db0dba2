package plans

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
)

// Sync is a commit of a Repository, read and ready to be planned or saved.
type Sync struct {
	Commit state.Commit
	Line   state.Line
	Spec   *document.Repository
	// Owner must be able to save it, whoever asks for its plan.
	Owner access.Actor
	// Only, unless it is empty, is the one environment that was read.
	Only string
	// Writers are the users who wrote the commits since the saved one.
	Writers []string
	ReadAt  time.Time

	// Documents are the commit's, and any that are saved along with them. Holdings has one for each of the first.
	Documents []*document.Document
	Holdings  []state.Holding
	// Report has what reading them found.
	Report fault.Report
}

// Syncing returns the edit that saves a commit: its documents, and the playbooks of its branch.
func Syncing(sync *Sync) Edit {
	return Edit{sync: sync, change: func(_ context.Context, _ state.Tx, report *fault.Report) (Change, error) {
		report.Include(&sync.Report)
		return Change{put: slices.Clone(sync.Documents)}, nil
	}}
}

// Creating returns an edit that is stale if a document exists by now.
func Creating(edit Edit, key document.Key) Edit {
	edit.target = key
	return edit.From(0)
}

// keys returns those of the commit's documents.
func (s *Sync) keys() map[document.Key]bool {
	keys := make(map[document.Key]bool, len(s.Holdings))
	for _, holding := range s.Holdings {
		keys[holding.Key] = true
	}
	return keys
}

func (s *Sync) concerns(environment string) bool {
	return environment == s.Only || s.Only == "" && slices.Contains(s.Spec.Environments(), environment)
}

// confineSync refuses a change that reaches beyond the repository's environments. A node
// set there that only runs a playbook of the same branch is left for the next poll.
func (d *drafter) confineSync(ctx context.Context, tx state.Tx) error {
	sync := d.edit.sync
	if sync == nil {
		return nil
	}
	environments := sync.Spec.Environments()
	for _, version := range d.Versions {
		if version.Key.Environment != "" {
			continue
		}
		trial := &drafter{Core: d.Core, Draft: &Draft{Versions: []state.Version{version}}}
		reached, err := trial.reach(ctx, tx, nil)
		if err != nil {
			return err
		}
		outside := slices.IndexFunc(reached, func(set document.Key) bool { return !slices.Contains(environments, set.Environment) })
		if outside >= 0 {
			d.report.Errorf(d.placeOf(version.Key), "a change to %s reaches environment %s, and this repository may save only in %s; "+
				"use a document of another name, or add that environment to its sets", version.Key, reached[outside].Environment, strings.Join(environments, ", "))
		}
	}
	d.edit.spares = func(set document.Key) bool { return !sync.concerns(set.Environment) }
	return nil
}

func (d *drafter) placeOf(key document.Key) fault.Locator {
	if doc := d.change.submitted()[key]; doc != nil {
		return doc.At("metadata", "name")
	}
	return fault.Position{}
}

// readCarried has the playbooks of the repository's branch read at its commit, which the mirror has already.
func (d *drafter) readCarried(ctx context.Context, tx state.Tx) error {
	sync := d.edit.sync
	if sync == nil || d.report.Failed() {
		return nil
	}
	docs, err := d.library.AllOf(ctx, tx, document.KindPlaybook, "")
	if err != nil {
		return err
	}
	maps.Copy(docs, d.change.submitted())
	var unread unreadError
	for _, doc := range docs.Sorted(document.KindPlaybook) {
		spec := doc.Spec.(*document.Playbook)
		if !sync.Line.Carries(spec.Git) || slices.Contains(d.change.remove, doc.Key()) || d.Readings[doc.Metadata.Name].SourceKey == spec.SourceKey() {
			continue
		}
		request, err := d.sources.RequestFor(ctx, tx, doc, docs)
		if err != nil {
			return err
		}
		request.Fetched = sync.Commit.ID
		unread.requests = append(unread.requests, request)
	}
	if len(unread.requests) > 0 {
		return unread
	}
	return nil
}

// checkCarried refuses a commit that a playbook in use cannot follow, since its inventory would meet the roles of another.
func (d *drafter) checkCarried(_ context.Context, _ state.Tx) error {
	sync := d.edit.sync
	if sync == nil || d.report.Failed() {
		return nil
	}
	for name, commit := range d.input.Commits {
		spec := d.Documents[document.KindPlaybook.Key("", name)].Spec.(*document.Playbook)
		if sync.Line.Carries(spec.Git) && commit.ID != sync.Commit.ID {
			d.report.Errorf(fault.Position{File: spec.Path}, "Playbook %s cannot take this commit: %s", name, commit.Problem)
		}
	}
	return nil
}

// checkOwner makes the plan of a commit fail where saving it would.
func (d *drafter) checkOwner(ctx context.Context, tx state.Tx) error {
	sync := d.edit.sync
	if sync == nil {
		return nil
	}
	refusal := permit.MaySave(access.WithActor(ctx, sync.Owner), tx, d.Proposal)
	if !fault.Is(refusal, fault.Forbidden) {
		return refusal
	}
	return fault.New(fault.Invalid, "A commit has only the rights of %s, the repository's owner, as an operator of %s. %v",
		sync.Owner.Name, strings.Join(sync.Spec.Environments(), ", "), refusal)
}
