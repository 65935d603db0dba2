package fleet

import (
	"context"

	"rollcall/domain/access"
	"rollcall/domain/fleet/internal/repositories"
	"rollcall/domain/fleet/state"
)

// The types of repositories.
//
//nolint:revive // each is described where it is declared
type (
	Commit           = state.Commit
	Holding          = state.Holding
	SyncFailure      = state.SyncFailure
	Connection       = repositories.Connection
	Credentials      = repositories.Credentials
	Need             = repositories.Need
	Proposal         = repositories.Proposal
	PushDelivery     = repositories.Delivery
	Ref              = repositories.Ref
	RefPlan          = repositories.RefPlan
	RepositoryStatus = repositories.RepositoryStatus
)

// What connecting a repository may need to be told.
const (
	NeedsPlaybook      = repositories.NeedsPlaybook
	NeedsSSHKey        = repositories.NeedsSSHKey
	NeedsVaultPassword = repositories.NeedsVaultPassword
)

// GitCredentials takes a private key or, for an address over HTTP, a token or password.
func GitCredentials(url, key, username, passphrase string) Credentials {
	return repositories.GitCredentials(url, key, username, passphrase)
}

// RehearseRef starts a rehearsal of every node set whose machines a ref would change, and saves
// nothing. A ref's playbooks are code, so it takes an operator of the environments that are read.
func (s *Service) RehearseRef(ctx context.Context, repository string, ref Ref, request RehearsalRequest) ([]StartedRehearsal, error) {
	proposed, err := s.ReadRef(ctx, repository, ref, access.Operator)
	if err != nil {
		return nil, err
	}
	return s.RehearseEdit(ctx, proposed.Edit, request)
}
