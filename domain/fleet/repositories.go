package fleet

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/revision"
)

const (
	repositoriesAtOnce = 8
	// readTimeout is behind a driver's own limits, which say more.
	readTimeout = 10 * time.Minute
)

// Repositories reads playbooks from Git.
type Repositories interface {
	// Resolve returns the commit at a repository's ref. The error is a NotFound
	// fault if the repository lacks the ref, and another fault if it cannot be read.
	Resolve(ctx context.Context, repository revision.Repository) (string, error)
	// Read returns what a commit that Resolve returned holds, with the text of one playbook.
	Read(ctx context.Context, repository revision.Repository, commit, playbook string) (revision.Snapshot, error)
	// Checkout fills an empty folder with a commit.
	Checkout(ctx context.Context, repository revision.Repository, commit, folder string) error
}

// readRequest is a playbook whose repository is to be read.
type readRequest struct {
	name       string
	spec       *document.Playbook
	repository revision.Repository
	// last is the stored reading, if that is of the same source.
	last Reading
}

// requestFor takes the credentials from among the unsaved documents, or else from the stored ones.
func (s *Service) requestFor(ctx context.Context, tx Tx, doc *document.Document, unsaved document.Set) (readRequest, error) {
	request := readRequest{name: doc.Metadata.Name, spec: doc.Spec.(*document.Playbook)}
	secrets, git := secretValues{}, request.spec.Git
	if secret := unsaved[document.KindSecret.Key("", git.Secret)]; secret != nil {
		secrets[git.Secret] = secret.Spec.(*document.Secret)
	}
	if err := s.loadSecret(ctx, tx, secrets, git.Secret); err != nil {
		return request, err
	}
	request.repository = revision.Repository{Git: *git, Credentials: secrets.valuesOf(git.Secret)}
	last, err := tx.Reading(ctx, request.name)
	if last.SourceKey == request.spec.SourceKey() {
		request.last = last
	}
	return request, err
}

// read returns a reading for each playbook, by name. It asks each repository once, and fails only if ctx ends.
func (s *Service) read(ctx context.Context, requests []readRequest) (map[string]Reading, error) {
	asking, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	resolvers := map[document.Git]func() (string, error){}
	results := make([]Reading, len(requests))
	started := time.Now()
	var reading errgroup.Group
	reading.SetLimit(repositoriesAtOnce)
	for i, request := range requests {
		if resolvers[request.repository.Git] == nil {
			resolvers[request.repository.Git] = sync.OnceValues(func() (string, error) { return s.resolve(asking, request.repository) })
		}
		resolve := resolvers[request.repository.Git]
		reading.Go(func() error {
			found, err := s.readOne(asking, request, resolve)
			if err != nil && ctx.Err() == nil {
				s.config.Logger.ErrorContext(ctx, "cannot read a playbook", "playbook", request.name, "error", err)
				found.Problem, found.unreachable = request.repository.URL+" cannot be read; the server's log has the cause", true
			}
			found.SourceKey, found.At = request.spec.SourceKey(), started
			results[i] = found
			return nil
		})
	}
	if err := cmp.Or(reading.Wait(), ctx.Err()); err != nil {
		return nil, err
	}
	readings := map[string]Reading{}
	for i, request := range requests {
		readings[request.name] = results[i]
	}
	return readings, nil
}

func (s *Service) resolve(ctx context.Context, repository revision.Repository) (string, error) {
	switch {
	case repository.IsPlaceholder():
		return "", fault.New(fault.NotFound, "%s is an address for examples, so it is not contacted; put in that of your repository", repository.URL)
	case repository.Secret != "" && len(repository.Credentials) == 0:
		return "", fault.New(fault.NotFound, "Secret %s does not exist or is empty; add it, with the repository's credentials", repository.Secret)
	}
	return s.config.Repositories.Resolve(ctx, repository)
}

// readOne keeps the last good commit through a problem, so that an outage or a
// deleted branch puts no machine out of date.
func (s *Service) readOne(ctx context.Context, request readRequest, resolve func() (string, error)) (Reading, error) {
	reading := Reading{Commit: request.last.Commit}
	commit, err := resolve()
	switch {
	case fault.Is(err, fault.Internal):
		return reading, err
	case err != nil:
		reading.Problem, reading.unreachable = err.Error(), !fault.Is(err, fault.NotFound)
		return reading, nil
	case commit == reading.ID:
		reading.Problem = ""
		return reading, nil
	}
	snapshot, err := s.config.Repositories.Read(ctx, request.repository, commit, request.spec.Path)
	if err != nil {
		return reading, fmt.Errorf("read commit %s: %w", commit, err)
	}
	if found := snapshot.Judge(request.spec); found.ID != "" {
		reading.Commit = found
	} else {
		reading.Problem = found.Problem
	}
	return reading, nil
}
