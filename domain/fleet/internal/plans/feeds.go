package plans

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/sources"
	"rollcall/domain/fleet/state"
)

const (
	// feedPatience is how long an edit waits for its feeds. A nodesFrom that is slower is asked again after the save.
	feedPatience = 15 * time.Second
	feedsAtOnce  = 8
)

// answers are those of feeds, by document.
type answers map[document.Key]sources.Answer

// TakeAnswer returns the edit that saves news from a document's feed. check may refuse it, given the state that it meets.
func TakeAnswer(doc *document.Document, answer sources.Answer, check func(context.Context, state.Tx) error) Edit {
	key := doc.Key()
	return Edit{target: key, answers: answers{key: answer}, change: func(ctx context.Context, tx state.Tx, _ *fault.Report) (Change, error) {
		if key.Kind == document.KindSecret {
			return Change{put: []*document.Document{doc}}, check(ctx, tx)
		}
		return Change{Recompile: []document.Key{key}, fed: doc}, check(ctx, tx)
	}}
}

func (c *Core) askFeeds(ctx context.Context, questions []sources.Question, reviewed bool) answers {
	ctx, cancel := context.WithTimeoutCause(ctx, feedPatience, errors.New("it is slow to answer"))
	defer cancel()
	said := make([]sources.Answer, len(questions))
	var asking errgroup.Group
	asking.SetLimit(feedsAtOnce)
	for i, question := range questions {
		asking.Go(func() error {
			said[i] = c.sources.AskForEdit(ctx, question, reviewed)
			return nil
		})
	}
	_ = asking.Wait() // failures are in the answers
	given := answers{}
	for i, question := range questions {
		given[question.Document.Key()] = said[i]
	}
	return given
}

// fedDocument is a submitted document that has a feed.
type fedDocument struct {
	*document.Document
	feed   document.Feed
	stored *document.Document
	state  state.Feed
	// isNew is set if the stored document has no feed, or one that may answer otherwise.
	isNew bool
	// answer is nil if the feed was not asked.
	answer *sources.Answer
}

// fedDocuments returns those of a kind, or an unreadError for the ones that have yet to be asked.
func (d *drafter) fedDocuments(ctx context.Context, tx state.Tx, kind document.Kind) (docs []fedDocument, _ error) {
	var unread unreadError
	submitted := d.change.submitted()
	for _, doc := range submitted.Sorted(kind) {
		feed, isFed := doc.Feed()
		if !isFed {
			continue
		}
		stored, errStored := d.library.Current(ctx, tx, doc.Key())
		standing, err := tx.Feed(ctx, doc.Key())
		if err := errors.Join(errStored, err); err != nil {
			return nil, err
		}
		before, _ := stored.Document.Feed()
		fed := fedDocument{Document: doc, feed: feed, stored: stored.Document, state: standing, isNew: before.Identity != feed.Identity}
		if answer, asked := d.edit.answers[doc.Key()]; asked && answer.Identity == feed.Identity {
			fed.answer = &answer
		} else if asks, err := d.asks(ctx, fed, before); err != nil {
			return nil, err
		} else if asks {
			question, err := d.questionFor(ctx, tx, fed, submitted)
			if err != nil {
				return nil, err
			}
			unread.questions = append(unread.questions, question)
		}
		docs = append(docs, fed)
	}
	if len(unread.questions) > 0 {
		return nil, unread
	}
	return docs, nil
}

// asks reports whether the draft waits for a feed. Not even a plan may send a Secret anywhere new without the right to use it.
func (d *drafter) asks(ctx context.Context, fed fedDocument, before document.Feed) (bool, error) {
	isSecret := fed.Kind == document.KindSecret
	mayNotSave := permit.MayChange(ctx, fed.Key()) != nil || isSecret && access.RequireSecret(ctx, fed.Metadata.Name) != nil
	// A pipeline's plan shows a rotation at once, as it does a commit.
	readsAgain := isSecret && d.edit.outlook && d.edit.sync == nil
	if d.report.Failed() || mayNotSave || !fed.isNew && !readsAgain {
		return false, nil
	}
	if fed.feed.Address != before.Address || !slices.Equal(fed.feed.Secrets, before.Secrets) || isSecret && fed.isNew {
		for _, name := range fed.feed.Secrets {
			if err := access.RequireSecret(ctx, name); err != nil {
				return false, err
			}
		}
	}
	// A ref that is only planned may be anyone's, and so must not choose where a Secret goes.
	return !d.edit.Unfinished && (d.edit.sync == nil || d.edit.saving), nil
}

