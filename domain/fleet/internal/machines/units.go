package machines

import (
	"context"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
)

// Unit is one instance of an application, on its machine.
type Unit struct {
	Name        string `json:"name"`
	Machine     string `json:"machine"`
	NodeSet     string `json:"nodeSet"`
	Environment string `json:"environment"`
	// Parent is the machine on which this one is a container.
	Parent string `json:"parent,omitempty"`
}

// Units lists an application's units in the node sets that the caller may read, in every environment.
func (s *Service) Units(ctx context.Context, application string, page paging.Request) (paging.Page[Unit], error) {
	key := document.KindApplication.Key("", application)
	return permit.View(ctx, s.config.Store, "list units", key, func(tx state.Tx) (none paging.Page[Unit], err error) {
		if _, err := tx.Version(ctx, key, 0); err != nil {
			return none, err
		}
		referrers, err := tx.Referrers(ctx, key)
		if err != nil {
			return none, err
		}
		var units []Unit
		for _, set := range referrers {
			if permit.Hidden(ctx, set.Key) {
				continue
			}
			compiled, err := s.revisions.Saved(ctx, tx, set.Key)
			if err != nil {
				return none, err
			}
			members, err := tx.MembersOf(ctx, set.Key)
			if err != nil {
				return none, err
			}
			ordinals := map[string]int{}
			for _, member := range members {
				ordinals[member.Name] = member.Ordinal
			}
			for _, host := range compiled.Inventory.Hosts {
				for _, name := range compiled.Provisioning.Numbered(ordinals[host.Name]).Units(host) {
					if strings.HasPrefix(name, application+"/") {
						parent := compiled.Provisioning.Parent(host)
						units = append(units, Unit{Name: name, Machine: host.Name, NodeSet: set.Name, Environment: set.Environment, Parent: parent})
					}
				}
			}
		}
		return paging.SliceBy(units, page, func(unit Unit) string { return unit.Environment + "/" + unit.Machine + "/" + unit.Name })
	})
}
