package plans

import (
	"context"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/state"
	"rollcall/domain/provisioning"
	"rollcall/domain/trigger"
)

// Edit is a change to documents, to be planned or applied. Make one with Import,
// Put, Delete, Rewrite, PutNode, ReplaceNode or DeleteNode.
//
// Handlers hold edits, so whatever puts a transaction in its caller's hands is a function of this package, never a method.
type Edit struct {
	// Unfinished marks an edit that is still being typed. Its plan contacts no new
	// repository, since half an address may be someone else's.
	Unfinished bool

	target document.Key // of an edit to one document
	// The edit is stale unless it meets each of conditions, and has one of reviewed as its plan, if there are any.
	conditions []func(current int) bool
	reviewed   []string
	outlook    bool
	readings   map[string]state.Reading // of repositories, by playbook
	listings   provisioning.Catalogue
	// saving is set once the edit is applied, and not only planned.
	saving  bool
	answers answers
	// spares, if it is set, picks the node sets that are not compiled although the edit reaches them.
	spares  func(set document.Key) bool
	change  changer
	files   importing // in place of change
	further []Work
	// inParts and stage are set by InParts.
	inParts bool
	stage   Stager
	// sync is set for the commit of a Repository.
	sync *Sync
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

	// fed is a node set that takes its nodesFrom's answer.
	fed *document.Document

	// Move is a tag to move, and Requested a rollout with new images.
	Move      *TagMove
	Requested *Requested
	// Promoting is a promotion.
	Promoting *Promoting
}

func (c Change) submitted() document.Set {
	docs := document.Set{}
	for _, doc := range c.put {
		docs[doc.Key()] = doc
	}
	return docs
}

// Requested is a rollout that a person has asked for, and that starts when the draft is saved.
type Requested struct {
	Set      document.Key
	Decision trigger.Decision
	Start    func(context.Context, state.Tx, state.TriggerState) error
}

// changer works out what an edit comes to. It is called again whenever another writer was faster.
type changer func(ctx context.Context, tx state.Tx, report *fault.Report) (Change, error)

// NewEdit returns an edit of one document or, for a zero key, of any.
func NewEdit(target document.Key, change changer) Edit { return Edit{target: target, change: change} }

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
		return fault.New(fault.Stale, "%s has changed: %s saved version %d. Read it again, and repeat your edit on that.",
			e.target, current.Author, current.Number)
	}
}

// Target returns the document that an edit is to, or a zero key if it may be to any.
func Target(edit Edit) document.Key { return edit.target }

// CheckReviewed refuses an edit whose plan is another than the reviewed one.
func CheckReviewed(edit Edit, plan *Plan) error {
	if len(edit.reviewed) > 0 && !slices.Contains(edit.reviewed, plan.ID) {
		return fault.New(fault.Stale, "The plan is no longer the one that was reviewed, because something else has changed. Review it again.")
	}
	return nil
}

// Sparing returns an edit that leaves some node sets as they are, although it reaches them.
func Sparing(edit Edit, spares func(set document.Key) bool) Edit {
	edit.spares = spares
	return edit
}

// Saving returns the edit as it is applied.
func Saving(edit Edit) Edit {
	edit.saving = true
	return edit
}

// Work is done in the transaction that saves a draft.
type Work func(context.Context, state.Tx, *Draft) error

// AlsoSaving returns an edit whose transaction does further work, before the triggers act.
func AlsoSaving(edit Edit, further Work) Edit {
	edit.further = append(slices.Clip(edit.further), further)
	return edit
}
