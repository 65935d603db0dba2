package sources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/state"
	"rollcall/domain/trigger"
)

const lookupTimeout = 20 * time.Second

var ErrTagChanged = fault.New(fault.Conflict, "The tag changed while its registry was being asked; look it up again.")

// StillAsAsked returns a tag as it is now, unless an edit or another lookup has made the answer worthless.
func StillAsAsked(ctx context.Context, tx state.Tx, asked state.Tag) (state.Tag, error) {
	current, err := TagIfAny(ctx, tx, asked.Stream, asked.Name)
	if err == nil && (current.Follows() != asked.Follows() || current.Found != asked.Found || !current.NextLookup.Equal(asked.NextLookup)) {
		return current, ErrTagChanged
	}
	return current, err
}

func (c *Core) AskRegistry(ctx context.Context, tag state.Tag) (string, error) {
	lookup := trigger.Lookup{Tag: tag.Follows()}
	err := c.config.Store.View(ctx, func(tx state.Tx) error {
		stream, err := StreamOf(ctx, tx, tag.Stream)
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
		secret, err := c.library.Current(ctx, tx, document.KindSecret.Key("", name))
		if err != nil {
			return err
		}
		return SignIn(&lookup, name, secret.Document)
	})
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	return c.config.Registry.Resolve(ctx, lookup)
}

// SignIn gives a lookup the credentials in a Secret, which may be nil.
func SignIn(lookup *trigger.Lookup, name string, secret *document.Document) error {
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
