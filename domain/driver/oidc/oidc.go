// Package oidc signs people in through an OpenID Connect provider, with the code flow and PKCE.
package oidc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"rollcall/domain/access"
	"rollcall/domain/fault"
)

var client = &http.Client{Timeout: 20 * time.Second}

// Config is how Rollcall is registered at the provider.
type Config struct {
	Issuer, ClientID, ClientSecret, RedirectURL string
	// Scopes are asked for besides openid.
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
	return &oauth2.Config{
		ClientID: p.config.ClientID, ClientSecret: p.config.ClientSecret, RedirectURL: p.config.RedirectURL,
		Scopes: append([]string{oidc.ScopeOpenID}, p.config.Scopes...), Endpoint: p.discovered.Load().Endpoint(),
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
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // its text may repeat the client's secret
		return access.Identity{}, fault.New(fault.Unauthenticated, "The provider refused the sign-in (%.40s). Start it again; if it still fails, ask an admin to check the client's ID and secret.",
			cmp.Or(refusal.ErrorCode, refusal.Response.Status))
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
	return identity, nil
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
