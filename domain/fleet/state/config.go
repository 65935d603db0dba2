package state

import (
	"context"
	"log/slog"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/notification"
	"rollcall/domain/pool"
	"rollcall/domain/provisioning"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
	"rollcall/domain/secret"
	"rollcall/domain/trigger"
)

// Prober makes one attempt at a health check.
type Prober interface {
	HTTP(ctx context.Context, url string) error
	TCP(ctx context.Context, hostPort string) error
}

// Config is what a Service is made of.
type Config struct {
	Store       Store
	Keys        *secret.Keys
	Runner      rollout.Runner
	ImageReader ImageReader
	Prober      Prober
	Registry    trigger.Registry
	Sender      notification.Sender
	// Mailer is nil on a server that sends no mail.
	Mailer notification.Mailer
	// Connector reaches the clouds of pools.
	Connector pool.Connector
	Logger    *slog.Logger

	Repositories Repositories
	Trees        Trees
	// TreeReader is by default that of package dialect.
	TreeReader TreeReader
	// Directory finds the owners of repositories.
	Directory access.Directory
	// OpenVault returns the text of an ansible-vault ciphertext, if one of the passwords opens it. By default it is the Ansible dialect's.
	OpenVault func(ciphertext string, passwords []string) (text string, opened bool)
	// FromVaultFile reports whether an import made a ciphertext out of a wholly encrypted file. By default it is the Ansible dialect's.
	FromVaultFile func(variable, ciphertext, text string, passwords []string) bool

	Discoverer Discoverer
	Vaults     Vaults

	Retention Retention
	// PublicURL is where people reach the dashboard, for links in notifications. It may be empty.
	PublicURL string
	// Now is the clock of everything but claims. By default it is time.Now.
	Now func() time.Time
	// ClaimTime is how long a worker's claim on a rollout lasts unless it is renewed.
	// By default it is 20 seconds, which a takeover waits out.
	ClaimTime time.Duration
	// Sites are those whose rollouts this server carries out. By default that is document.DefaultSite.
	Sites []string
	// SurveyEvery is how often clouds are asked about their VMs. By default it is 10 seconds.
	SurveyEvery time.Duration
	// MachinesAtOnce is how many are compiled together when an edit reaches many node sets. By default it is 10,000.
	MachinesAtOnce int
}

// ImageReader reads image sources.
type ImageReader interface {
	Images(ctx context.Context, query provisioning.ImageQuery) ([]provisioning.Image, error)
}

// Repositories reads playbooks from Git.
type Repositories interface {
	// Resolve returns the commit at a repository's ref. The error is a NotFound
	// fault if the repository lacks the ref, and another fault if it cannot be read.
	Resolve(ctx context.Context, repository revision.Repository) (string, error)
	// Read returns what a commit that Resolve returned holds, with the text of one playbook.
	Read(ctx context.Context, repository revision.Repository, commit, playbook string) (revision.Snapshot, error)
	// Checkout fills an empty folder with a commit.
	Checkout(ctx context.Context, repository revision.Repository, commit, folder string) error
}

// CredentialLender is for Repositories that let ansible-galaxy sign in as they do.
type CredentialLender interface {
	// SignIn writes a repository's credentials into a private folder, and returns the environment in which git uses them.
	SignIn(repository revision.Repository, folder string) (environment []string, err error)
}

// SuppliesOf returns how Ansible gets a commit, and what is private among its requirements.
func SuppliesOf(repositories Repositories, repository revision.Repository, commit string) rollout.Supplies {
	supplies := rollout.Supplies{Checkout: func(ctx context.Context, folder string) error {
		return repositories.Checkout(ctx, repository, commit, folder)
	}}
	if lender, lends := repositories.(CredentialLender); lends && len(repository.Credentials) > 0 {
		supplies.SignIn = func(folder string) ([]string, error) { return lender.SignIn(repository, folder) }
	}
	return supplies
}

// Retention is how long the past is kept. Zero is for ever.
type Retention struct {
	// Logs is for the logs of rollouts. History is for rollouts, earlier versions of documents and the audit log.
	Logs, History time.Duration
}
