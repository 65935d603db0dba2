package access_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
)

func grants(t testing.TB, text string) access.Grants {
	t.Helper()
	parsed, err := access.ParseGrants(text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestRights(t *testing.T) {
	on := func(role access.Role, kind document.Kind, environment, name string) func(context.Context) error {
		return func(ctx context.Context) error { return access.RequireOn(ctx, role, kind.Key(environment, name)) }
	}
	checks := map[string]func(context.Context) error{
		"read-web":    on(access.Viewer, document.KindNodeSet, "prod", "web"),
		"edit-web":    on(access.Operator, document.KindNodeSet, "prod", "web"),
		"edit-db":     on(access.Operator, document.KindNodeSet, "prod", "db"),
		"edit-stage":  on(access.Operator, document.KindNodeSet, "stage", "web"),
		"approve-web": on(access.Approver, document.KindNodeSet, "prod", "web"),
		"read-group":  on(access.Viewer, document.KindGroup, "prod", "web"),
		"edit-group":  on(access.Operator, document.KindGroup, "prod", "web"),
		"edit-shared": on(access.Operator, document.KindVarSet, "", "common"),
		"use-secret":  func(ctx context.Context) error { return access.RequireSecret(ctx, "db-password") },
		"manage":      func(ctx context.Context) error { return access.Require(ctx, access.Admin) },
	}
	for _, test := range []struct{ grants, scope, allowed string }{
		{"", "", ""},
		{"viewer", "", "read-web read-group"},
		{"approver", "", "read-web read-group approve-web"},
		{"operator", "", "read-web read-group edit-web edit-db edit-stage edit-group edit-shared"},
		{"operator:prod", "", "read-web read-group edit-web edit-db edit-group edit-shared"},
		{"operator:prod/web", "", "read-web read-group edit-web edit-shared"},
		{"operator:stage secret:db", "", "edit-stage edit-shared"},
		{"secret:db-*", "", "use-secret"},
		{"admin:prod/web", "", "read-web read-group edit-web approve-web edit-shared"},
		{"admin", "", "read-web read-group edit-web edit-db edit-stage approve-web edit-group edit-shared use-secret manage"},
		{"admin", "operator:prod/web secret:*", "read-web read-group edit-web edit-shared use-secret"},
		{"viewer:prod", "admin", "read-web read-group"},
		{"operator:prod", "operator:stage", ""},
	} {
		ctx := access.WithActor(t.Context(), access.Actor{Name: "u", Grants: grants(t, test.grants), Scope: grants(t, test.scope)})
		for name, check := range checks {
			err := check(ctx)
			if want := slices.Contains(strings.Fields(test.allowed), name); want && err != nil || !want && !fault.Is(err, fault.Forbidden) {
				t.Errorf("%q with scope %q, %s: got %v, want allowed = %t", test.grants, test.scope, name, err, want)
			}
		}
	}
	for name, check := range checks {
		if err := check(t.Context()); !fault.Is(err, fault.Unauthenticated) {
			t.Errorf("%s without an actor: got %v", name, err)
		}
	}
}

func TestNodeSets(t *testing.T) {
	actor := access.Actor{Name: "u", Grants: grants(t, "viewer:stage operator:prod/web approver:prod/db viewer:prod/web")}
	if names, all := actor.NodeSets("prod"); all || !slices.Equal(names, []string{"web", "db"}) {
		t.Errorf("prod: got %v, %t", names, all)
	}
	if _, all := actor.NodeSets("stage"); !all || actor.Sees("other") {
		t.Errorf("all of stage = %t, sees other = %t", all, actor.Sees("other"))
	}
}

func TestMalformedGrants(t *testing.T) {
	for _, text := range []string{"root", "operator:", "operator:/web", "operator:prod/", "operator:a/b/c", "operator:Prod", "secret", "secret:", "secret:a*b"} {
		if _, err := access.ParseGrants(text); !fault.Is(err, fault.Invalid) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func FuzzParseGrants(f *testing.F) {
	f.Add("Viewer, operator:prod/web\nsecret:db-* admin:stage")
	f.Fuzz(func(t *testing.T, text string) {
		if parsed, err := access.ParseGrants(text); err == nil && !slices.Equal(parsed, grants(t, parsed.String())) {
			t.Errorf("%q reads back differently from %q", text, parsed)
		}
	})
}
