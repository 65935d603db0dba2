package state

import (
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/revision"
)

// Repository is how a Repository document stands. It is stored as JSON, so its tags are a format.
type Repository struct {
	Name         string         `json:"-"`
	Owner        access.Mandate `json:"owner"`
	Environments []string       `json:"environments"`
	// Due is when it is next asked for news.
	Due time.Time `json:"-"`
	// Epoch changes with whatever makes a reading that is under way worthless.
	Epoch string `json:"epoch"`
	// Settled says that Saved was read under the present settings.
	Settled bool `json:"settled,omitempty"`

	// Saved is the commit whose documents are saved, and Line where it came from.
	Saved    Commit          `json:"saved,omitzero"`
	Line     Line            `json:"line,omitzero"`
	SavedAt  time.Time       `json:"savedAt,omitzero"`
	Warnings []fault.Problem `json:"warnings,omitempty"`
	// Writers has, for each user, when the last saved commit that they had a hand in was read.
	Writers map[string]time.Time `json:"writers,omitempty"`

	CheckedAt time.Time    `json:"checkedAt,omitzero"`
	Failure   *SyncFailure `json:"failure,omitempty"`
}

// Unsettle has the repository read again from a moment on, even if it has no new commit.
func (r *Repository) Unsettle(due time.Time) {
	r.Epoch, r.Settled, r.Due = rand.Text(), false, due
}

// NoteWriters records that some users had a hand in a commit.
func (r *Repository) NoteWriters(names []string, at time.Time) {
	if r.Writers == nil {
		r.Writers = map[string]time.Time{}
	}
	for _, name := range names {
		r.Writers[name] = at
	}
}

// Commit is a commit of a Repository.
type Commit struct {
	Repository string `json:"repository"`
	ID         string `json:"id"`
	Author     string `json:"author"`
	Subject    string `json:"subject"`
}

// Short returns the start of the ID.
func (c Commit) Short() string { return fmt.Sprintf("%.10s", c.ID) }

// SyncFailure is why a repository's newest commit is not saved.
type SyncFailure struct {
	// Commit is zero if none could be read.
	Commit   Commit          `json:"commit,omitzero"`
	Message  string          `json:"message"`
	Problems []fault.Problem `json:"problems,omitempty"`
}

// Refusal returns the failure as the error that it was.
func (f *SyncFailure) Refusal() *fault.Error {
	return &fault.Error{Code: fault.Invalid, Message: f.Message, Problems: f.Problems}
}

// Line is the branch that a repository follows.
type Line struct {
	URL           string `json:"url"`
	Ref           string `json:"ref,omitempty"`
	DefaultBranch string `json:"defaultBranch,omitempty"`
}

// Carries reports whether a playbook's Git, which may be nil, names the same branch.
func (l Line) Carries(git *document.Git) bool {
	branch := func(ref string) string {
		if ref == "" || ref == "HEAD" {
			return l.DefaultBranch
		}
		return strings.TrimPrefix(ref, "refs/heads/")
	}
	return git != nil && git.URL == l.URL && branch(git.Ref) == branch(l.Ref)
}

// Holding says that a document comes from a repository.
type Holding struct {
	document.Key
	Repository string `json:"repository"`
	// File is empty once the document has left the repository.
	File string `json:"file,omitempty"`
	// OnlyHosts is set for a node set of which the repository has just the inventory. Its settings are edited as usual.
	OnlyHosts bool `json:"onlyHosts,omitempty"`
	// Released is set while an admin has the repository leave the document alone.
	Released bool `json:"released,omitempty"`
}

// Binds reports whether the holding, which may be zero, keeps people from editing.
func (h Holding) Binds() bool { return h.Repository != "" && !h.Released }

// RepositoryTx stores how repositories stand, and what they hold.
type RepositoryTx interface {
	Repository(ctx context.Context, name string) (Repository, error)
	// Repositories returns all, by name.
	Repositories(ctx context.Context) ([]Repository, error)
	DueRepositories(ctx context.Context, now time.Time) ([]string, error)
	PutRepository(ctx context.Context, repository Repository) error
	// DeleteRepository also deletes its holdings.
	DeleteRepository(ctx context.Context, name string) error

	// Holding returns a zero one if there is none.
	Holding(ctx context.Context, key document.Key) (Holding, error)
	Holdings(ctx context.Context, repository string) ([]Holding, error)
	PutHoldings(ctx context.Context, holdings ...Holding) error
	DeleteHoldings(ctx context.Context, keys ...document.Key) error
}

// Trees opens the commits that Repositories has resolved.
type Trees interface {
	// Describe tells of a commit, and of those between an earlier one, which may be "", and it.
	Describe(ctx context.Context, repository revision.Repository, commit, since string) (revision.Push, error)
	// Open lends read a commit's files. It refuses a commit that is too large, or has a link that leads out of it.
	Open(ctx context.Context, repository revision.Repository, commit string, read func(fs.FS) error) error
}

// TreeReader knows the dialects in which a repository is written.
type TreeReader interface {
	// Documents returns what some paths hold or convert to, or none if they cannot be parsed.
	Documents(tree fs.FS, set document.RepositorySet, vaultPasswords []string, report *fault.Report) []*document.Document
	Layout(tree fs.FS) (document.Layout, error)
}
