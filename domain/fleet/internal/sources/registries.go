package sources

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"rollcall/domain/document"
	"rollcall/domain/fleet/state"
	"rollcall/domain/trigger"
)

// LookupFor returns what to ask the registry that a tag follows.
// Credentials go only to the host that the same version of the document names.
func (c *Core) LookupFor(ctx context.Context, tx state.Tx, tag state.Tag) (lookup trigger.Lookup, _ error) {
	stream, err := StreamOf(ctx, tx, tag.Stream)
	if err != nil {
		return lookup, err
	}
	declared, _ := stream.Tags.Get(tag.Name)
	if declared.FollowsPlaceholder() {
		return lookup, errors.New("this is an address for examples, so it is not contacted; put in that of your registry")
	}
	lookup = trigger.Lookup{Tag: declared.Follow, Insecure: stream.Insecure}
	name := cmp.Or(declared.Credentials, stream.Credentials)
	if name == "" {
		return lookup, nil
	}
	secret, err := c.library.Current(ctx, tx, document.KindSecret.Key("", name))
	if err != nil {
		return lookup, err
	}
	err = SignIn(&lookup, name, secret.Document)
	return lookup, err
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
