package sources

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/library"
	"rollcall/domain/fleet/state"
	"rollcall/domain/revision"
)

const (
	repositoriesAtOnce = 8
	// ReadTimeout is behind a driver's own limits, which say more.
	ReadTimeout = 10 * time.Minute
)

// ReadRequest is a playbook whose repository is to be read.
type ReadRequest struct {
	Name       string
	spec       *document.Playbook
	repository revision.Repository
	// Last is the stored reading, if that is of the same source.
	Last state.Reading
	// Carrier names the Repository that the playbook moves with, if any.
	Carrier string
	// Fetched, if it is set, is a commit in the mirror. That is read, and the repository is not asked.
	Fetched string
}

// RequestFor takes the credentials from among the unsaved documents, or else from the stored ones.
func (c *Core) RequestFor(ctx context.Context, tx state.Tx, doc *document.Document, unsaved document.Set) (ReadRequest, error) {
	request := ReadRequest{Name: doc.Metadata.Name, spec: doc.Spec.(*document.Playbook)}
	secrets, git := library.SecretValues{}, request.spec.Git
	if secret := unsaved[document.KindSecret.Key("", git.Secret)]; secret != nil {
		secrets[git.Secret] = secret.Spec.(*document.Secret)
	}
	if err := c.library.LoadSecret(ctx, tx, secrets, git.Secret); err != nil {
		return request, err
	}
	request.repository = revision.Repository{Git: *git, Credentials: secrets.ValuesOf(git.Secret)}
	last, err := tx.Reading(ctx, request.Name)
	if last.SourceKey == request.spec.SourceKey() {
		request.Last = last
	}
	if err == nil {
		err = request.keepWithCarrier(ctx, tx)
	}
	return request, err
}

// ReadPlaybooks is AskRepositories with a deadline. It fails only if ctx ends.
func (c *Core) ReadPlaybooks(ctx context.Context, requests []ReadRequest) (map[string]state.Reading, error) {
	asking, cancel := context.WithTimeout(ctx, ReadTimeout)
	defer cancel()
	readings := c.AskRepositories(asking, requests)
	return readings, ctx.Err()
}

// AskRepositories returns a reading for each playbook, by name, with its problem if it has one. It asks each repository once.
func (c *Core) AskRepositories(ctx context.Context, requests []ReadRequest) map[string]state.Reading {
	resolvers := map[document.Git]func() (string, error){}
	results := make([]state.Reading, len(requests))
	started := time.Now()
	var reading errgroup.Group
	reading.SetLimit(repositoriesAtOnce)
	for i, request := range requests {
		if resolvers[request.repository.Git] == nil {
			resolvers[request.repository.Git] = sync.OnceValues(func() (string, error) { return c.Resolve(ctx, request.repository) })
		}
		resolve := resolvers[request.repository.Git]
		if request.Fetched != "" {
			resolve = func() (string, error) { return request.Fetched, nil }
		}
		reading.Go(func() error {
			found, err := c.readOne(ctx, request, resolve)
			if err != nil && !errors.Is(ctx.Err(), context.Canceled) {
				c.config.Logger.ErrorContext(ctx, "cannot read a playbook", "playbook", request.Name, "error", err)
				found.Problem, found.Unreachable = request.repository.URL+" cannot be read; the server's log has the cause", true
			}
			found.SourceKey, found.At = request.spec.SourceKey(), started
			results[i] = found
			return nil
		})
	}
	_ = reading.Wait() // failures are in the results
	readings := map[string]state.Reading{}
	for i, request := range requests {
		readings[request.Name] = results[i]
	}
	return readings
}

// Resolve returns the commit at a ref, and contacts no address that is only an example.
func (c *Core) Resolve(ctx context.Context, repository revision.Repository) (string, error) {
	switch {
	case repository.IsPlaceholder():
		return "", fault.New(fault.NotFound, "%s is an address for examples, so it is not contacted; put in that of your repository", repository.URL)
	case repository.Secret != "" && len(repository.Credentials) == 0:
		return "", fault.New(fault.NotFound, "Secret %s does not exist or is empty; add it, with the repository's credentials", repository.Secret)
	}
	return c.config.Repositories.Resolve(ctx, repository)
}

// Scanned reads a commit that the first release read once more, from the mirror. Its digest, and so
// the fingerprints of inexact node sets, stay as they are. One that the mirror lacks stays unscanned.
func (c *Core) Scanned(ctx context.Context, spec *document.Playbook, commit revision.Commit) revision.Commit {
	if commit.ID == "" || commit.Scan != nil {
		return commit
	}
	repository := revision.Repository{Git: *spec.Git}
	repository.SkipSubmodules = true // as that release did
	snapshot, err := c.config.Repositories.Read(ctx, repository, commit.ID, spec.Path)
	if err != nil {
		return commit
	}
	found := snapshot.Judge(spec)
	if found.ID == "" {
		return commit
	}
	found.Digest, found.Problem = commit.Digest, commit.Problem
	return found
}

// readOne keeps the last good commit through a problem, so that an outage or a
// deleted branch puts no machine out of date.
func (c *Core) readOne(ctx context.Context, request ReadRequest, resolve func() (string, error)) (state.Reading, error) {
	reading := state.Reading{Commit: c.Scanned(ctx, request.spec, request.Last.Commit)}
	commit, err := resolve()
	switch {
	case fault.Is(err, fault.Internal):
		return reading, err
	case err != nil:
		reading.Problem, reading.Unreachable = fault.Words(err), !fault.Is(err, fault.NotFound)
		return reading, nil
	case commit == reading.ID:
		reading.Problem = ""
		return reading, nil
	}
	snapshot, err := c.config.Repositories.Read(ctx, request.repository, commit, request.spec.Path)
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
