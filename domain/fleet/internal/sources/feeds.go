package sources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/library"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
	"rollcall/domain/source"
)

const (
	vaultTimeout   = 10 * time.Second
	longestProblem = 2000
)

// Feed returns how a node set's nodesFrom, or a Secret's Vault, stands.
func (s *Service) Feed(ctx context.Context, key document.Key) (state.Feed, error) {
	return permit.View(ctx, s.config.Store, "read how a source stands", key, func(tx state.Tx) (state.Feed, error) { return FeedOf(ctx, tx, key) })
}

// FeedOf is Tx.Feed, but gives a NotFound fault for a document without one.
func FeedOf(ctx context.Context, tx state.Tx, key document.Key) (state.Feed, error) {
	feed, err := tx.Feed(ctx, key)
	if err != nil || !feed.Due.IsZero() {
		return feed, err
	}
	if key.Kind == document.KindSecret {
		return feed, fault.New(fault.NotFound, "There is no %.300s that comes from Vault.", key)
	}
	return feed, fault.New(fault.NotFound, "There is no %.300s that has nodesFrom.", key)
}

// FailingFeeds returns those of an environment's node sets, and of Secrets, whose last answer was not taken.
func (s *Service) FailingFeeds(ctx context.Context, environment string) ([]state.Feed, error) {
	return permit.View(ctx, s.config.Store, "find failing sources", permit.Anywhere, func(tx state.Tx) ([]state.Feed, error) {
		feeds, err := tx.FailingFeeds(ctx, permit.InEnvironment(environment).Environment)
		return slices.DeleteFunc(feeds, func(feed state.Feed) bool { return permit.Hidden(ctx, feed.Key) }), err
	})
}

// Question is a document whose feed is to be asked.
type Question struct {
	Document *document.Document
	secrets  library.SecretValues
}

// QuestionFor takes the Secrets from among the unsaved documents, or else from the stored ones.
func (c *Core) QuestionFor(ctx context.Context, tx state.Tx, doc *document.Document, unsaved document.Set) (Question, error) {
	question := Question{Document: doc, secrets: library.SecretValues{}}
	feed, _ := doc.Feed()
	for _, name := range feed.Secrets {
		if secret := unsaved[document.KindSecret.Key("", name)]; secret != nil {
			question.secrets[name] = secret.Spec.(*document.Secret)
		}
		if err := c.library.LoadSecret(ctx, tx, question.secrets, name); err != nil {
			return question, err
		}
	}
	return question, nil
}

// Answer is what a feed said.
type Answer struct {
	// Identity is that of the feed which was asked.
	Identity string
	// Failure says why there is nothing else here, with the remedy.
	Failure string

	// Hosts are what a nodesFrom listed at Commit. Listing is their hash, and Blobs how they are stored.
	Hosts   []document.Found
	Commit  string
	Listing blob.Hash
	Blobs   blob.Batch

	// Values are what Vault has at Version.
	Values  source.Ordered[string]
	Version int
}

// Ask asks outside any transaction.
func (c *Core) Ask(ctx context.Context, question Question) Answer {
	var answer Answer
	var err error
	switch spec := question.Document.Spec.(type) {
	case *document.NodeSet:
		answer, err = c.discover(ctx, question, spec.NodesFrom)
	case *document.Secret:
		answer.Values, answer.Version, err = c.readVault(ctx, question, spec.From.Vault)
	}
	if err != nil {
		answer = Answer{Failure: fmt.Sprintf("%.*s", longestProblem, hide(fault.Words(err), question.secrets.All()))}
	}
	feed, _ := question.Document.Feed()
	answer.Identity = feed.Identity
	return answer
}

type askedFeed struct {
	key      document.Key
	identity string
}

// AskForEdit is Ask, but an edit whose plan was reviewed gets the hosts of that plan if they are still at hand.
// Otherwise a source with an uptime among its variables could never be saved as it was reviewed.
func (c *Core) AskForEdit(ctx context.Context, question Question, reviewed bool) Answer {
	feed, _ := question.Document.Feed()
	asked := askedFeed{question.Document.Key(), feed.Identity}
	if answer, found := c.planned.Get(asked); found && reviewed {
		return answer
	}
	answer := c.Ask(ctx, question)
	if c.planned.Remove(asked); len(answer.Hosts) > 0 {
		c.planned.Put(asked, answer, len(answer.Hosts))
	}
	return answer
}

// Expire drops what has not been used for a while, and returns how much.
func (c *Core) Expire() int { return c.planned.Expire() }

func (c *Core) readVault(ctx context.Context, question Question, from document.Vault) (source.Ordered[string], int, error) {
	switch {
	case from.IsPlaceholder():
		return nil, 0, fmt.Errorf("%s is an address for examples, so it is not contacted; put in that of your Vault", from.URL)
	case question.secrets[from.Credentials].From != nil:
		return nil, 0, errors.New("the credentials for Vault cannot themselves come from Vault; name a Secret that has its own values")
	}
	ctx, cancel := context.WithTimeout(ctx, vaultTimeout)
	defer cancel()
	return c.config.Vaults.Read(ctx, from, question.secrets.ValuesOf(from.Credentials))
}

// Checked returns a feed as an answer leaves it, whether or not that is taken.
func (a Answer) Checked(feed state.Feed, every time.Duration, now time.Time) state.Feed {
	feed.CheckedAt, feed.Due, feed.Error, feed.Loss = now, now.Add(every), a.Failure, nil
	if a.Failure == "" {
		feed.Commit, feed.Version = cmp.Or(a.Commit, feed.Commit), cmp.Or(a.Version, feed.Version)
	}
	return feed
}

// Taken returns a feed whose answer is saved.
func (a Answer) Taken(feed state.Feed, every time.Duration, now time.Time) state.Feed {
	feed = a.Checked(feed, every, now)
	feed.Taken, feed.TakenAt, feed.Listing, feed.Hosts, feed.Names = feed.Taken+1, now, a.Listing, len(a.Hosts), nil
	for _, entry := range a.Values {
		feed.Names = append(feed.Names, entry.Name)
	}
	return feed
}
