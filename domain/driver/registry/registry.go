// Package registry resolves tags to digests in container registries.
package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"rollcall/domain/trigger"
)

// Client implements trigger.Registry. It reads no credentials from the server's own files.
type Client struct {
	Transport http.RoundTripper
}

// Resolve asks for the manifest's head only, which registries do not count as a pull.
func (c Client) Resolve(ctx context.Context, lookup trigger.Lookup) (string, error) {
	var options []name.Option
	if lookup.Insecure {
		options = append(options, name.Insecure)
	}
	tag, err := name.NewTag(lookup.Tag, options...)
	if err != nil {
		return "", fmt.Errorf("read the tag: %w", err)
	}
	head, err := remote.Head(tag,
		remote.WithContext(ctx),
		remote.WithTransport(c.Transport),
		remote.WithAuth(authenticator(lookup)),
		remote.WithRetryStatusCodes(), // the caller backs off
	)
	if err != nil {
		return "", explain(err, tag)
	}
	// The repository stays as it was written, without the library's defaults.
	return strings.TrimSuffix(lookup.Tag, ":"+tag.TagStr()) + "@" + head.Digest.String(), nil
}

func authenticator(lookup trigger.Lookup) authn.Authenticator {
	config := authn.AuthConfig{Username: lookup.Username, Password: lookup.Password, RegistryToken: lookup.Token}
	if config == (authn.AuthConfig{}) {
		return authn.Anonymous
	}
	return authn.FromConfig(config)
}

// explain leaves out what the registry wrote, which may be a whole page.
func explain(err error, tag name.Tag) error {
	refusal, answered := errors.AsType[*transport.Error](err)
	if !answered {
		return fmt.Errorf("cannot ask %s: %w", tag.RegistryStr(), err)
	}
	switch refusal.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden:
		return fmt.Errorf("%s refused access to %s; check the name, and the Secret that credentials names", tag.RegistryStr(), tag.RepositoryStr())
	case http.StatusNotFound:
		return fmt.Errorf("%s has no image %s:%s; push it, or correct follow", tag.RegistryStr(), tag.RepositoryStr(), tag.TagStr())
	default:
		return fmt.Errorf("%s answered %d %s", tag.RegistryStr(), refusal.StatusCode, http.StatusText(refusal.StatusCode))
	}
}
