package fleet

import (
	"context"
	"fmt"
	"slices"

	"rollcall/domain/dialect"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/provisioning"
	"rollcall/domain/source"
)

// Edit is a change to documents, to be planned or applied. Make one with Import,
// Put, Delete, Rewrite, PutNode, ReplaceNode or DeleteNode.
type Edit struct {
	// Unfinished marks an edit that is still being typed. Its plan contacts no new
	// repository, since half an address may be someone else's.
	Unfinished bool

	target document.Key // of an edit to one document
	// The edit is stale unless it meets each of conditions, and has one of reviewed as its plan, if there are any.
	conditions []func(current int) bool
	reviewed   []string
	readings   map[string]Reading // of repositories, by playbook
	listings   provisioning.Catalogue
	// spares, if it is set, picks the node sets that are not compiled although the edit reaches them.
	spares func(set document.Key) bool
	// change is called again whenever another writer was faster.
	change func(ctx context.Context, tx Tx, report *fault.Report) (change, error)
	// shortcut, if it is set and succeeds, gives the target's new document at less cost than change.
	shortcut func(stored *document.Document) (*document.Document, bool)
}

// IfVersion returns an edit that is stale unless suits accepts the current
// version of its document, which is 0 if there is none.
func (e Edit) IfVersion(suits func(current int) bool) Edit {
	e.conditions = append(slices.Clip(e.conditions), suits)
	return e
}

// From returns an edit that was made from one version, and is stale at any other.
func (e Edit) From(version int) Edit {
	return e.IfVersion(func(current int) bool { return current == version })
}

// Reviewed returns an edit that is stale unless its plan has one of the IDs. Without any, every plan will do.
func (e Edit) Reviewed(ids ...string) Edit {
	e.reviewed = ids
	return e
}

// change is what an edit comes to, given the stored state.
type change struct {
	put    []*document.Document
	remove []document.Key

	// The rest is for changing state that is laid over documents.

	// recompile names further documents whose node sets are compiled again.
	recompile []document.Key
	// save is further work for the transaction that stores the result, before the triggers act.
	save func(context.Context, Tx, *draft) error

	// move is a tag to move, and instantiation a request for a rollout with new images.
	move          *tagMove
	instantiation *instantiation
}

// Import saves every document in the files, which may be in any dialect.
func Import(files []source.File, options dialect.Options) Edit {
	return Edit{change: func(_ context.Context, _ Tx, report *fault.Report) (change, error) {
		return readFiles(files, options, report)
	}}
}

// Put saves the one document in a file, which must have the given key.
func Put(key document.Key, file source.File) Edit {
	return Edit{target: key, change: func(_ context.Context, _ Tx, report *fault.Report) (change, error) {
		return readOne(key, file, report)
	}}
}

// Delete removes a document. The machines of a node set become retiring.
func Delete(key document.Key) Edit {
	return Edit{target: key, change: func(ctx context.Context, tx Tx, _ *fault.Report) (change, error) {
		_, err := tx.Version(ctx, key, 0)
		return change{remove: []document.Key{key}}, err
	}}
}

// Rewrite saves what rewrite makes of a document's current, masked text.
func Rewrite(key document.Key, rewrite func(*source.Editor) (string, error)) Edit {
	return Edit{target: key, change: func(ctx context.Context, tx Tx, report *fault.Report) (change, error) {
		text, err := currentText(ctx, tx, key)
		if err != nil {
			return change{}, err
		}
		editor, err := source.Edit(text)
		if err != nil {
			return change{}, fmt.Errorf("edit %s: %w", key, err)
		}
		if text, err = rewrite(editor); err != nil {
			return change{}, err
		}
		return readOne(key, source.File{Name: key.String(), Content: []byte(text)}, report)
	}}
}

// PutNode adds or replaces one node of a set. The file holds what stands under its key.
func PutNode(set document.Key, node string, file source.File) Edit {
	return rewriteNode(set, node, func(editor *source.Editor) (string, error) { return withNode(editor, node, file) })
}

// ReplaceNode is PutNode, but is stale if the set has no such node.
func ReplaceNode(set document.Key, node string, file source.File) Edit {
	return rewriteNode(set, node, func(editor *source.Editor) (string, error) {
		if _, found, err := editor.Get("spec", "nodes", node); err != nil {
			return "", err
		} else if !found {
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
		if _, found, err := editor.Get("spec", "nodes", node); err != nil {
			return "", err
		} else if !found {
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

// changeOf returns what an edit comes to.
func (s *Service) changeOf(ctx context.Context, tx Tx, edit Edit, report *fault.Report) (change, error) {
	if edit.shortcut != nil {
		stored, err := s.current(ctx, tx, edit.target)
		if err != nil {
			return change{}, err
		}
		if stored.Document != nil {
			if edited, ok := edit.shortcut(stored.Document); ok {
				return change{put: []*document.Document{edited}}, nil
			}
		}
	}
	return edit.change(ctx, tx, report)
}

func readFiles(files []source.File, options dialect.Options, report *fault.Report) (change, error) {
	docs := dialect.Read(files, options, report)
	if len(docs) == 0 {
		return change{}, report.Err()
	}
	return change{put: docs}, nil
}

func readOne(key document.Key, file source.File, report *fault.Report) (change, error) {
	read, err := readFiles([]source.File{file}, dialect.Options{Environment: key.Environment}, report)
	for _, doc := range read.put {
		if doc.Key() != key {
			report.Errorf(doc.At("metadata", "name"), "this is %s, but %s is being saved; correct it, or import it to add it", doc.Key(), key)
			return change{}, report.Err()
		}
	}
	return read, err
}

// checkVersion refuses an edit that does not suit the current version of its document.
func (e Edit) checkVersion(ctx context.Context, tx Tx) error {
	if len(e.conditions) == 0 {
		return nil
	}
	current, err := tx.Version(ctx, e.target, 0)
	switch {
	case err != nil && !fault.Is(err, fault.NotFound):
		return err
	case !slices.ContainsFunc(e.conditions, func(suits func(int) bool) bool { return !suits(current.Number) }):
		return nil
	case current.Number == 0:
		return fault.New(fault.Stale, "%s does not exist; save it as a new document.", e.target)
	default:
		return fault.New(fault.Stale, "%s has changed: %s saved version %d. Read it again, and repeat your edit on that.", e.target, current.Author, current.Number)
	}
}
