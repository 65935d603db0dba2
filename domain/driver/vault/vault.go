// Package vault reads secrets from version 2 of HashiCorp Vault's key-value engine.
package vault

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/hashicorp/vault/api"

	"rollcall/domain/document"
	"rollcall/domain/outbound"
	"rollcall/domain/source"
)

// largestAnswer is well above the 1 MiB that Vault's own storage allows for an entry.
const largestAnswer = 8 << 20

// Reader implements fleet.Vaults.
type Reader struct {
	Guard outbound.Guard
}

// Read returns the newest values, by name, and their version. Its errors are safe to show.
func (r Reader) Read(ctx context.Context, from document.Vault, credentials map[string]string) (source.Ordered[string], int, error) {
	from = from.Settled()
	login := loginOf(credentials)
	transport := r.Guard.Transport()
	defer transport.CloseIdleConnections()
	client, err := newClient(transport, from, cmp.Or(from.CABundle, login.authority))
	if err != nil {
		return nil, 0, err
	}
	signOut, err := login.signIn(ctx, client, from)
	if err != nil {
		return nil, 0, err
	}
	defer signOut()

	secret, err := client.KVv2(from.Mount).Get(ctx, from.Path)
	switch place := from.Mount + "/" + from.Path; {
	case errors.Is(err, api.ErrSecretNotFound):
		return nil, 0, fmt.Errorf("%s has no secret %s in a key-value engine of version 2; correct mount or path, or write the secret", from.URL, place)
	case statusOf(err) == http.StatusForbidden:
		return nil, 0, fmt.Errorf("%s denies permission to read %s: the token has expired or was revoked, or its policy lacks read on %s/data/%s; "+
			"renew Secret %s, or correct the policy", from.URL, place, from.Mount, from.Path, from.Credentials)
	case err != nil:
		return nil, 0, explain(from, err)
	case len(secret.Data) == 0 || secret.VersionMetadata == nil:
		return nil, 0, fmt.Errorf("the newest version of %s in %s is deleted or empty; undelete it, or write another", place, from.URL)
	}
	return valuesOf(secret), secret.VersionMetadata.Version, nil
}

// newClient takes no token, namespace or header from the server's own environment.
func newClient(transport *http.Transport, from document.Vault, authority string) (*api.Client, error) {
	if authority != "" {
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		transport.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(authority)) // without a certificate, none is trusted
	}
	client, err := api.NewClient(&api.Config{Address: from.URL, HttpClient: &http.Client{
		Transport: bounded{transport},
		// The library follows a standby's redirect by itself, and none that leaves HTTPS.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}})
	if err != nil {
		return nil, fmt.Errorf("set up Vault's client: %w", err)
	}
	client.ClearToken()
	client.SetHeaders(http.Header{api.RequestHeaderName: {"true"}})
	if from.Namespace != "" {
		client.SetNamespace(from.Namespace)
	}
	return client, nil
}

type bounded struct{ http.RoundTripper }

func (b bounded) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := b.RoundTripper.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, largestAnswer)
	}
	return response, err
}

// login is what a Secret holds to reach Vault.
type login struct{ token, roleID, secretID, authority string }

// loginOf takes roleID and Vault's own role_id alike.
func loginOf(credentials map[string]string) login {
	named := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(credentials)) {
		named[strings.ToLower(strings.NewReplacer("_", "", "-", "").Replace(name))] = strings.TrimSpace(credentials[name])
	}
	return login{token: named["token"], roleID: named["roleid"], secretID: named["secretid"], authority: named["cacertificate"]}
}

func (l login) signIn(ctx context.Context, client *api.Client, from document.Vault) (signOut func(), _ error) {
	switch {
	case l.roleID == "" && l.token == "":
		return nil, fmt.Errorf("nothing signs in to Vault; give Secret %s the value token, or roleID and secretID", from.Credentials)
	case l.roleID == "":
		client.SetToken(l.token)
		return func() {}, nil
	}
	granted, err := client.Logical().WriteWithContext(ctx, "auth/"+from.AppRoleMount+"/login", map[string]any{"role_id": l.roleID, "secret_id": l.secretID})
	if status := statusOf(err); status/100 == 4 && status != http.StatusTooManyRequests || err == nil && (granted == nil || granted.Auth == nil) {
		return nil, fmt.Errorf("%s refuses to sign in at auth/%s: the roleID or the secretID is wrong, used up or expired; renew Secret %s, or correct appRoleMount",
			from.URL, from.AppRoleMount, from.Credentials)
	}
	if err != nil {
		return nil, explain(from, err)
	}
	client.SetToken(granted.Auth.ClientToken)
	return func() { _ = client.Auth().Token().RevokeSelfWithContext(ctx, "") }, nil // or else it expires
}

// valuesOf gives what is not text as JSON.
func valuesOf(secret *api.KVSecret) (values source.Ordered[string]) {
	for _, name := range slices.Sorted(maps.Keys(secret.Data)) {
		text, isText := secret.Data[name].(string)
		if !isText {
			encoded, _ := json.Marshal(secret.Data[name]) // it was JSON a moment ago
			text = string(encoded)
		}
		values = append(values, source.Entry[string]{Name: name, Value: text})
	}
	return values
}

func statusOf(err error) int {
	if refusal, is := errors.AsType[*api.ResponseError](err); is {
		return refusal.StatusCode
	}
	return 0
}

// explain quotes nothing of an answer, which may be that of any server that the address leads to.
func explain(from document.Vault, err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	failure, unanswered := errors.AsType[*url.Error](err)
	switch status := statusOf(err); {
	case status == http.StatusServiceUnavailable:
		return fmt.Errorf("%s is sealed or unavailable (503); unseal it, or wait", from.URL)
	case status != 0:
		return fmt.Errorf("%s answered with status %d; check the address and the namespace, and Vault's own log", from.URL, status)
	case untrusted:
		return fmt.Errorf("the certificate of %s is not trusted for that name; put its authority's certificate in caBundle", from.URL)
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%s gave no answer in time; check that the server can reach it", from.URL)
	case unanswered:
		cause := failure.Err
		if dial, is := errors.AsType[*net.OpError](cause); is {
			cause = dial.Err
		}
		return fmt.Errorf("%s cannot be reached (%.200s); check the address, and that Vault is up", from.URL, cause.Error())
	default:
		return fmt.Errorf("%s did not answer as a key-value engine of version 2 does; check the address and the mount", from.URL)
	}
}
