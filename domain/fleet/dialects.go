package fleet

import (
	"context"

	"rollcall/domain/dialect"
	"rollcall/domain/dialect/spreadsheet"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/paging"
	"rollcall/domain/source"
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

// Import saves every document in the files, which may be in any dialect.
func Import(files []source.File, options dialect.Options) Edit {
	return plans.Put(document.Key{}, func(report *fault.Report) []*document.Document { return dialect.Read(files, options, report) })
}

// Put saves the one document in a file, which must have the given key.
func Put(key document.Key, file source.File) Edit {
	return plans.Put(key, func(report *fault.Report) []*document.Document {
		return dialect.Read([]source.File{file}, dialect.Options{Environment: key.Environment}, report)
	})
}

// MachineRows returns every machine that matches a query, for a spreadsheet.
func (s *Service) MachineRows(ctx context.Context, query MachineQuery) ([]spreadsheet.Machine, error) {
	return paging.All(func(page paging.Request) (none paging.Page[spreadsheet.Machine], err error) {
		machines, err := s.Machines(ctx, query, page)
		if err != nil {
			return none, err
		}
		return paging.Map(machines, func(m *Machine) (spreadsheet.Machine, error) {
			return spreadsheet.Machine{Name: m.Name, NodeSet: m.NodeSet, Address: m.Address, State: string(m.State), UpToDate: m.UpToDate, Labels: m.Labels}, nil
		})
	})
}
