package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/paging"
	"rollcall/domain/trigger"
)

const lookupTimeout = 20 * time.Second

var errTagChanged = fault.New(fault.Conflict, "The tag changed while its registry was being asked; look it up again.")

// dueLookups looks up the tags whose turn has come.
func (s *Service) dueLookups(ctx context.Context) (visits []visit, _ error) {
	due, err := view(ctx, s, anywhere, func(tx Tx) ([]Tag, error) { return tx.DueTags(ctx, s.config.Now(), paging.MaxLimit) })
	for _, tag := range due {
		visits = append(visits, visit{tag.Stream + ":" + tag.Name, func(ctx context.Context) error {
			if err := s.lookUp(ctx, tag); !errors.Is(err, errTagChanged) {
				return err
			}
			return nil
		}})
	}
	return visits, err
}

// LookUpTag asks the registry that a tag follows now, and returns the tag as that leaves it.
func (s *Service) LookUpTag(ctx context.Context, stream, name string) (Tag, error) {
	if err := mayChange(ctx, streamKey(stream)); err != nil {
		return Tag{}, err
	}
	tag, err := s.Tag(ctx, stream, name)
	if err != nil {
		return Tag{}, err
	}
	if tag.Follows() == "" {
		return Tag{}, fault.New(fault.Conflict, "Tag %s:%s follows no registry; give it follow in its document.", stream, name)
	}
	// This only hastens what Rollcall would do by itself.
	if err := s.lookUp(asSystem(ctx), tag); err != nil && !errors.Is(err, errTagChanged) {
		return Tag{}, err
	}
	return s.Tag(ctx, stream, name)
}

// lookUp moves a tag if its registry has something new, and otherwise notes the answer or the failure on it.
func (s *Service) lookUp(ctx context.Context, tag Tag) error {
	found, failure := s.askRegistry(ctx, tag)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if failure == nil && found != tag.Found {
		failure = s.applyAround(ctx, Edit{target: streamKey(tag.Stream), change: func(ctx context.Context, tx Tx, _ *fault.Report) (change, error) {
			_, err := stillAsAsked(ctx, tx, tag)
			move := &tagMove{stream: tag.Stream, name: tag.Name, ref: found, via: ViaRegistry}
			return change{recompile: []document.Key{streamKey(tag.Stream)}, move: move}, err
		}})
		if !fault.Is(failure, fault.Invalid) { // which is shown on the tag
			return failure
		}
	}
	return s.config.Store.Update(ctx, func(tx Tx) error {
		current, err := stillAsAsked(ctx, tx, tag)
		if err != nil {
			return err
		}
		current.lookedUp(found, failure, s.config.Now())
		return tx.PutTag(ctx, current)
	})
}

// stillAsAsked returns a tag as it is now, unless an edit or another lookup has made the answer worthless.
func stillAsAsked(ctx context.Context, tx Tx, asked Tag) (Tag, error) {
	current, err := tagIfAny(ctx, tx, asked.Stream, asked.Name)
	if err == nil && (current.Follows() != asked.Follows() || current.Found != asked.Found || !current.NextLookup.Equal(asked.NextLookup)) {
		return current, errTagChanged
	}
	return current, err
}

func (t *Tag) lookedUp(found string, failure error, now time.Time) {
	if failure == nil {
		t.Found, t.Error, t.Failures = found, "", 0
	} else {
		t.Error, t.Failures = fmt.Sprintf("%.500s", failure.Error()), t.Failures+1
	}
	t.LookedUpAt, t.NextLookup = now, now.Add(trigger.NextLookup(t.Declared.Every.Or(document.DefaultFollowInterval), t.Failures))
}

func (s *Service) askRegistry(ctx context.Context, tag Tag) (string, error) {
	lookup := trigger.Lookup{Tag: tag.Follows()}
	err := s.config.Store.View(ctx, func(tx Tx) error {
		stream, err := streamOf(ctx, tx, tag.Stream)
		if err != nil {
			return err
		}
		// Credentials go only to the host that the same version of the document names.
		declared, _ := stream.Tags.Get(tag.Name)
		if declared.FollowsPlaceholder() {
			return errors.New("this is an address for examples, so it is not contacted; put in that of your registry")
		}
		name := cmp.Or(declared.Credentials, stream.Credentials)
		if lookup.Tag, lookup.Insecure = declared.Follow, stream.Insecure; name == "" {
			return nil
		}
		secret, err := s.current(ctx, tx, document.KindSecret.Key("", name))
		if err != nil {
			return err
		}
		return signIn(&lookup, name, secret.Document)
	})
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	return s.config.Registry.Resolve(ctx, lookup)
}

// signIn gives a lookup the credentials in a Secret, which may be nil.
func signIn(lookup *trigger.Lookup, name string, secret *document.Document) error {
	if secret != nil {
		values := secret.Spec.(*document.Secret).Values
		lookup.Username, _ = values.Get(document.UsernameValue)
		lookup.Password, _ = values.Get(document.PasswordValue)
		lookup.Token, _ = values.Get("token")
	}
	if lookup.Token == "" && (lookup.Username == "" || lookup.Password == "") {
		return fmt.Errorf("there is no Secret %s with the values username and password, or token; add it, or correct the name", name)
	}
	return nil
}
