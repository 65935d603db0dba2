// Package oidc signs people in through an OpenID Connect provider, with the code flow and PKCE.
package oidc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
)

// groupsScope is no standard one, and providers that lack it refuse the whole sign-in.
const groupsScope = "groups"

var client = &http.Client{Timeout: 20 * time.Second}

// Config is how Rollcall is registered at the provider.
type Config struct {
	Issuer, ClientID, ClientSecret, RedirectURL string
	// Scopes are asked for besides openid, but groups only if the provider lists it.
	Scopes []string
	// NameClaim and GroupsClaim are claims of the ID token.
	NameClaim, GroupsClaim string
}

// Provider implements access.Provider.
type Provider struct {
	config     Config
	discovered atomic.Pointer[oidc.Provider]
}

// New returns a provider without contacting it, so that the server starts while it is down.
func New(config Config) *Provider { return &Provider{config: config} }

func (p *Provider) discover(ctx context.Context) (*oauth2.Config, error) {
	if p.discovered.Load() == nil {
		provider, err := oidc.NewProvider(oidc.ClientContext(ctx, client), p.config.Issuer)
		if err != nil {
			return nil, fmt.Errorf("ask the provider at --oidc-issuer for its settings: %w", err)
		}
		p.discovered.Store(provider)
	}
	var listed struct {
		Scopes []string `json:"scopes_supported"`
	}
	if err := p.discovered.Load().Claims(&listed); err != nil {
		return nil, fmt.Errorf("read the provider's settings: %w", err)
	}
	scopes := append([]string{oidc.ScopeOpenID}, p.config.Scopes...)
	if !slices.Contains(listed.Scopes, groupsScope) {
		scopes = slices.DeleteFunc(scopes, func(scope string) bool { return scope == groupsScope })
	}
	return &oauth2.Config{
		ClientID: p.config.ClientID, ClientSecret: p.config.ClientSecret, RedirectURL: p.config.RedirectURL,
		Scopes: scopes, Endpoint: p.discovered.Load().Endpoint(),
	}, nil
}

// SignInURL implements access.Provider.
func (p *Provider) SignInURL(ctx context.Context, challenge access.Challenge) (string, error) {
	flow, err := p.discover(ctx)
	if err != nil {
		return "", err
	}
	return flow.AuthCodeURL(challenge.State, oidc.Nonce(challenge.Nonce), oauth2.S256ChallengeOption(challenge.Verifier)), nil
}

// Identify implements access.Provider.
func (p *Provider) Identify(ctx context.Context, challenge access.Challenge, code string) (access.Identity, error) {
	flow, err := p.discover(ctx)
	if err != nil {
		return access.Identity{}, err
	}
	tokens, err := flow.Exchange(oidc.ClientContext(ctx, client), code, oauth2.VerifierOption(challenge.Verifier))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return access.Identity{}, fault.New(fault.Unauthenticated, "The provider refused the sign-in (%.500s). Start it again; if it still fails, ask an admin to check the client's ID and secret.",
			p.wordsOf(refusal))
	} else if err != nil {
		return access.Identity{}, fmt.Errorf("redeem the code: %w", err)
	}
	signed, _ := tokens.Extra("id_token").(string)
	token, err := p.discovered.Load().Verifier(&oidc.Config{ClientID: p.config.ClientID}).Verify(ctx, signed)
	if err != nil {
		return access.Identity{}, fmt.Errorf("verify the ID token: %w", err)
	}
	if token.Nonce != challenge.Nonce {
		return access.Identity{}, fault.New(fault.Unauthenticated, "The provider answered another sign-in than this one; start it again.")
	}
	var claims map[string]json.RawMessage
	if err := token.Claims(&claims); err != nil {
		return access.Identity{}, fmt.Errorf("read the ID token: %w", err)
	}
	identity := access.Identity{Subject: token.Issuer + " " + token.Subject, Groups: texts(claims[p.config.GroupsClaim])}
	if names := texts(claims[p.config.NameClaim]); len(names) > 0 {
		identity.Name = names[0]
	}
	if emails := texts(claims["email"]); len(emails) > 0 && string(claims["email_verified"]) != "false" {
		identity.Email = emails[0]
	}
	var elsewhere map[string]string
	_ = json.Unmarshal(claims["_claim_names"], &elsewhere) // most tokens have none
	identity.GroupsWithheld = identity.Groups == nil && (elsewhere[p.config.GroupsClaim] != "" || string(claims["hasgroups"]) == "true")
	return identity, nil
}

// wordsOf masks the client's secret, which a provider may repeat.
func (p *Provider) wordsOf(refusal *oauth2.RetrieveError) string {
	words := strings.TrimSuffix(cmp.Or(refusal.ErrorCode, refusal.Response.Status)+": "+refusal.ErrorDescription, ": ")
	if secret := p.config.ClientSecret; secret != "" {
		return strings.NewReplacer(secret, document.Mask, url.QueryEscape(secret), document.Mask).Replace(words)
	}
	return words
}

// texts reads a claim that is a list of text, or just one. Anything else counts as absent.
func texts(claim json.RawMessage) (list []string) {
	if one := ""; json.Unmarshal(claim, &one) == nil {
		return []string{one}
	}
	if json.Unmarshal(claim, &list) != nil {
		return nil
	}
	return list
}
