package fleet

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/revision"
)

// fetchEvery is how often repositories are asked for new commits.
const fetchEvery = time.Minute

// Reading is what was found in the repository of a playbook.
type Reading struct {
	revision.Commit
	// At is when it was found. A later reading that finds the same is not stored.
	At time.Time `json:"readAt,omitzero"`
	// SourceKey is the playbook's at the time.
	SourceKey string `json:"-"`

	// unreachable is set if Problem is that the repository gave no answer.
	unreachable bool
}

// CommitTx stores the readings of playbooks, and finds what pins commits.
type CommitTx interface {
	// Reading returns a zero one if there is none.
	Reading(ctx context.Context, playbook string) (Reading, error)
	PutReading(ctx context.Context, playbook string, reading Reading) error
	DeleteReading(ctx context.Context, playbook string) error
	// SharedInUse returns the shared part of each revision that a node set has, or that a machine was given or retired from.
	SharedInUse(ctx context.Context) ([]blob.Hash, error)
	// AllFrozen returns what the stored rollouts and jobs ship.
	AllFrozen(ctx context.Context) ([]Frozen, error)
}

// PlaybookCommit returns the commit that a playbook in Git is at.
func (s *Service) PlaybookCommit(ctx context.Context, name string) (Reading, error) {
	return view(ctx, s, document.KindPlaybook.Key("", name), func(tx Tx) (Reading, error) {
		if _, err := s.gitPlaybook(ctx, tx, name); err != nil {
			return Reading{}, err
		}
		return tx.Reading(ctx, name)
	})
}

// FetchPlaybook looks for a new commit now, and returns what the playbook is at then.
func (s *Service) FetchPlaybook(ctx context.Context, name string) (Reading, error) {
	key := document.KindPlaybook.Key("", name)
	if err := mayChange(ctx, key); err != nil {
		return Reading{}, err
	}
	if err := s.fetch(asSystem(ctx), []string{name}); err != nil {
		return Reading{}, err
	}
	return s.PlaybookCommit(ctx, name)
}

func (s *Service) gitPlaybook(ctx context.Context, tx Tx, name string) (*document.Document, error) {
	stored, err := s.current(ctx, tx, document.KindPlaybook.Key("", name))
	if err == nil && !isInGit(stored.Document) {
		err = fault.New(fault.NotFound, "There is no Playbook %.260q that is kept in Git.", name)
	}
	return stored.Document, err
}

func isInGit(doc *document.Document) bool {
	return doc != nil && doc.Kind == document.KindPlaybook && doc.Spec.(*document.Playbook).Git != nil
}

// dueRepositories visits each repository once, for all of its playbooks.
func (s *Service) dueRepositories(ctx context.Context) ([]visit, error) {
	return view(ctx, s, anywhere, func(tx Tx) (visits []visit, _ error) {
		docs, err := s.allOf(ctx, tx, document.KindPlaybook, "")
		for url, playbooks := range byRepository(docs) {
			visits = append(visits, visit{url, func(ctx context.Context) error { return s.fetch(ctx, playbooks) }})
		}
		return visits, err
	})
}

// byRepository returns the names of the playbooks that are kept in Git, by URL.
func byRepository(docs document.Set) map[string][]string {
	names := map[string][]string{}
	for _, doc := range docs.Sorted(document.KindPlaybook) {
		if git := doc.Spec.(*document.Playbook).Git; git != nil {
			names[git.URL] = append(names[git.URL], doc.Metadata.Name)
		}
	}
	return names
}

// fetch reads the playbooks of a repository, and applies what is new in one change, so that one push starts one rollout.
func (s *Service) fetch(ctx context.Context, playbooks []string) error {
	var requests []readRequest
	var behind []document.Key
	err := s.config.Store.View(ctx, func(tx Tx) error {
		for _, name := range playbooks {
			doc, err := s.gitPlaybook(ctx, tx, name)
			if fault.Is(err, fault.NotFound) { // edited meanwhile
				continue
			} else if err != nil {
				return err
			}
			request, err := s.requestFor(ctx, tx, doc, nil)
			if err != nil {
				return err
			}
			sets, err := setsBehind(ctx, tx, name, request.last.ID)
			if err != nil {
				return err
			}
			requests, behind = append(requests, request), append(behind, sets...)
		}
		return nil
	})
	if err != nil {
		return err
	}
	readings, err := s.read(ctx, requests)
	for _, request := range requests {
		if reflect.DeepEqual(readings[request.name].Commit, request.last.Commit) {
			delete(readings, request.name)
		}
	}
	if err != nil || len(readings)+len(behind) == 0 {
		return err
	}
	return s.applyAround(ctx, Edit{readings: readings, change: func(context.Context, Tx, *fault.Report) (change, error) {
		return change{recompile: slices.Clone(behind)}, nil
	}})
}

