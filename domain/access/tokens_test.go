package access_test

import (
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/fault"
	"rollcall/store"
)

func TestTokensAndSessionsExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, err := store.Open(t.Context(), store.Location{Folder: t.TempDir()}, slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		defer db.Close()
		accounts, ctx := access.NewService(access.Config{Store: db}), access.WithActor(t.Context(), access.Actor{Name: "u", Role: access.Admin})
		if _, err := accounts.CreateUser(ctx, "u", "password", access.Viewer); err != nil {
			t.Fatal(err)
		}
		_, token, _ := accounts.CreateToken(ctx, access.TokenRequest{Name: "t", Days: 7})
		session, _ := accounts.SignIn(ctx, "u", "password")
		for _, expired := range []bool{false, true} {
			time.Sleep(4 * 24 * time.Hour)
			_, tokenErr := accounts.TokenActor(ctx, token)
			_, sessionErr := accounts.SessionActor(ctx, session)
			for _, err := range []error{tokenErr, sessionErr} {
				if (err != nil) != expired || fault.Is(err, fault.Unauthenticated) != expired {
					t.Errorf("got %v, want expired = %t", err, expired)
				}
			}
		}
	})
}

func FuzzParseGroupGrants(f *testing.F) {
	f.Add("cn=a,ou=b=admin; shop = viewer,operator:staging;")
	f.Fuzz(func(t *testing.T, text string) {
		groups, _ := access.ParseGroupGrants(text)
		for group, grants := range groups {
			if group == "" || len(grants) == 0 {
				t.Errorf("%q gives group %q the grants %v", text, group, grants)
			}
		}
	})
}
