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
	"rollcall/domain/provisioning"
	"rollcall/domain/source"
	"rollcall/domain/trigger"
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
	readings   map[string]state.Reading // of repositories, by playbook
	listings   provisioning.Catalogue
	// spares, if it is set, picks the node sets that are not compiled although the edit reaches them.
	spares  func(set document.Key) bool
	change  changer
	further []func(context.Context, state.Tx, *Draft) error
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

// Change is what an edit comes to, given the stored state.
type Change struct {
	put    []*document.Document
	remove []document.Key

	// The rest is for changing state that is laid over documents.

	// Recompile names further documents whose node sets are compiled again.
	Recompile []document.Key

	// Move is a tag to move, and requested a rollout with new images.
	Move      *TagMove
	Requested *Requested
}

// Requested is a rollout that a person has asked for, and that starts when the draft is saved.
type Requested struct {
	Set      document.Key
	Decision trigger.Decision
	Start    func(context.Context, state.Tx, state.TriggerState) error
}

// Put saves what read gives. Unless the key is zero, that must be its document.
func Put(key document.Key, read func(*fault.Report) []*document.Document) Edit {
	return Edit{target: key, change: func(_ context.Context, _ state.Tx, report *fault.Report) (Change, error) {
		return putAll(key, read(report), report)
	}}
}

// Delete removes a document. The machines of a node set become retiring.
func Delete(key document.Key) Edit {
	return Edit{target: key, change: func(ctx context.Context, tx state.Tx, _ *fault.Report) (Change, error) {
		_, err := tx.Version(ctx, key, 0)
		return Change{remove: []document.Key{key}}, err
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
		if text, err = rewrite(editor); err != nil {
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
func (c *Core) changeOf(ctx context.Context, tx state.Tx, edit Edit, report *fault.Report) (Change, error) {
	if edit.shortcut != nil {
		stored, err := c.library.Current(ctx, tx, edit.target)
		if err != nil {
			return Change{}, err
		}
		if stored.Document != nil {
			if edited, ok := edit.shortcut(stored.Document); ok {
				return Change{put: []*document.Document{edited}}, nil
			}
		}
	}
	return edit.change(ctx, tx, report)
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

// checkVersion refuses an edit that does not suit the current version of its document.
func (e Edit) checkVersion(ctx context.Context, tx state.Tx) error {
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

// changer works out what an edit comes to. It is called again whenever another writer was faster.
type changer func(ctx context.Context, tx state.Tx, report *fault.Report) (Change, error)

// NewEdit returns an edit of one document or, for a zero key, of any.
func NewEdit(target document.Key, change changer) Edit { return Edit{target: target, change: change} }

// CheckReviewed refuses an edit whose plan is another than the reviewed one.
func CheckReviewed(edit Edit, plan *Plan) error {
	if len(edit.reviewed) > 0 && !slices.Contains(edit.reviewed, plan.ID) {
		return fault.New(fault.Stale, "The plan is no longer the one that was reviewed, because something else has changed. Review it again.")
	}
	return nil
}

// PinCommits returns the edit that takes what was read from Git, and compiles some node sets that lack it.
func PinCommits(readings map[string]state.Reading, behind []document.Key) Edit {
	return Edit{readings: readings, change: func(context.Context, state.Tx, *fault.Report) (Change, error) {
		return Change{Recompile: slices.Clone(behind)}, nil
	}}
}

// Sparing returns an edit that leaves some node sets as they are, although it reaches them.
func Sparing(edit Edit, spares func(set document.Key) bool) Edit {
	edit.spares = spares
	return edit
}

// AlsoSaving returns an edit whose transaction does further work, before the triggers act.
func AlsoSaving(edit Edit, further func(context.Context, state.Tx, *Draft) error) Edit {
	edit.further = append(slices.Clip(edit.further), further)
	return edit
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

// MoveTag points a tag at a container image or a VM template, and makes the tag
// if need be. The document stays as it is. A tag that follows a registry stays
// here until that has something new.
func MoveTag(stream, name, ref string) Edit {
	return Edit{target: sources.StreamKey(stream), change: func(ctx context.Context, tx state.Tx, report *fault.Report) (Change, error) {
		if err := permit.MayChange(ctx, sources.StreamKey(stream)); err != nil {
			return Change{}, err
		}
		if _, err := tx.Version(ctx, sources.StreamKey(stream), 0); err != nil {
			return Change{}, err
		}
		if err := document.CheckTagName(name); err != nil {
			report.Errorf(fault.Position{Field: "tag"}, "%.80q cannot be the name of a tag: %v", name, err)
		}
		if err := document.CheckImageRef(ref); err != nil {
			report.Errorf(fault.Position{Field: "ref"}, "%v", err)
		}
		return Change{Recompile: []document.Key{sources.StreamKey(stream)}, Move: &TagMove{Stream: stream, Name: name, Ref: ref, Via: state.ViaRequest}}, report.Err()
	}}
}

// Recompile changes no document. Like every edit, it has the triggers judged.
func Recompile(key document.Key) Edit {
	return Edit{target: key, change: func(context.Context, state.Tx, *fault.Report) (Change, error) {
		return Change{Recompile: []document.Key{key}}, nil
	}}
}

func Scale(set document.Key, replicas int) Edit {
	return Rewrite(set, func(editor *source.Editor) (string, error) {
		return editor.With(strconv.Itoa(replicas), "spec", "pool", "replicas")
	})
}
