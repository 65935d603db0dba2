package plans

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/library"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/sources"
	"rollcall/domain/fleet/state"
	"rollcall/domain/source"
)

// Put saves what read gives. Unless the key is zero, that must be its document.
func Put(key document.Key, read func(*fault.Report) []*document.Document) Edit {
	return Edit{target: key, change: func(_ context.Context, _ state.Tx, report *fault.Report) (Change, error) {
		return putAll(key, read(report), report)
	}}
}

func putAll(key document.Key, docs []*document.Document, report *fault.Report) (Change, error) {
	for _, doc := range docs {
		if key != (document.Key{}) && doc.Key() != key {
			report.Errorf(doc.At("metadata", "name"), "this is %s, but %s is being saved; correct it, or import it to add it", doc.Key(), key)
			return Change{}, report.Err()
		}
	}
	if len(docs) == 0 {
		return Change{}, report.Err()
	}
	return Change{put: docs}, nil
}

// Delete removes a document. The machines of a node set become retiring.
func Delete(key document.Key) Edit {
	return Edit{target: key, change: func(ctx context.Context, tx state.Tx, _ *fault.Report) (Change, error) {
		_, err := tx.Version(ctx, key, 0)
		return Change{remove: []document.Key{key}}, err
	}}
}

// Restore saves an earlier version of a document again, with the secret values that it had.
func (s *Service) Restore(key document.Key, number int) Edit {
	return Edit{target: key, change: func(ctx context.Context, tx state.Tx, _ *fault.Report) (Change, error) {
		version, err := tx.Version(ctx, key, number)
		if err != nil {
			return Change{}, err
		}
		stored, err := s.library.Open(ctx, tx, version)
		return Change{put: []*document.Document{stored.Document}}, err
	}}
}

// Rewrite saves what rewrite makes of a document's current, masked text.
func Rewrite(key document.Key, rewrite func(*source.Editor) (string, error)) Edit {
	return Edit{target: key, change: func(ctx context.Context, tx state.Tx, report *fault.Report) (Change, error) {
		text, err := library.CurrentText(ctx, tx, key)
		if err != nil {
			return Change{}, err
		}
		editor, err := source.Edit(text)
		if err != nil {
			return Change{}, fmt.Errorf("edit %s: %w", key, err)
		}
		text, err = rewrite(editor)
		if err != nil {
			return Change{}, err
		}
		var docs []*document.Document
		for _, tree := range source.Read(source.File{Name: key.String(), Content: []byte(text)}, report) {
			if doc, read := document.Decode(tree, key.Environment, report); read {
				docs = append(docs, doc)
			}
		}
		return putAll(key, docs, report)
	}}
}

// Scale sets a pool's replicas.
func Scale(set document.Key, replicas int) Edit {
	return Rewrite(set, func(editor *source.Editor) (string, error) {
		return editor.With(strconv.Itoa(replicas), "spec", "pool", "replicas")
	})
}

// PutNode adds or replaces one node of a set. The file holds what stands under its key.
func PutNode(set document.Key, node string, file source.File) Edit {
	return rewriteNode(set, node, func(editor *source.Editor) (string, error) { return withNode(editor, node, file) })
}

// ReplaceNode is PutNode, but is stale if the set has no such node.
func ReplaceNode(set document.Key, node string, file source.File) Edit {
	return rewriteNode(set, node, func(editor *source.Editor) (string, error) {
		_, found, err := editor.Get("spec", "nodes", node)
		if err != nil {
			return "", err
		}
		if !found {
			return "", fault.New(fault.Stale, "%s has no node %.80q to replace; save it as a new one.", set, node)
		}
		return withNode(editor, node, file)
	})
}

func withNode(editor *source.Editor, node string, file source.File) (string, error) {
	body, err := document.DecodeNode(file, new(fault.Report))
	if err != nil {
		return "", err
	}
	return editor.With(body, "spec", "nodes", node)
}

// DeleteNode takes one node out of a set.
func DeleteNode(set document.Key, node string) Edit {
	return rewriteNode(set, node, func(editor *source.Editor) (string, error) {
		_, found, err := editor.Get("spec", "nodes", node)
		if err != nil {
			return "", err
		}
		if !found {
			return "", fault.New(fault.NotFound, "%s has no node %.80q.", set, node)
		}
		return editor.Without("spec", "nodes", node)
	})
}

// rewriteNode is Rewrite for a change that is confined to one node.
func rewriteNode(set document.Key, node string, rewrite func(*source.Editor) (string, error)) Edit {
	edit := Rewrite(set, rewrite)
	edit.shortcut = func(stored *document.Document) (*document.Document, bool) { return stored.EditNode(node, rewrite) }
	return edit
}

// MoveTag points a tag at a container image or a VM template, and makes the tag
// if need be. The document stays as it is. A tag that follows a registry stays
// here until that has something new.
func MoveTag(stream, name, ref string) Edit {
	key := sources.StreamKey(stream)
	return Edit{target: key, change: func(ctx context.Context, tx state.Tx, report *fault.Report) (Change, error) {
		if err := permit.MayChange(ctx, key); err != nil {
			return Change{}, err
		}
		if _, err := tx.Version(ctx, key, 0); err != nil {
			return Change{}, err
		}
		if err := document.CheckTagName(name); err != nil {
			report.Errorf(fault.Position{Field: "tag"}, "%.80q cannot be the name of a tag: %v", name, err)
		}
		tag, err := tx.Tag(ctx, stream, name)
		if fault.Is(err, fault.NotFound) {
			err = warnOfNewTag(ctx, tx, stream, name, report)
		}
		if err != nil {
			return Change{}, err
		}
		if err := document.CheckMove(tag.Ref, ref); err != nil {
			report.Errorf(fault.Position{Field: "ref"}, "%v", err)
		}
		return Change{Recompile: []document.Key{key}, Move: &TagMove{Stream: stream, Name: name, Ref: ref, Via: state.ViaRequest}}, report.Err()
	}}
}

// PinCommits returns the edit that takes what was read from Git, and compiles some node sets that lack it.
func PinCommits(readings map[string]state.Reading, behind []document.Key) Edit {
	return Edit{readings: readings, change: func(context.Context, state.Tx, *fault.Report) (Change, error) {
		return Change{Recompile: slices.Clone(behind)}, nil
	}}
}

// Recompile changes no document. Like every edit, it has the triggers judged.
func Recompile(key document.Key) Edit {
	return Edit{target: key, change: func(context.Context, state.Tx, *fault.Report) (Change, error) {
		return Change{Recompile: []document.Key{key}}, nil
	}}
}