func (d *drafter) questionFor(ctx context.Context, tx state.Tx, fed fedDocument, submitted document.Set) (sources.Question, error) {
	for _, name := range fed.feed.Secrets {
		if secret := submitted[document.KindSecret.Key("", name)]; secret != nil {
			stored, err := d.library.Current(ctx, tx, secret.Key())
			if err != nil {
				return sources.Question{}, err
			}
			secret.Unmask(stored.Document, new(fault.Report)) // draftVersions reports what is amiss
		}
	}
	return d.sources.QuestionFor(ctx, tx, fed.Document, submitted)
}

// fillSecrets gives each submitted Secret from Vault its values: new ones, or else those that are stored.
func (d *drafter) fillSecrets(ctx context.Context, tx state.Tx) error {
	docs, err := d.fedDocuments(ctx, tx, document.KindSecret)
	for _, fed := range docs {
		written, at := fed.Spec.(*document.Secret), fed.At("spec", "from", "vault")
		var kept document.Secret
		if fed.stored != nil {
			kept = *fed.stored.Spec.(*document.Secret)
		}
		if len(written.Values) > 0 && !slices.Equal(written.Values, kept.Values) && fed.isNew {
			d.report.Warnf(fed.At("spec", "values"), "the values come from Vault, so these are left out")
		}
		switch answer := fed.answer; {
		case answer == nil:
			d.keepFeed(fed, at)
		case answer.Failure != "" && fed.isNew && !written.From.Vault.IsPlaceholder():
			d.report.Errorf(at, "%s", answer.Failure)
		case answer.Failure != "":
			d.report.Warnf(at, "the Secret keeps the values that it has: %s", answer.Failure)
			d.Feeds = append(d.Feeds, answer.Checked(fed.state, fed.feed.Every, d.config.Now()))
		case !fed.isNew && slices.Equal(answer.Values, kept.Values):
			d.Feeds = append(d.Feeds, answer.Checked(fed.state, fed.feed.Every, d.config.Now()))
		default:
			kept.Values = answer.Values
			d.Feeds = append(d.Feeds, answer.Taken(fed.state, fed.feed.Every, d.config.Now()))
		}
		d.change.put = slices.Clone(d.change.put)
		d.change.put[slices.Index(d.change.put, fed.Document)] = fed.WithValues(kept.Values, &d.report)
	}
	return err
}

// keepFeed is for a document whose feed was not asked. A shorter interval holds at once.
func (d *drafter) keepFeed(fed fedDocument, at fault.Locator) {
	due := d.config.Now().Add(fed.feed.Every)
	if fed.isNew && !d.report.Failed() {
		d.report.Warnf(at, "this source is read on saving, which may change the plan")
		due = d.config.Now()
	}
	if fed.isNew || due.Before(fed.state.Due) {
		fed.state.Due = due
		d.Feeds = append(d.Feeds, fed.state)
	}
}

// hastenFeeds has those asked again whose Secrets change, so that a renewed token shows at once.
func (d *drafter) hastenFeeds(ctx context.Context, tx state.Tx) error {
	for _, version := range d.Versions {
		if version.Key.Kind != document.KindSecret {
			continue
		}
		referrers, err := tx.Referrers(ctx, version.Key)
		if err != nil {
			return err
		}
		for _, referrer := range referrers {
			feed, err := d.feedOf(ctx, tx, referrer.Key)
			if err != nil {
				return err
			}
			if feed.Error != "" {
				feed.Due = d.config.Now()
				d.Feeds = append(d.Feeds, feed)
			}
		}
	}
	return nil
}

// feedOf returns a feed as the draft leaves it so far.
func (d *drafter) feedOf(ctx context.Context, tx state.Tx, key document.Key) (state.Feed, error) {
	for _, feed := range slices.Backward(d.Feeds) {
		if feed.Key == key {
			return feed, nil
		}
	}
	return tx.Feed(ctx, key)
}
