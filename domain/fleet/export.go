package fleet

import (
	"context"

	"rollcall/domain/access"
	"rollcall/domain/dialect/spreadsheet"
	"rollcall/domain/document"
	"rollcall/domain/paging"
)

// Export returns every document of every environment as they stand at one moment,
// by kind and name. Secrets are masked unless revealed, which is for admins and is audited.
func (s *Service) Export(ctx context.Context, reveal bool) ([]*document.Document, error) {
	if err := access.Require(ctx, access.Viewer); err != nil {
		return nil, err
	}
	if reveal {
		if err := s.recordReveal(ctx, anywhere, "export"); err != nil {
			return nil, err
		}
	}
	return view(ctx, s, anywhere, func(tx Tx) (docs []*document.Document, err error) {
		environments, err := tx.Environments(ctx)
		if err != nil {
			return nil, err
		}
		for _, kind := range document.Kinds() {
			scopes := environments
			if !kind.InEnvironment() {
				scopes = []string{""}
			}
			for _, environment := range scopes {
				found, err := s.allOf(ctx, tx, kind, environment)
				if err != nil {
					return nil, err
				}
				for _, doc := range found.Sorted(kind) {
					if !reveal {
						doc = doc.Masked()
					}
					docs = append(docs, doc)
				}
			}
		}
		return docs, nil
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
