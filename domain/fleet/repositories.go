package fleet

import (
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
