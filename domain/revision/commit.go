package revision

import (
	"fmt"
	"path"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/revision/playscan"
)

// Repository is a Git repository with the values of its Secret.
type Repository struct {
	document.Git
	Credentials map[string]string
}

// Snapshot is what a repository holds at a ref.
type Snapshot struct {
	Commit, Subject string
	// Files gives the mode and the hash of every file, by path.
	Files map[string]string
	// Playbook is the text at the playbook's path.
	Playbook   string
	ReadsFacts bool
	// Texts has the files that MayHoldTasks, and where links lead, by path.
	Texts map[string]string
	// OtherTexts has the rest, such as templates and plugins, unless they are too large.
	OtherTexts map[string]string
	// Submodules is set if the files of submodules are among these.
	Submodules bool
}

// Commit is what compiling needs to know of a playbook in Git. It is stored as
// JSON, so its tags are a format.
type Commit struct {
	ID      string `json:"commit,omitempty"`
	Subject string `json:"subject,omitempty"`
	// Digest identifies the content of the watched paths.
	Digest       string   `json:"digest,omitempty"`
	ReadsFacts   bool     `json:"readsFacts,omitempty"`
	BatchHazards []string `json:"batchHazards,omitempty"`
	Warnings     []string `json:"warnings,omitempty"`
	// ObeysCheckMode is set if the commit was seen to run no task for real under --check.
	ObeysCheckMode bool `json:"obeysCheckMode,omitempty"`
	// ExactDigest is Digest for an Exact node set.
	ExactDigest string `json:"exactDigest,omitempty" hidden:"true"`
	// Scan is nil for a commit that the first release read.
	Scan *playscan.Scan `json:"scan,omitempty" hidden:"true"`
	// InventoryData has the hashes of the files that lie beside its inventories, by path.
	InventoryData map[string]string `json:"inventoryData,omitempty" hidden:"true"`
	// Locked are the files that the playbook cannot read without a vault password.
	Locked []string `json:"locked,omitempty" hidden:"true"`
	// Submodules and GroupVars are as in a Pin.
	Submodules bool `json:"submodules,omitempty" hidden:"true"`
	GroupVars  bool `json:"groupVars,omitempty" hidden:"true"`
	// Problem says why the last reading failed. If there is an ID, it is from an earlier one.
	Problem string `json:"problem,omitempty"`
}

// VarsFolders returns the folders from which Ansible reads variables for a playbook at a path.
func VarsFolders(playbook string) []string {
	return []string{path.Join(path.Dir(playbook), "group_vars"), path.Join(path.Dir(playbook), "host_vars")}
}

// Judge returns what a snapshot means for a playbook.
func (s Snapshot) Judge(spec *document.Playbook) Commit {
	if _, found := s.Files[path.Clean(spec.Path)]; !found {
		return Commit{Problem: fmt.Sprintf("commit %.10s has no file %s; correct the path, or push the file", s.Commit, spec.Path)}
	}
	commit := Commit{ID: s.Commit, Subject: s.Subject, ReadsFacts: s.ReadsFacts, BatchHazards: (&document.Playbook{Inline: s.Playbook}).BatchHazards()}
	commit.ObeysCheckMode = s.obeysCheckMode()
	varsFolders := VarsFolders(spec.Path)
	commit.Digest = s.digestOf(spec, func(file string) bool { return len(spec.Watch) == 0 || slices.ContainsFunc(spec.Watch, covers(file)) })
	scan, reach := s.scan(spec)
	isWatched := s.exactWatch(spec, reach)
	commit.Scan, commit.ExactDigest = scan, s.digestOf(spec, isWatched)
	commit.InventoryData, commit.Locked = s.inventoryData(), s.lockedFiles(spec, reach)
	commit.Submodules = s.Submodules
	commit.GroupVars = slices.ContainsFunc(append([]string{spec.Path}, reach.Playbooks...), func(playbook string) bool {
		return s.has(path.Join(path.Dir(playbook), "group_vars"))
	})

	for _, folder := range varsFolders {
		if !spec.Git.SkipVarsFolders && s.has(folder) {
			commit.Warnings = append(commit.Warnings, fmt.Sprintf(
				"%s, beside the playbook, overrides variables that Rollcall shows: runs read it as Ansible does, but pages do not list its values; "+
					"to leave it out, set git.skipVarsFolders", folder))
		}
	}
	for _, pattern := range spec.Watch {
		if !s.has(pattern) {
			commit.Warnings = append(commit.Warnings, fmt.Sprintf("the watched path %s matches no file; correct it, or changes there will go unnoticed", pattern))
		}
	}
	if missed := s.unwatched(reach, isWatched); len(missed) > 0 {
		commit.Warnings = append(commit.Warnings, fmt.Sprintf(
			"the playbook uses %s, where changes go unnoticed; add to watch, or leave watch out", someOf(missed, ", ")))
	}
	return commit
}

func (s Snapshot) has(pattern string) bool {
	for file := range s.Files {
		if covers(file)(pattern) {
			return true
		}
	}
	return false
}

// covers returns a test of whether a pattern matches a file or a folder above it.
func covers(file string) func(pattern string) bool {
	return func(pattern string) bool {
		pattern = path.Clean(pattern)
		for place := file; place != "."; place = path.Dir(place) {
			if matched, _ := path.Match(pattern, place); matched || pattern == place { // the document has checked the pattern
				return true
			}
		}
		return pattern == "."
	}
}

// pin gives a playbook its commit, and returns the digest of its watched paths.
func (c *compiler) pin(playbook *Playbook, doc *document.Document) string {
	spec, at := doc.Spec.(*document.Playbook), doc.At("spec", "git")
	commit, known := c.Commits[playbook.Name]
	playbook.Git = &Pin{Git: *spec.Git, Commit: commit.ID, Path: path.Clean(spec.Path), ReadsFacts: commit.ReadsFacts, ObeysCheckMode: commit.ObeysCheckMode}
	playbook.Git.Submodules, playbook.Git.GroupVars = commit.Submodules, commit.GroupVars
	c.report.Folding(func() { // the playbooks of one repository have the same ones
		for _, warning := range commit.Warnings {
			c.report.Warnf(at, "%s", warning)
		}
	})
	switch {
	case !known:
		playbook.Problem = "its repository has not been read yet; try again in a minute"
	case commit.ID == "":
		playbook.Problem = commit.Problem
		c.report.Warnf(at, "the playbook cannot run yet: %s", commit.Problem)
	case commit.Problem != "":
		c.report.Warnf(at, "the playbook stays at commit %.10s: %s", commit.ID, commit.Problem)
	}
	return commit.Digest
}
