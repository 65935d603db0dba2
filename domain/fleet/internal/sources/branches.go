package sources

import (
	"context"

	"rollcall/domain/document"
	"rollcall/domain/fleet/state"
)

// CarrierOf returns the Repository that follows a playbook's branch, or a zero one. Of several, it is the last to have saved a commit.
func CarrierOf(ctx context.Context, tx state.Tx, git *document.Git) (carrier state.Repository, _ error) {
	repositories, err := tx.Repositories(ctx)
	for _, repository := range repositories {
		if repository.Line.Carries(git) && repository.SavedAt.After(carrier.SavedAt) {
			carrier = repository
		}
	}
	return carrier, err
}

// keepWithCarrier holds a playbook at the commit that a Repository has saved, so that roles never run ahead of their inventory.
func (r *ReadRequest) keepWithCarrier(ctx context.Context, tx state.Tx) error {
	carrier, err := CarrierOf(ctx, tx, r.spec.Git)
	r.Carrier = carrier.Name
	switch saved := carrier.Saved.ID; saved {
	case "":
	case r.Last.ID:
		r.Fetched = saved
	default: // its own credentials must reach that commit
		r.repository.Ref = saved
	}
	return err
}

func (p pins) addSaved(ctx context.Context, tx state.Tx) error {
	repositories, err := tx.Repositories(ctx)
	for _, repository := range repositories {
		p.add(repository.Line.URL, repository.Saved.ID)
	}
	return err
}
