package fleet

import (
	"context"

	"rollcall/domain/dialect"
	"rollcall/domain/dialect/spreadsheet"
	"rollcall/domain/document"
	"rollcall/domain/paging"
)

// Classes returns a pool's machine classes, ready for a dialect to write. The
// cloud's account is masked unless reveal is set, which is for admins and is audited.
func (s *Service) Classes(ctx context.Context, set document.Key, reveal bool) (*dialect.Classes, error) {
	compiled, docs, err := s.PoolDocuments(ctx, set, reveal)
	if err != nil {
		return nil, err
	}
	classes := &dialect.Classes{}
	classes.Add(compiled, docs)
	return classes, nil
}

// MachineRows returns every machine that matches a query, for a spreadsheet.
func (s *Service) MachineRows(ctx context.Context, query MachineQuery) ([]spreadsheet.Machine, error) {
	return paging.All(func(page paging.Request) (none paging.Page[spreadsheet.Machine], err error) {
		machines, err := s.Machines(ctx, query, page)
		if err != nil {
			return none, err
		}
		return paging.Map(machines, func(m *Machine) (spreadsheet.Machine, error) {
			row := spreadsheet.Machine{
				Name: m.Name, NodeSet: m.NodeSet, Address: m.Address, State: string(m.State), UpToDate: m.UpToDate, Labels: m.Labels,
			}
			for _, lease := range m.Addresses {
				row.Leases = append(row.Leases, lease.InWords())
			}
			if m.Hold != nil {
				row.Hold = m.Hold.String()
			}
			return row, nil
		})
	})
}
