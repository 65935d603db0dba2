package machines

import (
	"context"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/inventory"
)

// InventoryQuery asks for an inventory.
type InventoryQuery struct {
	Environment string
	// NodeSet is empty for the whole environment.
	NodeSet string
	// Version, if set, asks for what that rollout of the node set shipped.
	Version int
	// Reveal asks for secret values. That is for admins, and is audited.
	Reveal bool
}

// Inventory returns an inventory, ready for a dialect to write.
func (s *Service) Inventory(ctx context.Context, query InventoryQuery) (*inventory.Inventory, error) {
	key := document.KindNodeSet.Key(query.Environment, query.NodeSet)
	inv, err := permit.View(ctx, s.config.Store, "read an inventory", key, func(tx state.Tx) (inv *inventory.Inventory, err error) {
		shipped, err := inventoryContents(ctx, tx, key, query.Version)
		if err != nil {
			return nil, err
		}
		inv = &inventory.Inventory{}
		for _, frozen := range shipped {
			compiled, err := s.revisions.Read(ctx, tx, frozen.Revision)
			if err != nil {
				return nil, err
			}
			inv.Sets = append(inv.Sets, compiled.Inventory)
		}
		if query.NodeSet == "" {
			groups, err := s.library.AllOf(ctx, tx, document.KindGroup, key.Environment)
			if err != nil {
				return nil, err
			}
			inv.Groups = inventory.NewHierarchy(groups.Sorted(document.KindGroup), new(fault.Report)).Groups()
		}
		if query.Reveal {
			values, err := s.library.ReadSecrets(ctx, tx, shipped...)
			inv.Reveal = func(_ *inventory.Set, variable inventory.Var) (string, bool) { return values.Of(variable) }
			return inv, err
		}
		return inv, nil
	})
	if err == nil && query.Reveal {
		err = permit.RecordReveal(ctx, s.config.Store, key, "inventory of "+key.String())
	}
	if err != nil {
		return nil, err
	}
	return inv, nil
}

func inventoryContents(ctx context.Context, tx state.Tx, key document.Key, version int) ([]state.Frozen, error) {
	switch {
	case version != 0 && key.Name == "":
		return nil, fault.New(fault.Invalid, "Rollouts are numbered for each node set; ask for the inventory of one set.")
	case version != 0:
		record, err := tx.Rollout(ctx, key, version)
		if err != nil {
			return nil, err
		}
		return []state.Frozen{record.Frozen}, nil
	case key.Name != "":
		frozen, err := revisions.Pin(ctx, tx, key)
		return []state.Frozen{frozen}, err
	}
	heads, err := tx.NodeSets(ctx, key.Environment)
	contents := make([]state.Frozen, len(heads))
	for i, head := range heads {
		contents[i], err = revisions.Pin(ctx, tx, head.Key)
		if err != nil {
			break
		}
	}
	return contents, err
}
