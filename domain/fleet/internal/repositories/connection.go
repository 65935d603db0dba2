package repositories

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/internal/sources"
	"rollcall/domain/fleet/state"
)

// Connection is what someone has said of a repository that Rollcall is to follow. Only its URL is needed to begin.
type Connection struct {
	URL  string `json:"url"`
	Ref  string `json:"ref,omitempty"`
	Name string `json:"name,omitempty" doc:"By default the end of the URL."`
	// SkipSubmodules is for a repository with one that cannot be fetched.
	SkipSubmodules bool `json:"skipSubmodules,omitempty"`
	// Environments, if there are any, are the only ones to take of those that are found.
	Environments []string `json:"environments,omitempty"`
	Playbook     string   `json:"playbook,omitempty" doc:"The path of the one that rollouts run."`
	User         string   `json:"user,omitempty" doc:"Who signs in to hosts, if the repository does not say."`

	Git   Credentials `json:"git,omitzero" doc:"privateKey and passphrase, or username and password. It may add caCertificate and knownHosts."`
	SSH   Credentials `json:"ssh,omitzero" doc:"privateKey and passphrase, for the hosts."`
	Vault Credentials `json:"vault,omitzero" doc:"Passwords, by vault ID."`
}

// Credentials are the values of a new Secret, or else the name of a saved one.
type Credentials struct {
	Values map[string]string `json:"values,omitempty"`
	Secret string            `json:"secret,omitempty"`
	// None says that the repository does without.
	None bool `json:"none,omitempty"`
}

// GitCredentials takes a private key or, for an address over HTTP, a token or password.
func GitCredentials(url, key, username, passphrase string) Credentials {
	if strings.HasPrefix(url, "https://") || strings.HasPrefix(url, "http://") {
		return Credentials{Values: map[string]string{document.UsernameValue: username, document.PasswordValue: strings.TrimSpace(key)}}
	}
	return Credentials{Values: map[string]string{document.PrivateKeyValue: key, document.PassphraseValue: passphrase}}
}

// Need is something that only a person can tell.
type Need string

// The needs.
const (
	NeedsPlaybook      Need = "playbook"
	NeedsSSHKey        Need = "ssh"
	NeedsVaultPassword Need = "vault"
)

// Proposal is what a repository was found to hold, and what connecting it would save.
type Proposal struct {
	Name   string          `json:"name"`
	Commit state.Commit    `json:"commit"`
	Layout document.Layout `json:"layout"`
	// Needs are what this repository calls for, and Missing those that the connection lacks. With any, there is no plan.
	Needs   []Need      `json:"needs"`
	Missing []Need      `json:"missing"`
	Plan    *plans.Plan `json:"plan,omitempty"`
}

// ProposeConnection reads a repository, and says what connecting it would do. It saves nothing.
// A refusal may come with a Proposal that has what was found so far.
func (s *Service) ProposeConnection(ctx context.Context, asked Connection) (proposal Proposal, err error) {
	defer permit.Doing(&err, "propose a connection", Key(asked.Name))
	c, err := s.core().compose(ctx, asked)
	if err == nil && len(c.Missing) == 0 {
		c.Plan, err = s.plans.Service().Plan(c.confined(ctx), c.edit())
	}
	return c.Proposal, err
}

// Connect saves a Repository with its first commit, and the Secrets, playbook and node sets that it takes to run that.
// If there are IDs, its plan must have one of them.
func (s *Service) Connect(ctx context.Context, asked Connection, reviewed ...string) (proposal Proposal, err error) {
	defer permit.Doing(&err, "connect a repository", Key(asked.Name))
	c, err := s.core().compose(ctx, asked)
	if err != nil {
		return c.Proposal, err
	}
	if len(c.Missing) > 0 {
		return c.Proposal, fault.New(fault.Invalid, "Connecting this repository also takes %q; give that, and try again.", c.Missing)
	}
	c.Plan, err = s.edits.Service().Apply(c.confined(ctx), c.edit().Reviewed(reviewed...))
	return c.Proposal, err
}

// connecting works out the documents of one connection.
type connecting struct {
	*Core
	Proposal
	asked    Connection
	followed *followed
	sync     *plans.Sync
	// added are the documents that are saved along with the commit's.
	added  document.Set
	report fault.Report
}

