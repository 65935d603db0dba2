package repositories

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/library"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/state"
	"rollcall/domain/revision"
)

// followed is a Repository with all that reading it takes.
type followed struct {
	state.Repository
	doc     *document.Document
	spec    *document.Repository
	secrets library.SecretValues
}

// load returns a repository, or a NotFound fault.
func (c *Core) load(ctx context.Context, tx state.Tx, name string) (_ *followed, err error) {
	f := &followed{secrets: library.SecretValues{}}
	if f.Repository, err = tx.Repository(ctx, name); err != nil {
		return nil, err
	}
	stored, err := c.library.Current(ctx, tx, Key(name))
	if err != nil {
		return nil, err
	}
	f.doc, f.spec = stored.Document, stored.Document.Spec.(*document.Repository)
	for key := range f.doc.References() {
		if err := c.library.LoadSecret(ctx, tx, f.secrets, key.Name); err != nil {
			return nil, err
		}
	}
	return f, nil
}

func (f *followed) at(ref string) revision.Repository {
	git := f.spec.Git.AsGit()
	git.Ref = ref
	return revision.Repository{Git: *git, Credentials: f.secrets.ValuesOf(git.Secret)}
}

// ownerOf returns the most that a repository's commits may do, or a Conflict fault if its owner cannot act.
func (c *Core) ownerOf(ctx context.Context, repository state.Repository) (access.Actor, error) {
	owner, err := c.config.Directory.ActorFor(ctx, repository.Owner)
	if fault.IsRefusal(err) {
		return owner, fault.New(fault.Conflict, "Repository %s has stopped syncing, because it acts for its owner, and %v. An admin can hand it to another user.",
			repository.Name, err)
	}
	owner.Via = "repository " + repository.Name
	return owner.Confined(repository.Environments), err
}

// resolve returns the commit at a ref. It gives every refusal as Invalid.
func (c *Core) resolve(ctx context.Context, f *followed, ref string) (string, error) {
	commit, err := c.sources.Resolve(ctx, f.at(ref))
	if fault.IsRefusal(err) {
		return "", fault.New(fault.Invalid, "%v.", err)
	}
	return commit, err
}

// describe starts the Sync of a commit.
func (c *Core) describe(ctx context.Context, f *followed, commit string) (*plans.Sync, error) {
	push, err := c.config.Trees.Describe(ctx, f.at(commit), commit, f.Saved.ID)
	if err != nil {
		return nil, err
	}
	writers, err := c.config.Directory.UsersKnownAs(ctx, push.People)
	return &plans.Sync{
		Commit: state.Commit{Repository: f.Name, ID: commit, Author: push.Author, Subject: push.Subject},
		Line:   state.Line{URL: f.spec.Git.URL, Ref: f.spec.Git.Ref, DefaultBranch: push.DefaultBranch},
		Spec:   f.spec, Writers: writers, ReadAt: c.config.Now(),
	}, err
}

// read fills a Sync with its commit's documents. It fails if they are too broken to be compiled.
func (c *Core) read(ctx context.Context, f *followed, sync *plans.Sync) error {
	return c.config.Trees.Open(ctx, f.at(sync.Commit.ID), sync.Commit.ID, func(tree fs.FS) error {
		playbooks, err := c.savedPlaybooks(ctx)
		if err != nil {
			return err
		}
		if err := c.readTree(tree, f, sync); err != nil {
			return err
		}
		checkSyntax(tree, sync, playbooks)
		return nil
	})
}

func (c *Core) readTree(tree fs.FS, f *followed, sync *plans.Sync) error {
	passwords := slices.Sorted(maps.Values(f.secrets.ValuesOf(f.spec.VaultSecret)))
	first, isWhole := document.Set{}, true
	for _, set := range f.spec.Sets {
		if sync.Only != "" && set.In() != sync.Only {
			continue
		}
		var report fault.Report // apart, since a reader takes any error for one of its own
		docs := c.config.TreeReader.Documents(tree, set, passwords, &report)
		isWhole = isWhole && len(docs) > 0
		for _, doc := range docs {
			isWhole = f.admit(doc, sync, first, &report) && isWhole
		}
		sync.Report.Include(&report)
	}
	if isWhole {
		return nil
	}
	return sync.Report.Err()
}

// admit adds a document to a Sync, unless an earlier set had the same. It reports false for one that a commit may not have.
func (f *followed) admit(doc *document.Document, sync *plans.Sync, first document.Set, report *fault.Report) bool {
	key, at := doc.Key(), doc.At("metadata", "name")
	environments := f.spec.Environments()
	switch {
	case key.Kind == document.KindRepository:
		if key == Key(f.Name) && isSame(f.doc, doc) {
			return true
		}
		report.Errorf(at, "a commit cannot add or change a Repository, which would set its own rights; apply this document yourself, or move it out of the paths")
		return false
	case key.Environment != "" && !slices.Contains(environments, key.Environment):
		report.Errorf(at, "%s is in environment %s, and this repository may save only in %s; correct that, or add it to the repository's sets",
			key, key.Environment, strings.Join(environments, ", "))
		return false
	case first[key] != nil && !isSame(first[key], doc):
		earlier := first[key].At().Locate()
		report.Errorf(at, "%s is also defined, differently, at %s:%d; keep one of the two", key, earlier.File, earlier.Line)
		return false
	case first[key] != nil, key.Environment != "" && sync.Only != "" && key.Environment != sync.Only:
		return true
	}
	first[key] = doc
	sync.Documents = append(sync.Documents, doc)
	sync.Holdings = append(sync.Holdings, state.Holding{Key: key, Repository: f.Name, File: fileOf(doc), OnlyHosts: doc.OnlyNodes()})
	return true
}

// fileOf returns where a person would change a document. For an inventory's group, that is its group_vars if it has any.
func fileOf(doc *document.Document) string {
	if doc.Kind == document.KindGroup {
		return doc.At("spec", "overrides").Locate().File
	}
	return doc.At().Locate().File
}

// isSame goes by the fields, whatever their layout.
func isSame(a, b *document.Document) bool {
	first, errFirst := a.Render()
	second, errSecond := b.Render()
	return errors.Join(errFirst, errSecond) == nil && first == second
}

// asInvalid gives a refusal of a commit as the commit's fault, and not that of whoever asked.
func asInvalid(commit state.Commit, err error) error {
	refusal, isRefusal := errors.AsType[*fault.Error](err)
	switch {
	case !isRefusal:
		return err
	case len(refusal.Problems) > 0:
		named := *refusal
		named.Message = strings.Replace(refusal.Message, "The input", "Commit "+commit.Short(), 1)
		return &named
	}
	return &fault.Error{Code: fault.Invalid, Message: "Commit " + commit.Short() + " cannot be saved.", Problems: []fault.Problem{{Message: refusal.Message}}}
}
