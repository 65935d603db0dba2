package fleet

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	"rollcall/domain/access"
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

// CommitTx stores the readings of playbooks.
type CommitTx interface {
	// Reading returns a zero one if there is none.
	Reading(ctx context.Context, playbook string) (Reading, error)
	PutReading(ctx context.Context, playbook string, reading Reading) error
	DeleteReading(ctx context.Context, playbook string) error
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
	request, err := view(ctx, s, key, func(tx Tx) (readRequest, error) {
		doc, err := s.gitPlaybook(ctx, tx, name)
		if err != nil {
			return readRequest{}, err
		}
		return s.requestFor(ctx, tx, doc, nil)
	})
	if err == nil {
		err = s.fetch(asSystem(ctx), []readRequest{request})
	}
	if err != nil {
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

func (s *Service) fetchPlaybooks(ctx context.Context) error {
	requests, err := view(ctx, s, anywhere, func(tx Tx) (requests []readRequest, err error) {
		docs, err := s.allOf(ctx, tx, document.KindPlaybook, "")
		for _, doc := range docs {
			if isInGit(doc) {
				request, err := s.requestFor(ctx, tx, doc, nil)
				if err != nil {
					return nil, err
				}
				requests = append(requests, request)
			}
		}
		return requests, err
	})
	if err != nil {
		return err
	}
	return s.fetch(ctx, requests)
}

// fetch reads repositories, and applies what is new in one change, so that one push starts one rollout.
func (s *Service) fetch(ctx context.Context, requests []readRequest) error {
	readings, err := s.read(ctx, requests)
	for _, request := range requests {
		if reflect.DeepEqual(readings[request.name].Commit, request.last.Commit) {
			delete(readings, request.name)
		}
	}
	if err != nil || len(readings) == 0 {
		return err
	}
	_, err = s.Apply(ctx, Edit{readings: readings, change: func(context.Context, Tx, *fault.Report) (change, error) { return change{}, nil }})
	return err
}

// unreadError asks for repositories to be read before a draft is tried again.
type unreadError struct{ requests []readRequest }

func (unreadError) Error() string { return "repositories have yet to be read" }

// withReadings plans or applies an edit. It reads the repositories that the edit
// names between attempts, so that a slow one holds up no transaction and nobody else.
func (s *Service) withReadings(ctx context.Context, edit Edit, attempt func(context.Context, Edit) (*Plan, error)) (*Plan, error) {
	for {
		plan, err := attempt(ctx, edit)
		unread, mustRead := errors.AsType[unreadError](err)
		if !mustRead {
			return plan, err
		}
		readings, err := s.read(ctx, unread.requests)
		if err != nil {
			return nil, err
		}
		earlier := edit.readings
		edit.readings = map[string]Reading{}
		maps.Copy(edit.readings, earlier)
		maps.Copy(edit.readings, readings)
	}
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