func (c *Core) compose(ctx context.Context, asked Connection) (*connecting, error) {
	name := cmp.Or(asked.Name, nameAt(asked.URL))
	n := &connecting{Core: c, asked: asked, added: document.Set{}, Proposal: Proposal{Name: name, Needs: []Need{}, Missing: []Need{}}}
	ctx, cancel := context.WithTimeout(ctx, sources.ReadTimeout)
	defer cancel()
	if err := access.RequireSomewhere(ctx, access.Operator); err != nil {
		return n, err
	}
	for _, step := range []func(context.Context) error{n.begin, n.survey, n.complete} {
		if err := step(ctx); err != nil {
			return n, err
		}
	}
	return n, n.report.Err()
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// nameAt names a document after the end of an address or a path.
func nameAt(place string) string {
	base := path.Base(strings.ReplaceAll(strings.TrimSuffix(strings.TrimRight(place, "/"), "/.git"), ":", "/"))
	base = strings.ToLower(strings.TrimSuffix(base, path.Ext(base)))
	return cmp.Or(strings.Trim(notInName.ReplaceAllString(base, "-"), "-"), "repository")
}

// begin checks all that can be checked before the repository is contacted.
func (c *connecting) begin(ctx context.Context) error {
	spec := &document.Repository{
		Git:  document.Branch{URL: c.asked.URL, Ref: c.asked.Ref, SkipSubmodules: c.asked.SkipSubmodules},
		Sets: []document.RepositorySet{{Paths: []string{"."}}}, // until the survey has found them
	}
	c.followed = &followed{Repository: state.Repository{Name: c.Name}, spec: spec, secrets: map[string]*document.Secret{}}
	c.followed.doc = c.add(Key(c.Name), spec)
	if err := c.report.Err(); err != nil {
		return err
	}
	return c.config.Store.View(ctx, func(tx state.Tx) (err error) {
		if err := refuseIfTaken(ctx, tx, c.Name); err != nil {
			return err
		}
		if spec.Git.Secret, err = c.secretOf(ctx, tx, c.asked.Git, "git"); err != nil {
			return err
		}
		spec.VaultSecret, err = c.secretOf(ctx, tx, c.asked.Vault, "vault")
		return cmp.Or(err, c.report.Err())
	})
}

func refuseIfTaken(ctx context.Context, tx state.Tx, name string) error {
	switch _, err := tx.Repository(ctx, name); {
	case err == nil:
		return fault.New(fault.Conflict, "There is a Repository %s already; sync that one, or give this one another name.", name)
	case fault.Is(err, fault.NotFound):
		return nil
	default:
		return err
	}
}

// survey finds the repository's layout, and reads its inventories.
func (c *connecting) survey(ctx context.Context) error {
	f := c.followed
	commit, err := c.resolve(ctx, f, c.asked.Ref)
	if err != nil {
		return err
	}
	if c.sync, err = c.describe(ctx, f, commit); err != nil {
		return err
	}
	c.Commit = c.sync.Commit
	return c.config.Trees.Open(ctx, f.at(commit), commit, func(tree fs.FS) (err error) {
		if c.Layout, err = c.config.TreeReader.Layout(tree); err != nil {
			return err
		}
		if err := c.chooseSets(); err != nil {
			return err
		}
		if err := permit.InAll(ctx, access.Operator, f.spec.Environments()); err != nil {
			return err
		}
		if len(c.Layout.Vaults) > 0 {
			c.need(NeedsVaultPassword, f.spec.VaultSecret != "" || c.asked.Vault.None)
		}
		return c.readTree(tree, f, c.sync)
	})
}

func (c *connecting) chooseSets() error {
	spec := c.followed.spec
	spec.Sets = slices.Clone(c.Layout.Sets)
	found := spec.Environments()
	switch {
	case len(found) == 0 && len(c.Layout.Dynamic) > 0:
		return fault.New(fault.Invalid, "The only inventory here is %s, which asks another system for its hosts; add a node set, and name that in its nodesFrom.", c.Layout.Dynamic[0])
	case len(found) == 0:
		return fault.New(fault.Invalid, "No inventory was found in commit %s. Name it as inventory in ansible.cfg, or add a Repository that lists its paths.", c.Commit.Short())
	}
	for _, environment := range c.asked.Environments {
		if !slices.Contains(found, environment) {
			return fault.New(fault.Invalid, "The repository has no environment %.80q; %s", environment, fault.Suggest(environment, found))
		}
	}
	if len(c.asked.Environments) > 0 {
		spec.Sets = slices.DeleteFunc(spec.Sets, func(set document.RepositorySet) bool { return !slices.Contains(c.asked.Environments, set.In()) })
	}
	return nil
}

func (c *connecting) need(need Need, isMet bool) {
	c.Needs = append(c.Needs, need)
	if !isMet {
		c.Missing = append(c.Missing, need)
	}
}

// confined gives the first commit no more rights than later ones will have.
func (c *connecting) confined(ctx context.Context) context.Context {
	c.sync.Owner = access.ActorOf(ctx).Confined(c.followed.spec.Environments())
	return access.WithActor(ctx, c.sync.Owner)
}

func (c *connecting) edit() plans.Edit {
	edit := plans.Creating(plans.Syncing(c.sync), Key(c.Name))
	return plans.AlsoSaving(edit, func(ctx context.Context, tx state.Tx, d *plans.Draft) error {
		repository, err := tx.Repository(ctx, c.Name)
		if err != nil {
			return err
		}
		return c.noteSaved(ctx, tx, repository, c.sync, d.Plan)
	})
}