// setsBehind returns the node sets that did not compile when a playbook's commit came, and so have another.
func setsBehind(ctx context.Context, tx Tx, playbook, commit string) (behind []document.Key, _ error) {
	referrers, err := tx.Referrers(ctx, document.KindPlaybook.Key("", playbook))
	for _, referrer := range referrers {
		if referrer.Kind != document.KindNodeSet {
			continue
		}
		head, err := tx.NodeSet(ctx, referrer.Key)
		if err != nil {
			return nil, err
		}
		saved, err := readShared(ctx, tx, head.Shared)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(playbooksInGit(saved), func(p revision.Playbook) bool { return p.Name == playbook && p.Git.Commit != commit }) {
			behind = append(behind, referrer.Key)
		}
	}
	return behind, err
}

// draftCommits has the draft's playbooks read, and keeps the readings that are news.
func (s *Service) draftCommits(ctx context.Context, tx Tx, d *draft) error {
	docs := document.Set{}
	for _, doc := range d.put {
		docs[doc.Key()] = doc
	}
	if err := s.requireReadings(ctx, tx, d, docs); err != nil {
		return err
	}
	d.readings = maps.Clone(d.readings)
	for _, name := range slices.Sorted(maps.Keys(d.readings)) {
		key, fresh := document.KindPlaybook.Key("", name), d.readings[name]
		last, err := tx.Reading(ctx, name)
		if err != nil {
			return err
		}
		switch sameSource := fresh.SourceKey == last.SourceKey; {
		case sameSource && (fresh.At.Before(last.At) || reflect.DeepEqual(fresh.Commit, last.Commit)):
			delete(d.readings, name)
		case !sameSource && docs[key] == nil && last.SourceKey != "": // the playbook was edited meanwhile
			delete(d.readings, name)
		case !sameSource && docs[key] != nil && fresh.unreachable:
			d.report.Errorf(docs[key].At("spec", "git", "url"), "%s", fresh.Problem)
		default:
			d.recompile = append(d.recompile, key)
		}
	}
	return nil
}

// requireReadings returns an unreadError if the edit saves a playbook whose repository it has not read.
func (s *Service) requireReadings(ctx context.Context, tx Tx, d *draft, docs document.Set) error {
	var unread unreadError
	for _, doc := range docs.Sorted(document.KindPlaybook) {
		spec := doc.Spec.(*document.Playbook)
		if spec.Git == nil || d.readings[doc.Metadata.Name].SourceKey == spec.SourceKey() || d.report.Failed() || mayChange(ctx, doc.Key()) != nil {
			continue
		}
		if isNew, err := s.checkNewAddress(ctx, tx, doc); err != nil {
			return err
		} else if isNew && d.unfinished {
			d.report.Warnf(doc.At("spec", "git", "url"), "this repository is read when you save, which may change the plan")
			continue
		}
		request, err := s.requestFor(ctx, tx, doc, docs)
		if err != nil {
			return err
		}
		unread.requests = append(unread.requests, request)
	}
	if len(unread.requests) > 0 {
		return unread
	}
	return nil
}

// checkNewAddress reports whether a playbook changes its repository's address or
// credentials. Not even a plan may send a Secret anywhere new without the right to use it.
func (s *Service) checkNewAddress(ctx context.Context, tx Tx, doc *document.Document) (isNew bool, err error) {
	git := doc.Spec.(*document.Playbook).Git
	stored, err := s.current(ctx, tx, doc.Key())
	if isInGit(stored.Document) {
		if before := stored.Document.Spec.(*document.Playbook).Git; before.URL == git.URL && before.Secret == git.Secret {
			return false, nil
		}
	}
	if err == nil && git.Secret != "" {
		err = access.RequireSecret(ctx, git.Secret)
	}
	return true, err
}

// gatherCommits gives the compiler the commits of the playbooks among its documents.
func (s *Service) gatherCommits(ctx context.Context, tx Tx, d *draft) (err error) {
	d.input.Commits = map[string]revision.Commit{}
	for _, doc := range d.input.Documents.Sorted(document.KindPlaybook) {
		name, source := doc.Metadata.Name, doc.Spec.(*document.Playbook).SourceKey()
		reading, isFresh := d.readings[name]
		if !isFresh && source != "" {
			if reading, err = tx.Reading(ctx, name); err != nil {
				return err
			}
		}
		if source != "" && reading.SourceKey == source {
			d.input.Commits[name] = reading.Commit
		}
	}
	return nil
}

func saveCommits(ctx context.Context, tx Tx, d *draft) error {
	for _, version := range d.versions {
		if version.Key.Kind == document.KindPlaybook && !isInGit(d.input.Documents[version.Key]) {
			if err := tx.DeleteReading(ctx, version.Key.Name); err != nil {
				return err
			}
		}
	}
	for name, reading := range d.readings {
		last, err := tx.Reading(ctx, name)
		if err == nil && reading.ID != "" && reading.ID != last.ID {
			err = access.Record(ctx, tx, "pin commit", document.KindPlaybook.Key("", name).String(), reading.ID)
		}
		if err := errors.Join(err, tx.PutReading(ctx, name, reading)); err != nil {
			return err
		}
	}
	return nil
}
