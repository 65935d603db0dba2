package actions

import (
	"context"

	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/repositories"
	"rollcall/domain/fleet/internal/sources"
)

// Carriers brings a Repository up to date, as a poll would.
type Carriers interface {
	SyncCarrier(ctx context.Context, playbook string) (repositories.RepositoryStatus, error)
}

// UseCarriers hands in the source loop, which belongs to a later room.
func (c *Core) UseCarriers(carriers Carriers) { c.carriers = carriers }

// syncCarriers is how a playbook that moves with a Repository follows a push at once. A bad commit leaves it at the saved one,
// unless only the pushed one will do. It reports whether there was any.
func (s *Service) syncCarriers(ctx context.Context, requests []sources.ReadRequest, onlyPushed bool) (bool, error) {
	synced := map[string]bool{}
	for _, request := range requests {
		if request.Carrier == "" || synced[request.Carrier] {
			continue
		}
		synced[request.Carrier] = true
		status, err := s.carriers.SyncCarrier(ctx, request.Name)
		if err != nil {
			return false, err
		}
		switch {
		case status.Failure == nil:
		case status.Failure.Commit.ID == "":
			return false, fault.New(fault.Conflict, "Repository %s may have a newer commit than %.10s. %s "+
				`To go on with that one, add --no-fetch, or "noFetch" in the API.`, status.Name, status.Commit, status.Error)
		case onlyPushed:
			return false, fault.New(fault.Conflict, "Repository %s cannot save its newest commit. Push a correction, "+
				"or add --no-fetch to go on with %.10s. %s", status.Name, status.Commit, status.Error)
		}
	}
	return len(synced) > 0, nil
}
