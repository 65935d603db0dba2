package revisions

import (
	"context"
	"maps"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/state"
)

// Pin returns what a rollout of a node set would ship now.
func Pin(ctx context.Context, tx state.Tx, key document.Key) (state.Frozen, error) {
	head, err := tx.NodeSet(ctx, key)
	if err != nil {
		return state.Frozen{}, err
	}
	references, err := WithPlaybookReferences(ctx, tx, key)
	if err != nil {
		return state.Frozen{}, err
	}
	triggers, err := tx.TriggerState(ctx, key)
	if err != nil {
		return state.Frozen{}, err
	}
	frozen, err := PinReferences(ctx, tx, head.Revision, references)
	frozen.Inputs = triggers.Inputs
	return frozen, err
}

// PinReferences is Pin for a revision that names some documents.
func PinReferences(ctx context.Context, tx state.Tx, revision blob.Hash, references document.References) (_ state.Frozen, err error) {
	frozen := state.Frozen{Revision: revision, Seen: map[string]blob.Hash{}, Secrets: map[string]int{}}
	for named := range references {
		switch named.Kind {
		case document.KindNodeSet:
			var seen state.Head
			seen, err = tx.NodeSet(ctx, named)
			if err == nil {
				frozen.Seen[named.Name] = seen.Revision
			}
		case document.KindSecret:
			var version state.Version
			version, err = tx.Version(ctx, named, 0)
			if err == nil {
				frozen.Secrets[named.Name] = version.Number
			}
		default:
		}
		if err != nil && !fault.Is(err, fault.NotFound) {
			return state.Frozen{}, err
		}
	}
	return frozen, nil
}

// WithPlaybookReferences returns what a node set names, and what its playbooks do.
func WithPlaybookReferences(ctx context.Context, tx state.Tx, set document.Key) (document.References, error) {
	references, err := tx.References(ctx, set)
	all := document.References{}
	for key, needed := range references {
		all[key] = needed
		if key.Kind != document.KindPlaybook {
			continue
		}
		further, err := tx.References(ctx, key)
		if err != nil {
			return nil, err
		}
		maps.Copy(all, further)
	}
	return all, err
}
