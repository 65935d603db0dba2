// Package inputs knows the versions of what environments share: playbooks, VarSets and image tags. Each node set notes
// those that it was compiled from, and each rollout keeps that note, which is what a promotion hands on. It writes nothing.
package inputs

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/revision"
)

// Version is one state of an input. That of a document which does not exist is zero. It is stored as JSON, so its tags are a format.
type Version struct {
	// Number and Text are those of a document. The text outlasts the retention of versions.
	Number int       `json:"version,omitempty"`
	Text   blob.Hash `json:"text,omitempty" hidden:"true"`
	// Commit is that of a playbook in Git, and Reading points to what was found in it.
	Commit  string    `json:"commit,omitempty"`
	Reading blob.Hash `json:"reading,omitempty" hidden:"true"`
	// Image is that of a tag.
	Image  string    `json:"image,omitempty"`
	Author string    `json:"author,omitempty"`
	Since  time.Time `json:"since,omitzero"`
}

// Same reports whether two versions have the same content.
func (v Version) Same(other Version) bool {
	return v.Text == other.Text && v.Commit == other.Commit && v.Image == other.Image
}

// Exists reports whether there is a document or an image.
func (v Version) Exists() bool { return v.Text != "" || v.Image != "" }

// Before reports whether a version is older than another.
func (v Version) Before(other Version) bool {
	if v.Text != "" && other.Text != "" && v.Number != other.Number {
		return v.Number < other.Number
	}
	return v.Since.Before(other.Since)
}

func (v Version) String() string {
	switch {
	case v.Image != "":
		return v.Image
	case v.Commit != "":
		return fmt.Sprintf("version %d at commit %.10s", v.Number, v.Commit)
	case v.Text != "":
		return fmt.Sprintf("version %d", v.Number)
	}
	return "none"
}

// WithCommit returns a playbook's version at a commit, which it adds to blobs.
func (v Version) WithCommit(commit revision.Commit, blobs blob.Batch) (Version, error) {
	if commit.ID != "" {
		commit.Problem = "" // an outage of the repository says nothing of this commit
	}
	encoded, err := json.Marshal(commit)
	v.Commit, v.Reading = commit.ID, blobs.Put(encoded)
	return v, err
}

// Open returns the document, which is nil if it did not exist, and a playbook's commit.
func (v Version) Open(ctx context.Context, source blob.Source, key document.Key) (_ *document.Document, commit revision.Commit, _ error) {
	if v.Text == "" {
		return nil, commit, nil
	}
	if err := decode(ctx, source, v.Reading, &commit); err != nil {
		return nil, commit, err
	}
	text, err := blob.Read(ctx, source, v.Text)
	if err != nil {
		return nil, commit, err
	}
	doc, err := document.Parse(key, string(text))
	return doc, commit, err
}

// Versions are by input.
type Versions map[document.Key]Version

type entry struct {
	document.Key
	Version Version `json:"at"`
}

// Keys returns the inputs in order.
func (v Versions) Keys() []document.Key { return slices.SortedFunc(maps.Keys(v), document.Key.Compare) }

// Put adds the versions to blobs. For none it returns no hash.
func (v Versions) Put(blobs blob.Batch) (blob.Hash, error) {
	if len(v) == 0 {
		return "", nil
	}
	entries := make([]entry, len(v))
	for i, key := range v.Keys() {
		entries[i] = entry{key, v[key]}
	}
	encoded, err := json.Marshal(entries)
	return blobs.Put(encoded), err
}

// Read returns what Put stored.
func Read(ctx context.Context, source blob.Source, hash blob.Hash) (Versions, error) {
	var entries []entry
	err := decode(ctx, source, hash, &entries)
	versions := make(Versions, len(entries))
	for _, entry := range entries {
		versions[entry.Key] = entry.Version
	}
	return versions, err
}

func decode(ctx context.Context, source blob.Source, hash blob.Hash, into any) error {
	if hash == "" {
		return nil
	}
	encoded, err := blob.Read(ctx, source, hash)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, into)
}
